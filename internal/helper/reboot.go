package helper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

const needsRestartingLimit = 2 * time.Minute

// rebootMarks are the files by which Debian, Ubuntu and SUSE ask for a reboot.
var rebootMarks = []string{"/run/reboot-required", "/var/run/reboot-required", "/run/reboot-needed"}

// currentBoot changes when the system starts anew. A container has its machine's boot id, so the start of its first process counts too.
func currentBoot() (string, error) {
	first, err := readStat(1)
	if err != nil || bootID() == "" {
		return "", errors.New("/proc does not say when the system has started")
	}
	return fmt.Sprint(bootID(), " ", first.start), nil
}

func describeBoot(ctx context.Context, query wire.BootQuery) (boot *wire.Boot, err error) {
	boot = new(wire.Boot)
	if boot.ID, err = currentBoot(); err != nil || !query.Need {
		return boot, err
	}
	needs, whyUnknown := needsReboot(ctx)
	boot.NeedsReboot = needs
	if whyUnknown != nil {
		boot.CannotSay = whyUnknown.Error()
	}
	return boot, nil
}

// needsReboot fails if the system has no way to say, since a no would leave a patched kernel unused.
func needsReboot(ctx context.Context) (bool, error) {
	if slices.ContainsFunc(rebootMarks, exists) {
		return true, nil
	}
	switch findPackageManager().(type) {
	case apt:
		return hasNewerKernel(), nil
	case dnf:
		return dnfNeedsReboot(ctx)
	}
	if hasProgram("zypper", "") {
		return false, nil
	}
	return false, errors.New("it has neither apt, dnf nor zypper, so nothing says whether it needs a reboot")
}

// hasNewerKernel reports whether one has been installed since the boot. Debian leaves no mark for that without unattended-upgrades.
func hasNewerKernel() bool { return installedSince("/boot", time.Now().Add(-uptime())) }

func installedSince(folder string, boot time.Time) bool {
	names, _ := listFolder(folder) // a container has none
	return slices.ContainsFunc(names, func(name string) bool {
		isKernel := strings.HasPrefix(name, "vmlinuz-") || strings.HasPrefix(name, "vmlinux-")
		// dpkg gives a file its time in the package, so only the inode's says when it came.
		var stat unix.Stat_t
		return isKernel && unix.Lstat(path.Join(folder, name), &stat) == nil && time.Unix(stat.Ctim.Unix()).After(boot)
	})
}

// dnfNeedsReboot goes by the words too, since dnf exits 1 both for a yes and for a failure.
func dnfNeedsReboot(ctx context.Context) (bool, error) {
	printed := &tailBuffer{limit: maxErrorOutput}
	argv := []string{"dnf", "--disablerepo=*", "needs-restarting", "-r"}
	status, err := command{argv: argv, stdout: printed, stderr: printed, limit: needsRestartingLimit}.run(ctx)
	switch {
	case err != nil:
		return false, fmt.Errorf("dnf needs-restarting: %w", err)
	case status == 0:
		return false, nil
	case strings.Contains(string(printed.bytes()), "Reboot is required"):
		return true, nil
	}
	return false, errors.New("dnf needs-restarting fails, so nothing says whether it needs a reboot; install dnf-plugins-core")
}

// reboot does nothing once the boot is over, so the request can be repeated.
func (h *host) reboot(ctx context.Context, fence wire.Fence, boot string) error {
	if h.hello.NoSudo {
		return errors.New("a host with --no-sudo is never rebooted")
	}
	if err := h.checkFence(fence); err != nil {
		return err
	}
	if current, err := currentBoot(); err != nil || current != boot {
		return err
	}
	if err := h.refuseWhileCommandRuns(""); err != nil {
		return err
	}
	if manager := findPackageManager(); manager != nil {
		if err := refuseHeldLocks(manager); err != nil {
			return err
		}
	}
	argv := []string{"reboot"}
	if exists(systemdRuns) {
		argv = []string{"systemctl", "reboot"}
	}
	return runTool(context.WithoutCancel(ctx), callWait, io.Discard, argv...)
}
