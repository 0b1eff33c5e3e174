package reconciler

import (
	"context"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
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
	if h.SSH.Root() {
		h.Dir = inventory.SystemDir
	}
	machine := r.cfg.Connect(h, func() {})
	defer machine.Close()
	checked, err := machine.Check(ctx)
	if err != nil {
		return h, fmt.Errorf("%s: %w", h.Name, advise(h, err))
	}
	return checked, nil
}

// ClearFence frees a host that has left the inventory.
func (r *Reconciler) ClearFence(ctx context.Context, h inventory.Host) error {
	// The loop has to let go of it first, or it would raise the fence again.
	if err := r.onLoop(ctx, func() {}); err != nil {
		return err
	}
	machine := r.cfg.Connect(h, func() {})
	defer machine.Close()
	return machine.ClearFence(ctx)
}

// AskSite runs a host's own maintenance check, and returns its path if there is one.
func (r *Reconciler) AskSite(ctx context.Context, host string, all []string) (asked string, err error) {
	machine, err := r.fleet.machine(host)
	if err != nil {
		return "", err
	}
	return machine.AskSite(ctx, all)
}

// Logs returns a daemon's last lines, or those after the cursor.
func (r *Reconciler) Logs(ctx context.Context, d spec.Daemon, last int, cursor string) (lines []string, next string, err error) {
	machine, err := r.fleet.machine(d.Host)
	if err != nil {
		return nil, "", err
	}
	return machine.Logs(ctx, d, last, cursor)
}

// advise adds the next step to an error from a host.
func advise(h inventory.Host, err error) error {
	var next string
	switch {
	case errors.Is(err, sshexec.ErrHostKey):
		next = fmt.Sprintf("check the key on the host itself, and accept it with orchctl host add %s --host-key FINGERPRINT", h.Name)
	case errors.Is(err, sshexec.ErrLogin):
		next = fmt.Sprintf("add the output of orchctl ssh pubkey to ~%s/.ssh/authorized_keys on %s", h.SSH.User, h.Name)
	case errors.Is(err, sshexec.ErrShell) && h.SSH.Sudo():
		next = fmt.Sprintf("add \"%s ALL=(ALL) NOPASSWD: ALL\" to sudoers on %s, or enrol it with --user root or --no-sudo", h.SSH.User, h.Name)
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, next)
}
