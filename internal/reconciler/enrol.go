package reconciler

import (
	"context"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sshexec"
)

// CheckHost logs in and makes sure that the host can run daemons, without
// changing it. A host with no pinned key is returned with the one that has the
// fingerprint, or if that is empty, with whichever it offers.
func (r *Reconciler) CheckHost(ctx context.Context, h inventory.Host, fingerprint string) (inventory.Host, error) {
	if h.SSH.HostKey == "" {
		key, err := sshexec.ScanHostKey(ctx, h.Endpoint(), fingerprint)
		if err != nil {
			return h, fmt.Errorf("%s: %w", h.Name, advise(h, err))
		}
		h.SSH.HostKey = pki.AuthorizedKey(key)
	}
	machine := r.cfg.Connect(h, func() {})
	defer machine.Close()
	if err := machine.Check(ctx); err != nil {
		return h, fmt.Errorf("%s: %w", h.Name, advise(h, err))
	}
	return h, nil
}

// advise adds the next step to an error from a host.
func advise(h inventory.Host, err error) error {
	var next string
	switch {
	case errors.Is(err, sshexec.ErrHostKey):
		next = fmt.Sprintf("check the key on the host itself, and accept it with orchctl host add %s --host-key FINGERPRINT", h.Name)
	case errors.Is(err, sshexec.ErrLogin):
		next = fmt.Sprintf("add the output of orchctl ssh pubkey to ~%s/.ssh/authorized_keys on %s", h.SSH.User, h.Name)
	case errors.Is(err, sshexec.ErrShell) && h.SSH.User != inventory.DefaultUser:
		next = fmt.Sprintf("add \"%s ALL=(ALL) NOPASSWD: ALL\" to sudoers on %s, or enrol it with --user root", h.SSH.User, h.Name)
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, next)
}
