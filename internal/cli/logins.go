package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/sshconfig"
)

// logins fills in how hosts are reached, and which keys they may have, from flags and the operator's OpenSSH files.
type logins struct {
	*app
	options sshconfig.Options
	trust   apiv1.Trust

	files *sshconfig.Files
	// enrolled is by name, and noted has the endpoints that have been looked up and the warnings that have been shown.
	enrolled map[string]apiv1.Host
	noted    map[string]bool
}

func (a *app) loginFlags(cmd *cobra.Command) *logins {
	l := &logins{app: a, enrolled: map[string]apiv1.Host{}, noted: map[string]bool{}}
	flags := cmd.Flags()
	flags.StringVar(&l.options.ConfigFile, "ssh-config", "", `ssh config file to read, or "none" (default: ssh's own)`)
	flags.StringArrayVar(&l.options.KnownHosts, "known-hosts", nil, "known_hosts file to take host keys from; may be repeated (default: ssh's own)")
	flags.StringArrayVar(&l.trust.JumpKeys, "jump-key", nil, "a jump host's key to pin, as a SHA256: fingerprint or a public key; may be repeated")
	flags.BoolVar(&l.trust.Strict, "strict", false, "trust no key on first use")
	return l
}

// load reads the files, and unless c is nil, which hosts are enrolled.
func (l *logins) load(ctx context.Context, c *client.Client) (err error) {
	if l.files != nil {
		return nil
	}
	l.options.Home = l.Getenv("HOME")
	if l.files, err = sshconfig.Load(l.options); err != nil {
		return usage(fmt.Errorf("%w; --ssh-config none leaves ssh's config out", err))
	}
	if c == nil {
		return nil
	}
	hosts, err := c.Hosts(ctx)
	for _, h := range hosts {
		l.enrolled[h.Name] = h
	}
	return err
}

func (l *logins) first(what string) bool {
	defer func() { l.noted[what] = true }()
	return !l.noted[what]
}

// complete gives a new host what the ssh config has for it and the edit has not, and looks up its keys.
// An address that is given may be an alias, for an enrolled host too.
func (l *logins) complete(files *sshconfig.Files, name string, edit *apiv1.HostEdit) error {
	stored, enrolled := l.enrolled[name]
	alias := cmp.Or(valueOf(edit.Addr), name)
	if jump := valueOf(edit.Jump); jump != "" && l.enrolled[strings.Split(jump, ",")[0]].Name == "" {
		resolved, err := files.ResolveJump(jump)
		if err != nil {
			return err
		}
		edit.Jump = &resolved
	}
	if !enrolled || edit.Addr != nil {
		settings, err := files.Resolve(alias)
		if err != nil {
			return err
		}
		for _, warning := range settings.Warnings {
			if l.first(warning) {
				l.notef("warning: %s", warning)
			}
		}
		edit.Addr = cmp.Or(unlessZero(settings.HostName), edit.Addr)
		if !enrolled {
			edit.User, edit.Port = cmp.Or(edit.User, unlessZero(settings.User)), cmp.Or(edit.Port, unlessZero(settings.Port))
			edit.Jump = cmp.Or(edit.Jump, unlessZero(settings.ProxyJump))
		}
	}
	return l.lookUp(files, alias, inventory.Host{
		Addr: cmp.Or(valueOf(edit.Addr), stored.Addr, name),
		SSH:  inventory.SSH{Port: cmp.Or(valueOf(edit.Port), stored.SSH.Port), Jump: *cmp.Or(edit.Jump, &stored.SSH.Jump)},
	})
}

// lookUp adds what known_hosts has for the host and its jump hosts to the trust.
func (l *logins) lookUp(files *sshconfig.Files, alias string, h inventory.Host) error {
	hops := h.Hops()
	for i, hop := range hops {
		if !l.first(hop.Endpoint()) {
			continue
		}
		as := hop.Addr
		if i == len(hops)-1 {
			as = alias
		}
		known, err := files.KnownKeys(as, hop.Addr, cmp.Or(hop.Port, inventory.DefaultPort))
		if err != nil {
			return err
		}
		if len(known.Keys)+len(known.Authorities)+len(known.Revoked) > 0 {
			l.trust.Known = append(l.trust.Known, apiv1.KnownHost{
				Endpoint: hop.Endpoint(), Keys: fingerprints(known.Keys), Authorities: fingerprints(known.Authorities), Revoked: fingerprints(known.Revoked),
			})
		}
	}
	return nil
}

// forHost is load and complete for a command about one host.
func (l *logins) forHost(ctx context.Context, c *client.Client, name string, edit *apiv1.HostEdit) error {
	if err := l.load(ctx, c); err != nil {
		return err
	}
	if err := l.complete(l.files, name, edit); err != nil {
		return usage(err)
	}
	edit.Trust = l.trust
	return nil
}

// forSpecs takes only keys from the files: a spec says how its host is reached.
func (l *logins) forSpecs(ctx context.Context, hosts []specfile.At[inventory.Host]) error {
	for _, h := range hosts {
		if err := l.load(ctx, nil); err != nil {
			return err
		}
		if err := l.lookUp(l.files, h.Value.Addr, h.Value); err != nil {
			return usage(err)
		}
	}
	return nil
}

func fingerprints(keys []string) (out []string) {
	for _, key := range keys {
		out = append(out, pki.Fingerprint(key))
	}
	return out
}

func valueOf[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
