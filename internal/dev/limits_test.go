package dev

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/sandbox"
	"github.com/orchd/orchd/internal/sandbox/simulated"
)

// lie changes a report before it is sent, or writes to the session itself.
type lie func(report *wire.Report, session io.Writer)

// liar is a session of a simulated host.
type liar struct {
	*simulated.Machine
	session io.Writer
	lie     *atomic.Pointer[lie]
}

func (l liar) Handle(ctx context.Context, r wire.Request) (wire.Reply, error) {
	reply, err := l.Machine.Handle(ctx, r)
	if tell := l.lie.Load(); tell != nil && reply.Report != nil {
		(*tell)(reply.Report, l.session)
	}
	return reply, err
}

// simulate replaces a host with a simulated one, which tells the lie that the result points to.
func (f *fleet) simulate(i int) *atomic.Pointer[lie] {
	told, machine := new(atomic.Pointer[lie]), simulated.NewMachine(hostName(i))
	keys, err := f.server.SSHKeys()
	require.NoError(f.t, err)
	f.hosts[i].Close()
	f.hosts[i], err = sandbox.StartHost(sandbox.HostConfig{
		Listen: netip.AddrPortFrom(f.hosts[i].Addr().Addr(), 0), Home: f.home(i), Authorized: keys[0].PublicKey(),
		Serve: func(_ string, session io.ReadWriter) { machine.ServeAs(session, liar{machine, session, told}) },
	})
	require.NoError(f.t, err)
	require.NoError(f.t, f.enrol(f.t.Context(), i, fmt.Sprint("r", i%f.cfg.Racks+1)))
	clitest.Eventually(f.t, func(c *assert.CollectT) { assert.NotRegexp(c, "(?i)unknown|offline", f.ok("host ls")) })
	return told
}

func madeUpDaemons(report *wire.Report, _ io.Writer) {
	for i := range 5000 {
		report.Daemons = append(report.Daemons, wire.Daemon{Name: fmt.Sprint("web.h3.", i), Manifest: fmt.Sprintf("id=%d\nservice=web\nordinal=%d", i+999, i)})
	}
}

func madeUpFailures(report *wire.Report, _ io.Writer) {
	for i := range 5000 {
		report.Unfinished = append(report.Unfinished, wire.Unfinished{Daemon: fmt.Sprint("web.h3.", i), Step: "start", Message: "no"})
	}
}

// otherHostsDaemons claims that they are dead, by their ids. The last daemon shows that the report has been taken in.
func otherHostsDaemons(report *wire.Report, _ io.Writer) {
	for i, name := range []string{"web.h1.0", "web.h2.1"} {
		report.Daemons = append(report.Daemons, wire.Daemon{
			Name: name, Manifest: fmt.Sprintf("id=%d\nservice=web\nstateful=false", i+2), Enabled: true,
			Status: wire.Status{State: wire.Dead, Deaths: 9}, Drift: slices.Repeat([]string{"\xff\x00"}, 10_000),
		})
		report.Unfinished = append(report.Unfinished, wire.Unfinished{Daemon: name, Step: "start", Message: "no"})
	}
	report.Daemons = append(report.Daemons, wire.Daemon{Name: "other.h3.0", Manifest: "id=999\nservice=other"})
}

func TestAHostThatPrintsGarbageHarmsOnlyItself(t *testing.T) {
	for name, c := range map[string]struct {
		lie  lie
		want string
	}{
		"no message":       {func(_ *wire.Report, session io.Writer) { fmt.Fprint(session, "y\ny\ny\n") }, "over the limit of 16 MiB"},
		"an endless list":  {func(r *wire.Report, _ io.Writer) { r.Lacks = make([]string, wire.MaxItems+1) }, "over the limit of 50000 items"},
		"made-up daemons":  {madeUpDaemons, "limit of 1000 daemons"},
		"made-up failures": {madeUpFailures, "limit of 1000 daemons"},
		"lies":             {otherHostsDaemons, "other.h3.0"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 3)
			told := f.simulate(2)
			web := func(count int) string {
				return noting("web", fmt.Sprintf("{count: %d, hosts: [h1, h2]}", count), "v1", quick)
			}
			f.apply(noting("own", "h3", "v1", quick)).OK(t)
			f.apply(web(2)).OK(t)
			before, own, events := f.pids(t, "web"), f.pids(t, "own"), strings.Count(f.ok("events"), "\n")

			told.Store(&c.lie)
			clitest.Eventually(t, func(collect *assert.CollectT) {
				f.Run("ps", "--refresh")
				assert.Contains(collect, f.Run("status").Stdout+f.Run("host", "ls").Stdout, c.want)
			})
			f.apply(web(4)).OK(t)
			assert.Subset(t, f.pids(t, "web"), before)
			assert.Equal(t, []string{"web.h1.0", "web.h2.1", "web.h1.2", "web.h2.3"}, f.names("web"))
			assert.Less(t, strings.Count(f.ok("events"), "\n")-events, 20)

			told.Store(nil)
			clitest.Eventually(t, func(collect *assert.CollectT) {
				f.Run("ps", "--refresh")
				assert.Equal(collect, own, f.pids(collect, "own"))
			})
		})
	}
}
