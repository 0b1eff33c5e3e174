//go:build e2e && full

package vm

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
)

const (
	// longestBurst is the most writes to the disk between every client's first answer and the cut.
	longestBurst = 200
	// keptLabels keeps the host below its limit of labels. Each write takes an older one away.
	keptLabels = 100
)

// setUpServer starts the shipped unit, and prints a client's config. The machine enrols itself through a second sshd,
// which no later boot has: the server then has a host to label, and spends no time on it.
const setUpServer = `set -e
exec 3>&1 >&2
systemd-sysusers
echo ORCHD_ADVERTISE=` + guestAddr + ` >/etc/default/orchd
systemctl enable --now orchd
orchctl ssh pubkey >>/root/.ssh/authorized_keys
/usr/sbin/sshd -p 2222 -o UsePAM=no -o PidFile=none
orchctl host add ` + guestName + " " + guestAddr + ` --port 2222 --ssh-config none
orchctl token create --name cuts --config-out /root/orchctl.yaml >/dev/null
cat /root/orchctl.yaml >&3
sync`

// serverState is what a server has after a boot.
type serverState struct {
	labels  map[string]string
	secrets []apiv1.Secret
	specs   string
	// artifacts are the hashes of the files that match their names.
	artifacts []string
}

// writer is a client that makes one numbered write after another.
type writer struct {
	name  string
	write func(ctx context.Context, api *client.Client, n int) error
	// isIn reports whether the server has a write.
	isIn func(found serverState, n int) bool
	// kept is how many later writes one outlasts. Zero is all.
	kept int

	// sent is the number of its latest write, which a cut leaves with no answer.
	sent         int
	acknowledged []int
	// landed counts the writes with no answer that the server turned out to have.
	landed int
}

func newWriters() []*writer {
	name := func(n int) string { return fmt.Sprint("w", n) }
	artifact := func(n int) string { return filler(name(n), 32<<10) }
	labels := &writer{
		name: "labels", kept: keptLabels,
		write: func(ctx context.Context, api *client.Client, n int) error {
			edit := apiv1.HostEdit{Labels: []string{fmt.Sprint(name(n), "=", n), name(n-keptLabels) + "-"}}
			_, err := api.EditHost(ctx, guestName, edit, client.ChangeOptions{})
			return err
		},
		isIn: func(found serverState, n int) bool { return found.labels[name(n)] == fmt.Sprint(n) },
	}
	secrets := &writer{
		name: "secrets",
		write: func(ctx context.Context, api *client.Client, n int) error {
			_, err := api.SetSecret(ctx, name(n), []byte(filler(name(n), 100)), client.ChangeOptions{})
			return err
		},
		isIn: func(found serverState, n int) bool {
			return slices.ContainsFunc(found.secrets, func(s apiv1.Secret) bool { return s.Name == name(n) })
		},
	}
	applies := &writer{
		name: "applies",
		write: func(ctx context.Context, api *client.Client, n int) error {
			content := artifact(n)
			open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
			if err := api.UploadArtifact(ctx, hashOf(content), name(n), open); err != nil {
				return err
			}
			const spec = "{service_type: %s, placement: {count: 0}, spec: {command: [./app], artifacts: [{sha256: '%s', path: app}]}}"
			file := apiv1.SpecFile{Name: "spec.yaml", Text: fmt.Sprintf(spec, name(n), hashOf(content))}
			_, err := api.Apply(ctx, apiv1.Apply{Files: []apiv1.SpecFile{file}}, client.ChangeOptions{})
			return err
		},
		isIn: func(found serverState, n int) bool {
			hash := hashOf(artifact(n))
			return strings.Contains(found.specs, hash) && slices.Contains(found.artifacts, hash)
		},
	}
	return []*writer{labels, secrets, applies}
}

// run writes until a write fails. It calls answered at its first success.
func (w *writer) run(ctx context.Context, api *client.Client, answered func()) error {
	defer api.Close()
	for {
		w.sent++
		if err := w.write(ctx, api, w.sent); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		w.acknowledged = append(w.acknowledged, w.sent)
		answered()
	}
}

func (w *writer) lost(found serverState) []int {
	return slices.DeleteFunc(slices.Clone(w.acknowledged), func(n int) bool {
		return w.isIn(found, n) || w.kept > 0 && n+w.kept <= w.sent
	})
}

// serverRig is a cluster of one whose power is cut.
type serverRig struct {
	m       *leanMachine
	connect func() *client.Client
	writers []*writer
}

func TestPowerCutsOfAServer(t *testing.T) {
	random := newRandom(t)
	r := newServerRig(t)
	for _, burst := range spread(random, longestBurst) {
		r.cutDuringWrites(t, 1+int(burst))
		r.m.powerOn(t)
		found := r.look(t)
		for _, w := range r.writers {
			require.Empty(t, w.lost(found), "acknowledged %s are lost", w.name)
			if w.isIn(found, w.sent) {
				w.landed++
			}
		}
		t.Logf("cut at write %d: nothing is lost", 1+int(burst))
	}

	for _, w := range r.writers {
		t.Logf("%s: %d acknowledged; of the %d with no answer, %d were stored", w.name, len(w.acknowledged), *cuts, w.landed)
	}
	snapshots := strings.Fields(r.m.sh("ls /var/lib/orchd/snapshots").OK(t))
	whole := slices.DeleteFunc(slices.Clone(snapshots), func(name string) bool { return strings.HasSuffix(name, ".tmp") })
	t.Logf("%d cuts left a snapshot half written", len(snapshots)-len(whole))
	assert.NotEmpty(t, whole, "the server has taken no snapshot")
}

func newServerRig(t *testing.T) *serverRig {
	t.Helper()
	m := bootLean(t, map[string]string{
		"/usr/bin/orchd":                    orchdForServer(t),
		"/usr/bin/orchctl":                  checkout + "/bin/orchctl",
		"/etc/systemd/system/orchd.service": checkout + "/deployments/orchd.service",
		"/usr/lib/sysusers.d/orchd.conf":    checkout + "/deployments/orchd.sysusers",
	})
	var config client.Config
	require.NoError(t, yaml.Unmarshal([]byte(m.sh(setUpServer).OK(t)), &config))
	ca, err := pki.ParseCert(config.CA)
	require.NoError(t, err)
	connect := func() *client.Client { return client.New([]string{m.apiAddress}, pki.ClientTLS(ca), config.Token) }
	return &serverRig{m: m, connect: connect, writers: newWriters()}
}

// cutDuringWrites cuts the power that many writes to the disk after each client has had an answer.
func (r *serverRig) cutDuringWrites(t *testing.T, burst int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer cancel()
	answers, failures := make(chan struct{}, len(r.writers)), make(chan error, len(r.writers))
	for _, w := range r.writers {
		writing.Go(func() { failures <- w.run(ctx, r.connect(), sync.OnceFunc(func() { answers <- struct{}{} })) })
	}
	for range r.writers {
		select {
		case <-answers:
		case err := <-failures:
			t.Fatalf("a write failed before the cut: %v", err)
		}
	}
	due := r.m.writes.now() + burst
	r.m.cutAtWrite(due)
	var failure error
	select {
	case <-r.m.qemu.ended:
	case failure = <-failures:
	case <-time.After(patience):
	}
	require.GreaterOrEqual(t, r.m.writes.now(), due, "the writes did not get as far as the cut: %v", failure)
	r.m.cut()
}

// look fails the test unless the server has started at its first try, and every artifact matches its name.
func (r *serverRig) look(t *testing.T) (found serverState) {
	t.Helper()
	unit := r.m.sh("systemctl show --property=ActiveState,NRestarts orchd").OK(t)
	if !strings.Contains(unit, "ActiveState=active\n") || !strings.Contains(unit, "NRestarts=0\n") {
		t.Fatalf("the server has not started at its first try:\n%s", r.m.sh("systemctl status orchd; tail /run/orchd.log").Stdout)
	}
	for line := range strings.Lines(r.m.sh("cd /var/lib/orchd/artifacts && find . -type f -exec sha256sum -- {} +").OK(t)) {
		hash, name, _ := strings.Cut(strings.TrimSpace(line), "  ./")
		require.Equal(t, name, hash, "an artifact is damaged")
		found.artifacts = append(found.artifacts, hash)
	}
	api := r.connect()
	defer api.Close()
	eventually(t, func(c *assert.CollectT) {
		host, err := api.Host(t.Context(), guestName)
		require.NoError(c, err)
		found.labels = host.Labels
	})
	var err error
	found.secrets, err = api.Secrets(t.Context())
	require.NoError(t, err)
	export, err := api.Export(t.Context(), "")
	require.NoError(t, err)
	found.specs = export.YAML
	return found
}
