package sshexec

import (
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/inventory"
)

// Advise adds the next step to an error from a host, or from one of its jump hosts.
func Advise(h inventory.Host, err error) error {
	cause := err
	where := h.Name
	user := h.SSH.User
	flag := "--host-key"
	jump, jumped := errors.AsType[*JumpError](err)
	if jumped {
		cause = jump.Cause
		where = "the jump host"
		user = jump.Target.User
		flag = "--jump-key"
	}
	var next string
	mismatch, offers := errors.AsType[*HostKeyError](cause)
	switch {
	case offers:
		next = fmt.Sprintf("check the key on %s itself, and accept it with orchctl host add %s %s %s", where, h.Name, flag, mismatch.Offered)
	case errors.Is(cause, ErrHostKey):
		next = fmt.Sprintf("mend that on %s, or pin one of its keys with orchctl host add %s %s FINGERPRINT", where, h.Name, flag)
	case errors.Is(cause, ErrLogin):
		next = fmt.Sprintf("add the output of orchctl ssh pubkey to ~%s/.ssh/authorized_keys on %s", user, where)
	case errors.Is(cause, ErrHandshake):
		next = fmt.Sprintf("see sshd's log on %s, and its PerSourcePenalties, MaxStartups, KexAlgorithms and Ciphers", where)
	case errors.Is(cause, ErrUnreachable):
		next = fmt.Sprintf("check the address and port, and that sshd runs on %s", where)
	case errors.Is(cause, ErrNoForwarding):
		next = fmt.Sprintf("set AllowTcpForwarding for user %s on %s", user, where)
	case errors.Is(cause, ErrShell) && h.SSH.Sudo():
		next = fmt.Sprintf(`add "%s ALL=(ALL) NOPASSWD: ALL" to sudoers on %s, and "Defaults:%[1]s !requiretty" if sudo asks for a tty; or enrol it with --user root or --no-sudo`, user, where)
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, next)
}
