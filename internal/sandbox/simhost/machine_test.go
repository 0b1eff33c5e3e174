package simhost

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// These tests cover what the contract cannot reach: the fence, a loss of power, TCP checks, hooks, jobs and operations' commands.

const (
	testDir  = "/orchd"
	stepTime = time.Second
)

// leader sends requests to a machine on a fake clock. Its program "serve" listens on port 80.
type leader struct {
	*testing.T
	machine    *Machine
	supervisor string
	session    wire.Host
	fence      wire.Fence
}

func forEachSupervisor(t *testing.T, test func(*leader)) {
	serve := func(c *Call) int {
		c.Listen(80)
		<-c.Killed()
		return 0
	}
	for _, supervisor := range []string{wire.Systemd, wire.Process} {
		t.Run(supervisor, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := &leader{T: t, supervisor: supervisor, fence: wire.Fence{Term: 2}}
				l.machine = New(Config{
					Programs: map[string]Program{"serve": serve},
					StepTime: func() time.Duration { return stepTime },
				})
				defer l.machine.PowerOff()
				l.connect()
				test(l)
			})
		})
	}
}

func (l *leader) connect() {
	l.session = l.machine.OpenHelper(l.Context(), wire.Hello{Cluster: "c", Dir: testDir, Supervisor: l.supervisor}, func() {})
}

func (l *leader) powerCycle() {
	l.machine.PowerOff()
	synctest.Wait()
	l.machine.PowerOn()
	synctest.Wait()
	l.connect()
}

func (l *leader) ask(request wire.Request) wire.Reply {
	request.Fence = l.fence
	reply, err := l.session.Handle(l.Context(), request)
	require.NoError(l, err)
	return reply
}

func (l *leader) apply(batch wire.Batch) []wire.Unfinished {
	l.fence.Seq++
	return l.ask(wire.Request{Batch: &batch, Query: &wire.Query{}}).Report.Unfinished
}

func (l *leader) install(installs ...wire.Install) {
	require.Empty(l, l.apply(wire.Batch{Install: installs}))
}

// daemon returns the first.
func (l *leader) daemon() wire.Daemon {
	synctest.Wait()
	daemons := l.ask(wire.Request{Query: &wire.Query{}}).Report.Daemons
	require.NotEmpty(l, daemons)
	return daemons[0]
}

func (l *leader) running(daemon, script string) wire.Install {
	const partial = "cluster=c\nid=1\nlimits=0 TERM 10\n"
	in := wire.Install{
		Daemon: daemon, ID: 1, Stop: true, Unpack: true, Start: true, Manifest: partial + "hash=whole\n", PartialManifest: partial,
		Files: []wire.File{{Path: wire.RunFile, Content: []byte(script), Mode: 0o400}},
	}
	if l.supervisor == wire.Systemd {
		in.Unit = &wire.Unit{Text: "[Unit]"}
	}
	return in
}

func TestALateChangeIsFenced(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		l.install(l.running("a", "exec serve"))
		l.powerCycle()
		earlier := wire.Fence{Term: 1, Seq: 9}
		for _, late := range []wire.Request{
			{Fence: l.fence, Batch: &wire.Batch{Remove: []wire.Removal{{Daemon: "a", ID: 1}}}, Query: &wire.Query{}},
			{Fence: earlier, Hook: &wire.Hook{Daemon: "a", Text: []byte("rm -r .orchd"), Limit: time.Second}},
			{Fence: earlier, Command: &wire.Command{Token: "t", Text: []byte("rm -r /orchd")}},
		} {
			_, err := l.session.Handle(l.Context(), late)
			assert.ErrorContains(l, err, "fenced")
		}
		assert.Equal(l, "a", l.daemon().Name)
	})
}

func TestOnlySystemdStartsADaemonAtABoot(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		l.install(l.running("a", "exec serve"))
		l.powerCycle()
		d := l.daemon()
		assert.Equal(l, map[string]wire.State{wire.Systemd: wire.Running, wire.Process: wire.Stopped}[l.supervisor], d.State)
		assert.True(l, d.Enabled)
		assert.Zero(l, d.Deaths)
	})
}

func TestNoBootStartsAMixtureOfRevisions(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		revision := func(name string) wire.Install {
			in := l.running("a", "echo "+name+" $(cat conf) >/tmp/started; exec serve")
			in.Files = append(in.Files, wire.File{Path: "conf", Content: []byte(name), Mode: 0o644})
			return in
		}
		for cut := stepTime / 2; cut < 8*stepTime; cut += stepTime {
			l.install(revision("old"))
			l.fence.Seq++
			time.AfterFunc(cut, l.machine.PowerOff)
			_, _ = l.session.Handle(l.Context(), wire.Request{Fence: l.fence, Batch: &wire.Batch{Install: []wire.Install{revision("new")}}, Query: &wire.Query{}})
			<-l.machine.Boot().Done()
			l.powerCycle()
			assert.Contains(l, []string{"old old\n", "new new\n"}, l.machine.Files.Text("/tmp/started"), cut)
		}
	})
}

func TestAPortIsTakenUntilItsHolderHasStopped(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		l.install(l.running("a", "serve; :"))
		successor := l.running("b", "exec serve")
		successor.Needs.Ports = []int{80}
		unfinished := l.apply(wire.Batch{Install: []wire.Install{l.running("a", "sleep 600"), successor}})
		require.Len(l, unfinished, 1)
		assert.Contains(l, unfinished[0].Message, "port 80 is taken")
		l.install(successor)
	})
}

func TestATCPCheckAsksTheDaemonsProcesses(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		l.install(l.running("a", "sleep 30; serve; :"))
		query := &wire.Query{Checks: map[string]wire.Check{"a": {TCP: "127.0.0.1:80", Timeout: time.Second}}, Recheck: []string{"a"}}
		health := func() wire.Health { return l.ask(wire.Request{Query: query}).Report.Daemons[0].Health }
		assert.Equal(l, wire.Health{Known: true, Detail: "connection refused"}, health())
		time.Sleep(time.Minute)
		assert.Equal(l, wire.Health{Known: true, Passed: true}, health())
	})
}

func TestARemovalSparesWhatIsNotItsOwn(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		const theirs = testDir + "/daemons/b/theirs"
		l.install(l.running("a", "exec serve"))
		require.NoError(l, l.machine.Files.put(theirs, nil, 0o644))
		assert.Empty(l, l.apply(wire.Batch{Remove: []wire.Removal{{Daemon: "a", ID: 2}, {Daemon: "b", ID: 3}}}))
		assert.Equal(l, wire.Running, l.daemon().State)
		assert.True(l, l.machine.Files.Exists(theirs))
	})
}

func TestAnAttemptStartsOnce(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		attempt := func(token, script string) {
			in := l.running("a", "echo "+token+" >>/tmp/runs; "+script)
			in.Attempt = &wire.NewAttempt{Token: token, Timeout: time.Minute}
			l.install(in)
		}
		attempt("fails", "exit 3")
		assert.Equal(l, wire.Attempt{Token: "fails", Exited: true, Status: 3}, l.daemon().Attempt)

		attempt("hangs", "sleep 600")
		time.Sleep(time.Minute)
		assert.Equal(l, wire.Attempt{Token: "hangs", Exited: true, Status: 143, Stopped: true, TimedOut: true}, l.daemon().Attempt)

		attempt("cut", "sleep 600")
		l.powerCycle()
		assert.Equal(l, wire.Attempt{Token: "cut"}, l.daemon().Attempt)
		attempt("cut", "sleep 600")
		assert.Equal(l, "fails\nhangs\ncut\n", l.machine.Files.Text("/tmp/runs"))
	})
}

func TestADaemonsHooksRunOneAtATime(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		l.install(l.running("a", "exec serve"))
		run := func(text string, limit time.Duration) *wire.Output {
			return l.ask(wire.Request{Hook: &wire.Hook{Daemon: "a", Text: []byte(text), Limit: limit}}).Output
		}
		go run("sleep 5; echo first >note", time.Minute)
		synctest.Wait()
		assert.Equal(l, &wire.Output{Stderr: []byte("first\n"), Status: 2}, run("cat note; exit 2", time.Minute))
		assert.Equal(l, &wire.Output{TimedOut: true}, run("trap '' TERM; sleep 600", time.Second))
	})
}

func TestACommandStartsOnce(t *testing.T) {
	forEachSupervisor(t, func(l *leader) {
		ask := func(token string) wire.Run {
			defer synctest.Wait()
			return l.ask(wire.Request{Command: &wire.Command{Token: token, Text: []byte("echo ran >>/tmp/runs; sleep 5")}}).Command.Run
		}
		assert.Equal(l, wire.Started, ask("ends"))
		time.Sleep(time.Minute)
		assert.Equal(l, wire.Started, ask("cut"))
		l.powerCycle()
		assert.Equal(l, wire.Exited, ask("ends"))
		assert.Equal(l, wire.Vanished, ask("cut"))
		assert.Equal(l, "ran\nran\n", l.machine.Files.Text("/tmp/runs"))
	})
}
