// Package dev runs a whole fleet in one process: a real server, and embedded SSH hosts on loopback.
package dev

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox"
	"github.com/orchd/orchd/internal/server"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/supervisor"
)

const (
	// MaxHosts fits the addresses that one sandbox has.
	MaxHosts = 4000
	// ConfigFile appears in the folder once the hosts are enrolled, and goes when the sandbox does.
	ConfigFile = "orchctl.yaml"

	// login is not root, whoever runs the sandbox, so that nothing is written outside its folder.
	login    = "sandbox"
	parallel = 16
	haltWait = time.Minute
)

// Config is a sandbox's settings.
type Config struct {
	Dir          string
	Hosts, Racks int
	// Helpers defaults to builds.Own.
	Helpers builds.Source
	Log     *slog.Logger
}

// Fleet is a running sandbox.
type Fleet struct {
	dir     string
	helpers builds.Source
	server  *server.Server
	hosts   []*sandbox.Host
}

// Start returns once orchctl can use the config file. A folder that has been used before keeps its state.
func Start(ctx context.Context, cfg Config) (*Fleet, error) {
	dir, err := filepath.Abs(cfg.Dir)
	if err != nil {
		return nil, err
	}
	f := &Fleet{dir: dir, helpers: cfg.Helpers, hosts: make([]*sandbox.Host, cfg.Hosts)}
	if f.helpers == nil {
		f.helpers = builds.Own
	}
	if err := f.shareHelper(); err != nil {
		return nil, err
	}
	if f.server, err = server.Start(ctx, server.Config{DataDir: f.dataDir(), Name: "dev", Listen: "127.0.0.1:0", Helpers: cfg.Helpers, Log: cfg.Log}); err != nil {
		return nil, err
	}
	if err := f.populate(ctx, cfg); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Fleet) populate(ctx context.Context, cfg Config) error {
	if err := os.RemoveAll(f.Config()); err != nil {
		return err
	}
	admin := f.admin()
	defer admin.Close()
	keys, err := admin.SSHKeys(ctx)
	if err != nil {
		return err
	}
	authorized, _, _, _, err := ssh.ParseAuthorizedKey([]byte(keys[0].Public))
	if err != nil {
		return err
	}
	for i := range cfg.Hosts {
		if err := f.startHost(i, authorized); err != nil {
			return err
		}
	}
	var enrolments errgroup.Group
	enrolments.SetLimit(parallel)
	for i := range f.hosts {
		enrolments.Go(func() error { return f.enrol(ctx, i, fmt.Sprint("r", i%cfg.Racks+1)) })
	}
	if err := enrolments.Wait(); err != nil {
		return err
	}
	token, err := admin.CreateToken(ctx, apiv1.NewToken{})
	if err != nil {
		return err
	}
	text, err := client.Config{Servers: []string{f.server.Address()}, Token: token.Secret, CA: token.CA}.YAML()
	if err != nil {
		return err
	}
	return renameio.WriteFile(f.Config(), text, 0o600, renameio.WithTempDir(f.dir))
}

func (f *Fleet) dataDir() string { return filepath.Join(f.dir, "server") }

func (f *Fleet) admin() *client.Client { return client.NewLocal(localsock.Path(f.dataDir())) }

func (f *Fleet) home(i int) string { return filepath.Join(f.dir, "hosts", hostName(i)) }

func hostName(i int) string { return fmt.Sprint("h", i+1) }

// startHost takes the address from the folder's path, so that two sandboxes can use the same ports and one that starts again has its own.
func (f *Fleet) startHost(i int, authorized ssh.PublicKey) error {
	sum := sha256.Sum256([]byte(f.dir))
	addr := netip.AddrFrom4([4]byte{127, 1 + sum[0]%254, sum[1] + byte(i/250), byte(i%250 + 1)}) //nolint:gosec // wrapping is fine
	home := f.home(i)
	if err := os.MkdirAll(home, 0o755); err != nil { //nolint:gosec // a daemon may run as another user
		return err
	}
	host, err := sandbox.StartHost(sandbox.HostConfig{
		Listen: netip.AddrPortFrom(addr, 0), Home: home, Authorized: authorized,
		Env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "USER=" + os.Getenv("USER")},
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", hostName(i), err)
	}
	f.hosts[i] = host
	return nil
}

func (f *Fleet) enrol(ctx context.Context, i int, rack string) error {
	admin, host := f.admin(), f.hosts[i]
	defer admin.Close()
	_, err := admin.AddHost(ctx, hostName(i), apiv1.HostEdit{
		Addr: new(host.Addr().Addr().String()), Port: new(int(host.Addr().Port())), HostKey: pki.AuthorizedKey(host.Key()),
		Rack: &rack, User: new(login), NoSudo: new(true),
	}, client.ChangeOptions{Yes: true})
	return err
}

// Config is the path of orchctl's config file.
func (f *Fleet) Config() string { return filepath.Join(f.dir, ConfigFile) }

// Wait returns when ctx ends, or why the server cannot go on.
func (f *Fleet) Wait(ctx context.Context) error { return f.server.Wait(ctx) }

// Close stops the server first, or it would start the daemons again.
func (f *Fleet) Close() error {
	err := errors.Join(os.RemoveAll(f.Config()), f.server.Close())
	ctx, cancel := context.WithTimeout(context.Background(), haltWait)
	defer cancel()
	var halts errgroup.Group
	for i, host := range f.hosts {
		if host == nil {
			break
		}
		halts.Go(func() error {
			defer host.Close()
			return f.halt(ctx, host, filepath.Join(f.home(i), inventory.UserDir))
		})
	}
	return errors.Join(err, halts.Wait())
}

func (f *Fleet) halt(ctx context.Context, host *sandbox.Host, dir string) error {
	target := sshexec.Target{Endpoint: host.Addr().String(), User: login, HostKey: pki.AuthorizedKey(host.Key())}
	conn := sshexec.NewConn(target, f.server.SSHKeys)
	defer conn.Close()
	return supervisor.NewHost(supervisor.Config{
		Runner: conn, Helpers: f.helpers, Fence: new(supervisor.Fence), Host: inventory.Host{Supervisor: inventory.Process, Dir: dir}, Masker: f.server.Vault(),
	}).Halt(ctx)
}
