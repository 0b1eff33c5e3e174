package rekey

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

const editTimeout = 30 * time.Second

//go:embed keys.sh
var functions string

// errByHand marks what another try will not mend. It may cost a failed login, so it is not repeated soon.
var errByHand = errors.New("this takes an operator")

// replace takes the old key away only over a login with the new one, and then makes sure that the old one is refused.
func (r *Rotator) replace(ctx context.Context, route sshexec.Route, cluster store.Cluster) error {
	old, fresh := *cluster.RetiredKey, cluster.SSHKeys[0]
	sealing, err := cluster.SealingKey(r.Sealing)
	if err != nil {
		return err
	}
	route[len(route)-1].Sudo = false
	withAny, withOld, withNew := r.Pool.Conn(route), r.only(route, old, sealing), r.only(route, fresh, sealing)
	defer withAny.Close()
	defer withOld.Close()
	defer withNew.Close()
	if err := withAny.Login(ctx); err != nil {
		return err
	}
	// A jump host may give no shell, and its owner may have seen to the keys.
	had, editErr := edit(ctx, withAny, "add_key", old.Public, fresh.Public)
	newErr := withNew.Login(ctx)
	switch {
	case newErr == nil && had:
		if _, editErr = edit(ctx, withNew, "remove_key", old.Public); editErr != nil {
			return editErr
		}
	case newErr != nil && !errors.Is(newErr, sshexec.ErrLogin):
		return newErr
	}
	switch oldErr := withOld.Login(ctx); {
	case errors.Is(oldErr, sshexec.ErrLogin):
		return nil // it has the new key, or only ever had an imported one
	case oldErr != nil:
		return oldErr
	case editErr != nil && !errors.Is(editErr, sshexec.ErrShell):
		return fmt.Errorf("%w: %w", errByHand, editErr)
	case newErr != nil:
		return fmt.Errorf("%w: sshd takes the old key and not the new; put the output of orchctl ssh pubkey in its place, or import a certificate for it", errByHand)
	}
	return fmt.Errorf("%w: the new key works, but so does the old, which orchd cannot remove from ~/.ssh/authorized_keys; remove or revoke it", errByHand)
}

func (r *Rotator) only(route sshexec.Route, key pki.SSHKey, sealing pki.SealingKey) *sshexec.Conn {
	return r.Pool.ConnWith(route, func() ([]ssh.Signer, error) { return key.Signers(sealing) })
}

// edit reports whether the function printed anything.
func edit(ctx context.Context, conn *sshexec.Conn, function string, keys ...string) (bool, error) {
	reply, err := conn.Run(ctx, sshexec.Script{Functions: functions, Body: sshexec.Call(function, keys...), Timeout: editTimeout})
	if err == nil && reply.Status != 0 {
		err = fmt.Errorf("cannot edit ~/.ssh/authorized_keys: %s", cmp.Or(sshexec.LastLine(reply.Stderr), "it cannot be written"))
	}
	return reply.Stdout != "", err
}
