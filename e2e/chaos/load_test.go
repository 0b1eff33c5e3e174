//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

// Clients scale web and db, and web follows its label. They roll out releases of app and ledger, and run task.
// None touches steady and vault, which have a daemon on each host. late exists only while a command about it is held back.
const (
	web, db       = "web", "db"
	steady, vault = "steady", "vault"
	app, ledger   = "app", "ledger"
	task          = "task"
	late          = "late"

	// firstRelease is what every service starts with.
	firstRelease = "r0"

	maxCount = 4
	// maxMarks keeps a long round within the labels that a host may have.
	maxMarks   = 48
	noteLabel  = "note"
	markPrefix = "mark"
)

var (
	statefulServices = []string{db, vault, ledger, late}
	yes              = client.ChangeOptions{Yes: true}
)

// serviceSpec has no auto_rollback, so that only clients change what is wanted.
func serviceSpec(name, placement, release string) apiv1.Apply {
	return specFile(name, fmt.Sprintf(`service_type: %s
placement: {%s}
update: {min_ready: 0s, max_unavailable: 1, auto_rollback: false}
spec: {command: [/usr/bin/chaos-daemon, "{{.Service}}", "{{.Ordinal}}", %s], stateful: %t}
`, name, placement, release, slices.Contains(statefulServices, name)))
}

func specFile(name, text string) apiv1.Apply {
	return apiv1.Apply{Files: []apiv1.SpecFile{{Name: name, Text: text}}}
}

func onHosts(hosts ...string) string { return "hosts: [" + strings.Join(hosts, ", ") + "]" }

// actor is one client, with the work that it does again and again.
type actor struct {
	api *client.Client
	// meanPause is between two of its steps.
	meanPause time.Duration
	step      func(context.Context, *client.Client, *rand.Rand) error
	// share is the part of the rounds in which it works. What takes long to settle would lengthen every round.
	share float64
}

// load is the clients. Its registers are a service's count, by its name, its release, as SERVICE@,
// a host's label, as HOST/KEY, and whether a host is in maintenance, by its name.
type load struct {
	*History
	t      *testing.T
	hosts  []string
	actors []actor

	maintenance *maintenance
	rollouts    *rollouts
	jobs        *jobs

	mu     sync.Mutex
	serial int
	// marks are labels that are written once, so that no later write can hide their loss.
	marks   []string
	permits []Permit
}

func newLoad(t *testing.T, r *rig) *load {
	l := &load{History: NewHistory(), t: t, hosts: names(r.hosts)}
	l.maintenance, l.rollouts, l.jobs = &maintenance{load: l}, newRollouts(l, r.api()), newJobs(t, r.api())
	for _, s := range r.servers {
		l.actors = append(l.actors, actor{r.clientFrom(s), 250 * time.Millisecond, l.step, 1})
	}
	l.actors = append(l.actors,
		actor{r.clientFrom(r.servers[0]), time.Second, l.maintenance.step, 0.5},
		actor{r.clientFrom(r.servers[1]), 1500 * time.Millisecond, l.rollouts.step, 0.4},
		actor{r.clientFrom(r.servers[2]), time.Second, l.jobs.step, 1})
	for _, host := range l.hosts {
		require.NoError(t, l.label(t.Context(), r.api(), host, web, "yes"))
	}
	create := func(name, placement string) error {
		_, err := r.api().Apply(t.Context(), serviceSpec(name, placement, firstRelease), yes)
		return err
	}
	require.NoError(t, l.Write(web, "2", func() error { return create(web, "count: 2, label: web") }))
	require.NoError(t, l.Write(db, "2", func() error { return create(db, "count: 2") }))
	require.NoError(t, create(steady, `host_pattern: "*"`))
	require.NoError(t, create(vault, `host_pattern: "*"`))
	return l
}

// start sets the clients going. stop lets each finish its request, and may be called again.
func (l *load) start(ctx context.Context, seeds *rand.Rand) (stop func()) {
	var clients sync.WaitGroup
	stopped := make(chan struct{})
	for _, a := range l.actors {
		rng := rand.New(rand.NewPCG(seeds.Uint64(), 0))
		if rng.Float64() >= a.share {
			continue
		}
		clients.Go(func() {
			for {
				select {
				case <-stopped:
					return
				case <-time.After(time.Duration(rng.Int64N(int64(2 * a.meanPause)))):
				}
				// A fault excuses no answer, but not a refusal: every request is a good one. ErrRefused is for those that may have to wait.
				err := a.step(ctx, a.api, rng)
				if status := client.StatusOf(err); status != 0 && status < http.StatusInternalServerError {
					l.t.Errorf("a request was refused with status %d: %v", status, err)
				}
			}
		})
	}
	return sync.OnceFunc(func() {
		close(stopped)
		clients.Wait()
	})
}

func (l *load) step(ctx context.Context, c *client.Client, rng *rand.Rand) error {
	switch rng.IntN(8) {
	case 0:
		return l.scale(ctx, c, web, 1+rng.IntN(maxCount))
	case 1:
		return l.scale(ctx, c, db, rng.IntN(maxCount+1))
	case 2:
		// The first host keeps the label, so that web always has somewhere to go.
		return l.label(ctx, c, pick(rng, l.hosts[1:]), web, pick(rng, []string{"yes", ""}))
	case 3:
		return l.note(ctx, c, pick(rng, l.hosts))
	case 4:
		return l.mark(ctx, c, pick(rng, l.hosts))
	case 5:
		return l.Read(func() (map[string]string, error) { return readCounts(ctx, c) })
	}
	return l.Read(func() (map[string]string, error) { return readLabels(ctx, c, nil) })
}

func (l *load) scale(ctx context.Context, c *client.Client, service string, count int) error {
	return l.Write(service, strconv.Itoa(count), func() error {
		_, err := c.UpdateService(ctx, service, apiv1.ServiceEdit{Count: &count}, yes)
		return err
	})
}

// label removes the key if the value is empty.
func (l *load) label(ctx context.Context, c *client.Client, host, key, value string) error {
	edit := key + "=" + value
	if value == "" {
		edit = key + "-"
	}
	return l.Write(host+"/"+key, value, func() error {
		_, err := c.EditHost(ctx, host, apiv1.HostEdit{Labels: []string{edit}}, yes)
		return err
	})
}

// note writes a value that no other write has.
func (l *load) note(ctx context.Context, c *client.Client, host string) error {
	return l.label(ctx, c, host, noteLabel, l.unique())
}

func (l *load) mark(ctx context.Context, c *client.Client, host string) error {
	key := markPrefix + l.unique()
	l.mu.Lock()
	full := len(l.marks) == maxMarks
	if !full {
		l.marks = append(l.marks, host+"/"+key)
	}
	l.mu.Unlock()
	if full {
		return l.note(ctx, c, host)
	}
	return l.label(ctx, c, host, key, "yes")
}

func (l *load) unique() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serial++
	return strconv.Itoa(l.serial)
}

// permit records a request that may stop daemons.
func (l *load) permit(p Permit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.permits = append(l.permits, p)
}

// expirePermits is for when the clients have stopped, and the fleet is at rest.
func (l *load) expirePermits() {
	for i, p := range l.permits {
		if p.Until.IsZero() {
			l.permits[i].Until = time.Now()
		}
	}
}

// readAll ends a round, with the clients stopped: it reads every register, and takes the marks off the hosts.
func (l *load) readAll(ctx context.Context, c *client.Client) {
	l.t.Helper()
	await(l.t, "the last reads", func() error {
		if err := l.Read(func() (map[string]string, error) { return readCounts(ctx, c) }); err != nil {
			return err
		}
		if err := l.Read(func() (map[string]string, error) { return readReleases(ctx, c) }); err != nil {
			return err
		}
		if err := l.jobs.read(ctx, c); err != nil {
			return err
		}
		return l.Read(func() (map[string]string, error) { return readLabels(ctx, c, l.marks) })
	})
	edits := map[string][]string{}
	for _, mark := range l.marks {
		host, key, _ := strings.Cut(mark, "/")
		edits[host] = append(edits[host], key+"-")
	}
	l.marks = nil
	for host, labels := range edits {
		await(l.t, "the marks to go", func() error {
			_, err := c.EditHost(ctx, host, apiv1.HostEdit{Labels: labels}, yes)
			return err
		})
	}
}

func readCounts(ctx context.Context, c *client.Client) (map[string]string, error) {
	services, err := c.Services(ctx)
	values := map[string]string{web: "", db: ""}
	for _, svc := range services {
		if svc.Name == web || svc.Name == db {
			values[svc.Name], _, _ = strings.Cut(strings.TrimPrefix(svc.Placement, "count:"), " ")
		}
	}
	return values, err
}

func readLabels(ctx context.Context, c *client.Client, marks []string) (map[string]string, error) {
	hosts, err := c.Hosts(ctx)
	values := map[string]string{}
	for _, h := range hosts {
		values[h.Name+"/"+web], values[h.Name+"/"+noteLabel] = h.Labels[web], h.Labels[noteLabel]
		values[h.Name] = ""
		if h.Status == inMaintenance {
			values[h.Name] = inMaintenance
		}
		for _, mark := range marks {
			if key, here := strings.CutPrefix(mark, h.Name+"/"); here {
				values[mark] = h.Labels[key]
			}
		}
	}
	return values, err
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }
