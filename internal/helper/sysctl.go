package helper

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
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

func (h *host) setSysctl(s wire.Sysctl) error {
	file := path.Join("/proc/sys", sysctlPath.Replace(s.Name))
	text, err := os.ReadFile(file)
	has := strings.Join(strings.Fields(string(text)), " ")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the kernel has no such setting, or its module is not loaded")
	case err == nil && has == s.Value:
		return nil
	case h.hello.NoSudo:
		return noSudo(fmt.Sprintf("it is %s; set it", cmp.Or(has, "unreadable")))
	}
	opened, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err == nil {
		_, err = opened.WriteString(s.Value + "\n")
		opened.Close()
	}
	if errors.Is(err, syscall.EINVAL) {
		return errors.New("the kernel refuses that value")
	}
	return err
}

// writeSysctls deletes the file of a daemon that has none.
func writeSysctls(daemon string, sysctls []wire.Sysctl) error {
	file := sysctlFile(daemon)
	if len(sysctls) == 0 {
		return unlessMissing(os.Remove(file))
	}
	if err := os.MkdirAll(path.Dir(file), 0o755); err != nil { //nolint:gosec // as the system has it
		return err
	}
	return replace(file, file+stagedSuffix, sysctlText(sysctls))
}
