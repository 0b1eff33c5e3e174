package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/words"
)

// rotationAttempts is how often keys are prepared, if a change of leader or of the servers drops them.
const rotationAttempts = 4

// rotatedKeys is the result of cluster rotate-keys.
type rotatedKeys struct {
	apiv1.Keys
	// SSH is absent if the SSH key is not being replaced.
	SSH      *apiv1.Rotation `json:"ssh,omitempty"`
	Revoked  []apiv1.Token   `json:"revoked"`
	Warnings []string        `json:"warnings"`
}

func (a *app) newRotateKeys() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rotate-keys", Short: "Replace the sealing key, the CA and the SSH key", Args: arguments(0, 0),
		Long: `Replace the sealing key, the CA and the cluster's SSH key, so that an old data folder is
no use against the cluster. No daemon is restarted. First remove any server whose disk is
in the wrong hands: one that is down gets the new keys when it returns. The command exits
3 if a server or a host has yet to return.

The config file in use gets the new CA. Every other needs orchctl cluster trust. Tokens
stay, but for join tokens and that of ceph orch. Logins to the web page end. An older
backup opens only with the older sealing.key, which the servers delete.`,
		Example: "  orchctl cluster remove orchd3\n  orchctl cluster rotate-keys",
	}
	var f changeFlags
	var request apiv1.NewKeys
	f.defineCommon(cmd.Flags())
	cmd.Flags().DurationVar(&f.timeout, "timeout", defaultTimeout, "how long to wait once it is accepted; 0 for no limit")
	cmd.Flags().BoolVar(&request.KeepSSHKey, "keep-ssh-key", false, "leave the SSH key as it is")
	cmd.Flags().BoolVar(&request.RevokeTokens, "revoke-tokens", false, "also revoke every token but the one in use")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if f.timeout < 0 {
			return usage(fmt.Errorf("--timeout %v is negative", f.timeout))
		}
		if f.DryRun {
			plan, err := c.PrepareKeys(ctx, request, f.ChangeOptions)
			if err != nil {
				return err
			}
			return a.printRotationPlan(plan)
		}
		plan, keys, err := a.rotateKeys(ctx, c, request, f.ChangeOptions)
		if err != nil {
			return err
		}
		unsaved := a.keepNewCA(c, keys)
		for _, warning := range plan.Warnings {
			a.notef("warning: %s", warning)
		}
		a.notef("copy the new sealing.key from a server and take a new backup; older backups need the older key")
		a.notef("other config files need: orchctl cluster trust %s", keys.CAFingerprint)
		out := rotatedKeys{Keys: keys, Revoked: plan.Revoked, Warnings: plan.Warnings}
		if !f.detach {
			err = a.awaitRotation(ctx, c, &out, plan.RotatesSSHKey, f.timeout)
		}
		if err == nil && !f.detach && !request.KeepSSHKey && !plan.RotatesSSHKey {
			err = notReached(errors.New("the keys are rotated, but not the SSH key"))
		}
		return errors.Join(unsaved, err, a.printRotatedKeys(out))
	})
}

// rotateKeys returns once the rotation has committed.
func (a *app) rotateKeys(ctx context.Context, c *client.Client, request apiv1.NewKeys, o client.ChangeOptions) (plan apiv1.PreparedKeys, keys apiv1.Keys, err error) {
	file, oldCA := c.ConfigFile()
	for range rotationAttempts {
		_, err = a.confirmed(ctx, o, func(answered client.ChangeOptions) (_ apiv1.Change, err error) {
			// A later attempt does not ask the same questions again.
			o = answered
			plan, err = c.PrepareKeys(ctx, request, o)
			return apiv1.Change{}, err
		})
		if err != nil {
			return plan, keys, err
		}
		// With both CAs the file works whatever becomes of this command.
		if file != "" {
			if err := client.SaveCA(file, oldCA+plan.CA); err != nil {
				return plan, keys, fmt.Errorf("cannot add the new CA to %s: %w\n  nothing was changed; use a config file that can be replaced, or --socket on a server", file, err)
			}
		}
		keys, err = c.RotateKeys(ctx, plan)
		switch status := client.StatusOf(err); {
		case err == nil:
			return plan, keys, nil
		case status != http.StatusConflict:
			return plan, keys, fmt.Errorf("%w\n  if orchctl cluster keys shows the CA %s, the keys are rotated: then run orchctl cluster trust with it", err, plan.CAFingerprint)
		case file != "":
			if err := client.SaveCA(file, oldCA); err != nil {
				return plan, keys, err
			}
		}
	}
	return plan, keys, fmt.Errorf("%w\n  nothing was changed", err)
}

// keepNewCA leaves the config file with only the new CA.
func (a *app) keepNewCA(c *client.Client, keys apiv1.Keys) error {
	file, _ := c.ConfigFile()
	if file == "" {
		return nil
	}
	if err := client.SaveCA(file, keys.CA); err != nil {
		return &exitError{fmt.Errorf("the keys are rotated, but the config file still has the old CA: %w", err), exitFailed}
	}
	a.notef("%s has the new CA", file)
	return nil
}

// awaitRotation keeps out up to date until every server that answers has switched, and every account has been tried.
func (a *app) awaitRotation(ctx context.Context, c *client.Client, out *rotatedKeys, withSSH bool, timeout time.Duration) error {
	for began := time.Now(); ; time.Sleep(rotationPoll) {
		keys, err := c.Keys(ctx)
		if err != nil {
			return err
		}
		out.Keys = keys
		if withSSH {
			ssh, err := c.Rotation(ctx)
			if err != nil {
				return err
			}
			out.SSH = &ssh
		}
		left, busy := out.outstanding()
		switch {
		case left == "":
			return nil
		case !busy || timeout > 0 && time.Since(began) > timeout:
			return notReached(fmt.Errorf("the keys are rotated, and orchd goes on waiting for %s; orchctl status shows what is left", left))
		}
		a.showLive(spans{{"waiting for " + left, unstyled}})
	}
}

// outstanding says what the rotation has yet to reach, and whether any of that is being worked on.
func (r rotatedKeys) outstanding() (left string, busy bool) {
	var parts []string
	for _, s := range r.Servers {
		if s.State != apiv1.KeysCurrent {
			parts = append(parts, "server "+s.Name)
		}
		busy = busy || s.State == apiv1.KeysSwitching
	}
	if r.SSH != nil && len(r.SSH.Pending) > 0 {
		parts = append(parts, words.Count(len(r.SSH.Pending), "SSH account"))
		busy = busy || slices.ContainsFunc(r.SSH.Pending, func(r apiv1.Rekey) bool { return r.Failure == "" })
	}
	return strings.Join(parts, " and "), busy
}

func (a *app) printRotationPlan(plan apiv1.PreparedKeys) error {
	return a.print(plan, func(t *table) {
		t.row("SERVER", "ADDRESS", "WOULD GET THE NEW KEYS")
		for _, s := range plan.Present {
			t.row(s.Name, s.Address, "at once")
		}
		for _, s := range plan.Absent {
			t.row(s.Name, s.Address, "when it returns")
		}
		if plan.RotatesSSHKey {
			t.text("the SSH key would be replaced on every host")
		}
		for _, token := range plan.Revoked {
			t.text(strings.TrimSpace(fmt.Sprintf("would revoke %s token %s %s", token.Role, token.ID, token.Name)))
		}
		for _, warning := range plan.Warnings {
			t.text("warning: " + warning)
		}
	})
}

func (a *app) printRotatedKeys(out rotatedKeys) error {
	return a.print(out, func(t *table) {
		describeKeys(t, out.Keys)
		if out.SSH == nil {
			return
		}
		t.text("the cluster's SSH key is " + out.SSH.Key.Fingerprint)
		for _, r := range out.SSH.Pending {
			t.row(r.Account, r.Failure)
		}
	})
}
