package helper

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// sysctlFile has a daemon's sysctls for the next boot. Its name sorts last, so that its values win.
func sysctlFile(daemon string) string { return "/etc/sysctl.d/zz-orchd-" + daemon + ".conf" }

func sysctlText(sysctls []wire.Sysctl) string {
	text := unitMark + ", and deleted with its daemon.\n"
	for _, s := range sysctls {
		text += s.Name + " = " + s.Value + "\n"
	}
	return text
}

// sysctlPath swaps dots and slashes, as sysctl(8) does.
var sysctlPath = strings.NewReplacer(".", "/", "/", ".")

// setSysctls sets all of the install's, or leaves all as they were.
func (h *host) setSysctls(in *install) {
	var changed []wire.Sysctl
	for _, s := range in.Sysctls {
		in.try("set "+s.Name+" to "+s.Value, func() error {
			was, err := h.setSysctl(s)
			if err == nil && was != s.Value {
				changed = append(changed, wire.Sysctl{Name: s.Name, Value: was})
			}
			return err
		})
	}
	if in.going() {
		return
	}
	for _, s := range slices.Backward(changed) {
		_, _ = h.setSysctl(s) // the first failure is the one to report
	}
}

func (h *host) setSysctl(s wire.Sysctl) (was string, err error) {
	file := path.Join("/proc/sys", sysctlPath.Replace(s.Name))
	text, err := os.ReadFile(file)
	was = strings.Join(strings.Fields(string(text)), " ")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return was, errors.New("the kernel has no such setting, or its module is not loaded")
	case err == nil && was == s.Value:
		return was, nil
	case h.hello.NoSudo:
		return was, noSudo(fmt.Sprintf("it is %s; set it", cmp.Or(was, "unreadable")))
	}
	opened, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err != nil {
		return was, err
	}
	defer opened.Close()
	if _, err = opened.WriteString(s.Value + "\n"); errors.Is(err, syscall.EINVAL) {
		err = errors.New("the kernel refuses that value")
	}
	return was, err
}

// writeSysctls deletes the file of a daemon that has none.
func writeSysctls(daemon string, sysctls []wire.Sysctl) error {
	file := sysctlFile(daemon)
	if len(sysctls) == 0 {
		return removeSynced(file)
	}
	if err := os.MkdirAll(path.Dir(file), 0o755); err != nil { //nolint:gosec // as the system has it
		return err
	}
	return replace(file, file+stagedSuffix, sysctlText(sysctls))
}
