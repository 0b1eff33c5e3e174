package helper

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What is in this file changes the calling thread, for the program that it goes on to become.

// assume makes the thread, which is root's, one with just these rights.
func (r rights) assume() error {
	if r.Strict {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
	}
	if r.Strict && r.InImage {
		if err := keepFromOtherProcesses(); err != nil {
			return fmt.Errorf("cannot use Landlock: %w", err)
		}
	}
	if err := unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := switchUser(r.UID, r.GID, r.Groups); err != nil {
		return fmt.Errorf("cannot become user %d: %w", r.UID, err)
	}
	if r.UID == 0 && !r.Strict {
		return nil
	}
	if err := r.keepCapabilities(); err != nil {
		return fmt.Errorf("cannot get its capabilities, one of which the host may lack, as a container does: %w", err)
	}
	return nil
}

// keepCapabilities drops all others. With no new privileges, even root does not get them back at an exec.
func (r rights) keepCapabilities() error {
	var sets [2]unix.CapUserData
	for i := range sets {
		bits := uint32(r.Capabilities >> (32 * i)) //nolint:gosec // it takes the lower half
		sets[i] = unix.CapUserData{Effective: bits, Permitted: bits, Inheritable: bits}
		if r.UID == 0 {
			// Root gets them at an exec anyway, and a worker that it starts as another user is not to.
			sets[i].Inheritable = 0
		}
	}
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil || r.UID == 0 {
		return err
	}
	for number := range uintptr(unix.CAP_LAST_CAP + 1) {
		if r.Capabilities&(1<<number) == 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, number, 0, 0); err != nil {
			return err
		}
	}
	return nil
}

// The versions of Landlock that let files move between folders, and that can keep signals in.
const (
	landlockWithRefer = 2
	landlockWithScope = 6
)

// keepFromOtherProcesses matters since an image shares its user ids with the host, and its root may take any of them. Through /proc, it
// could reach the files of a process with the same id. Landlock forbids that for any ruleset, so this one refuses only the making of disks.
// It does nothing on a kernel without Landlock.
func keepFromOtherProcesses() error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < landlockWithRefer {
		return nil
	}
	handled := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_REFER}
	if version >= landlockWithScope {
		handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0) //nolint:gosec // the call has no wrapper
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	top, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(top)
	moves := unix.LandlockPathBeneathAttr{Allowed_access: unix.LANDLOCK_ACCESS_FS_REFER, Parent_fd: int32(top)}                       //nolint:gosec // a descriptor is small
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&moves))) //nolint:gosec // as above
	if errno == 0 {
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	}
	if errno != 0 {
		return errno
	}
	return nil
}
