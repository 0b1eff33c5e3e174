package sshexec

import (
	"errors"
	"fmt"
	"strings"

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
		// sshd does not say why it refuses a key.
		if _, ownIsEd25519 := errors.AsType[*ed25519Error](cause); ownIsEd25519 {
			next += "; if it is in FIPS mode, which refuses ed25519 keys, first run orchctl ssh rotate --type ecdsa"
		}
	case errors.Is(cause, ErrHandshake):
		next = fmt.Sprintf("see sshd's log on %s, and its PerSourcePenalties, MaxStartups, KexAlgorithms and Ciphers", where)
	case errors.Is(cause, ErrUnreachable):
		next = fmt.Sprintf("check the address and port, and that sshd runs on %s", where)
	case errors.Is(cause, ErrNoForwarding):
		next = fmt.Sprintf("set AllowTcpForwarding for user %s on %s", user, where)
	case errors.Is(cause, ErrShell) && h.SSH.Sudo():
		lines := fmt.Sprintf(`"%s ALL=(ALL) NOPASSWD: ALL"`, user)
		// Only the original sudo can ask for a tty. sudo-rs does not know the setting, and complains of it.
		if strings.Contains(cause.Error(), "must have a tty") {
			lines += fmt.Sprintf(` and "Defaults:%s !requiretty"`, user)
		}
		next = fmt.Sprintf("add %s to sudoers on %s, or enrol it with --user root or --no-sudo", lines, where)
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, next)
}
