package helper

import (
	"context"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// dnf is the packageManager of Fedora, Red Hat and their kin.
type dnf struct{}

func (dnf) namesIn(r wire.Requirement) []string { return r.Dnf }

func (dnf) installed(ctx context.Context) (installedPackages, error) {
	listed, err := output(ctx, time.Minute, "rpm", "--query", "--all", "--queryformat", `%{NAME}[ %{PROVIDENAME}]\n`)
	return readInstalled(strings.Lines(string(listed))), err
}

// lockFiles are rpm's. dnf waits for another dnf by itself.
func (dnf) lockFiles() []string {
	return []string{"/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock"}
}

func (dnf) refresh() []string { return []string{"dnf", "--assumeyes", "--refresh", "makecache"} }

// install turns obsoletes off, since one package would otherwise replace another.
func (dnf) install(names []string) []string {
	return append([]string{"dnf", "--assumeyes", "--setopt=install_weak_deps=False", "--setopt=obsoletes=False", "install"}, names...)
}

func (dnf) listFiles(names []string) []string {
	return append([]string{"rpm", "--query", "--list"}, names...)
}

func (dnf) complaint(line string) (string, bool) {
	for _, start := range []string{"Error: ", "- ", "Problem: "} {
		if text, says := strings.CutPrefix(line, start); says {
			return text, true
		}
	}
	return line, strings.HasPrefix(line, "No match for argument")
}
