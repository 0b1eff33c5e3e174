package helper

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// apt is the packageManager of Debian and its kin.
type apt struct{}

func (apt) namesIn(r wire.Requirement) []string { return r.Apt }

func (apt) installed(ctx context.Context) (installedPackages, error) {
	listed, err := output(ctx, time.Minute, "dpkg-query", "--show", "--showformat", `${db:Status-Status} ${Package} ${Provides}\n`)
	return readDpkgList(string(listed)), err
}

// readDpkgList leaves out a package that is unpacked and not set up, or of which only the settings are left.
func readDpkgList(listed string) installedPackages {
	var lines []string
	for line := range strings.Lines(listed) {
		if status, rest, _ := strings.Cut(line, " "); status == "installed" || strings.HasPrefix(status, "triggers-") {
			lines = append(lines, rest)
		}
	}
	return readInstalled(slices.Values(lines))
}

func (apt) lockFiles() []string {
	return []string{"/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock", "/var/lib/apt/lists/lock", "/var/cache/apt/archives/lock"}
}

func (apt) refresh() []string {
	return []string{"apt-get", "update", "-q", "-o", "APT::Update::Error-Mode=any"}
}

func (apt) install(names []string) []string {
	return append([]string{
		"apt-get", "install", "-q", "--yes", "--no-remove", "--no-upgrade", "--no-install-recommends",
		// Otherwise a name with a dot that no package has is taken for a regular expression.
		"-o", "APT::Cmd::Pattern-Only=true",
		"-o", "APT::Get::AutomaticRemove=false", "-o", "Dpkg::Use-Pty=false",
		"-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold",
	}, names...)
}

func (apt) listFiles(names []string) []string {
	return append([]string{"dpkg-query", "--listfiles"}, names...)
}

func (apt) complaint(line string) (string, bool) {
	text, isError := strings.CutPrefix(line, "E: ")
	return text, isError || strings.HasPrefix(line, "dpkg: error") || strings.Contains(line, "Depends: ")
}
