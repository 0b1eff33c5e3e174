package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// parrot is a helper that gives one reply, whatever it is asked.
type parrot wire.Reply

func (p parrot) Handle(context.Context, wire.Request) (wire.Reply, error) { return wire.Reply(p), nil }

func (parrot) Tick(context.Context) []wire.Usage { return nil }

func hostThatReplies(t *testing.T, reply wire.Reply) *Host {
	leaderEnd, helperEnd := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = wire.Serve(context.Background(), helperEnd, helperEnd, func(context.Context, wire.Hello, func()) wire.Host { return parrot(reply) })
	}()
	t.Cleanup(func() {
		leaderEnd.Close()
		<-served
	})
	h := NewHost(Config{Host: inventory.Host{Name: "h1", Addr: "h1"}, Fence: &Fence{}, Masker: hunterMask{}})
	h.session = &session{client: wire.NewClient(leaderEnd, wire.Hello{}, h.hear)}
	return h
}

// requireBounded allows for the leader's own words around what a host has sent.
func requireBounded(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		require.LessOrEqual(t, len(text), 2*maxField, "%.100s", text)
		require.True(t, utf8.ValidString(text), text)
	}
}

// FuzzReplies gives one reply to each request but those for a report. In its JSON, a ~ stands for a text that is over every limit.
func FuzzReplies(f *testing.F) {
	f.Add(`{"Error": "hunter-two ~"}`, []byte{})
	f.Add(`{"Output": {"Status": 1}, "Log": {"Cursor": "~"}, "Command": {"Run": "exited"}}`, []byte("a\rhunter-two\xff\n~\n3\n4"))
	f.Add(`{"Command": {"Run": "~"}, "Boot": {"ID": "~", "CannotSay": "~"}, "Obstacles": [{"Refusal": "~"}]}`, []byte{})
	f.Add(`{"Outcomes": [{"Missing": ["p1", "~"], "LockHolder": "~", "Failure": "~"}]}`, []byte{})
	f.Add(`{"Survey": {"Dir": "/a/../b", "Supervisor": "systemd", "Machine": "~", "Addresses": ["::1", "~"], "Facts": {"Arch": "~", "CPUs": -1}}}`, []byte{})
	f.Add(`{"DiskProbe": {"Disks": [{"Path": "/dev/a", "Aliases": ["/dev/disk/x", "/dev/disk/../b"], "Kind": "disk", "Size": 1, "Model": "~\u001b",
		"ID": "a", "IDFile": "/sys/a", "IDSum": "`+strings.Repeat("0", 64)+`", "Mounts": ["~"]}]}}`, make([]byte, wire.DiskHead))
	f.Fuzz(func(t *testing.T, text string, printed []byte) {
		stretch := strings.NewReplacer("~", strings.Repeat("x", 3*maxField)).Replace
		var reply wire.Reply
		if strings.Count(text+string(printed), "~") > 20 || json.Unmarshal([]byte(stretch(text)), &reply) != nil {
			return
		}
		h := hostThatReplies(t, withOutput(reply, []byte(stretch(string(printed)))))
		for _, check := range []func(*testing.T, *Host) error{checkExec, checkCommand, checkHook, checkLogs, checkBoot, checkRequire, checkObstacles, checkSurvey, checkDisks} {
			if err := check(t, h); err != nil {
				require.Less(t, len(err.Error()), 8*maxField) // it may quote, and so escape, one field
			}
		}
	})
}

// withOutput fills the fields that are bytes, which a fuzzer would not get right in base64.
func withOutput(reply wire.Reply, printed []byte) wire.Reply {
	if reply.Output != nil {
		reply.Output.Stdout, reply.Output.Stderr = printed, printed
	}
	if reply.Log != nil {
		reply.Log.Text = printed
	}
	if reply.Command != nil {
		reply.Command.Output = printed
	}
	if reply.DiskProbe != nil && len(reply.DiskProbe.Disks) > 0 {
		reply.DiskProbe.Disks[0].Head = printed
	}
	return reply
}

func checkExec(t *testing.T, h *Host) error {
	result, err := h.Exec(t.Context(), hostapi.Exec{Argv: []string{"x"}, Limit: time.Minute})
	require.NotContains(t, fmt.Sprintln(result.Stdout, result.Stderr, err), "hunter-two")
	require.True(t, utf8.ValidString(result.Stdout) && utf8.ValidString(result.Stderr))
	return err
}

func checkCommand(t *testing.T, h *Host) error {
	state, err := h.Command(t.Context(), hostapi.Command{Lines: 3})
	if err == nil {
		require.True(t, slices.Contains([]wire.Run{wire.NotStarted, wire.Started, wire.Exited, wire.Vanished}, state.Run), "%.100q", state.Run)
	}
	require.LessOrEqual(t, len(state.Output), 3)
	requireBounded(t, state.Output...)
	require.NotContains(t, fmt.Sprint(state.Output), "hunter-two")
	return err
}

func checkHook(t *testing.T, h *Host) error {
	err := h.RunHook(t.Context(), spec.Daemon{Name: "own"}, spec.Hook{Command: []string{"x"}}, time.Minute)
	requireBounded(t, fmt.Sprint(err))
	require.NotContains(t, fmt.Sprint(err), "hunter-two")
	return err
}

func checkLogs(t *testing.T, h *Host) error {
	log, err := h.Logs(t.Context(), spec.Daemon{Name: "own"}, hostapi.LogQuery{Last: 3})
	requireBounded(t, log.Cursor)
	require.Len(t, log.Times, len(log.Lines))
	require.NotContains(t, fmt.Sprint(log.Lines), "hunter-two")
	return err
}

func checkBoot(t *testing.T, h *Host) error {
	boot, err := h.Boot(t.Context(), true)
	require.Equal(t, err == nil, boot.ID != "")
	requireBounded(t, boot.ID, boot.CannotSay)
	return err
}

func checkRequire(t *testing.T, h *Host) error {
	outcomes, err := h.Require(t.Context(), []spec.Requires{{Packages: spec.Packages{Apt: []string{"p1"}}}}, true)
	require.Equal(t, err == nil, len(outcomes) == 1)
	for _, outcome := range outcomes {
		require.Subset(t, []string{"p1"}, outcome.Missing)
		requireBounded(t, outcome.LockHolder, fmt.Sprint(outcome.Failure))
	}
	return err
}

func checkObstacles(t *testing.T, h *Host) error {
	obstacles, err := h.InspectData(t.Context(), []spec.Volume{{}})
	require.Equal(t, err == nil, len(obstacles) == 1)
	for _, obstacle := range obstacles {
		requireBounded(t, obstacle.Refusal)
	}
	return err
}

func checkSurvey(t *testing.T, h *Host) error {
	found, err := h.Check(t.Context(), true)
	requireBounded(t, append(found.Warnings, found.Machine, found.Arch, string(found.Supervisor))...)
	require.True(t, found.Size.CPU >= 0 && found.Size.Memory >= 0 && len(found.Addresses) <= maxAddresses)
	if err == nil {
		require.True(t, path.IsAbs(found.Dir) && found.Dir == path.Clean(found.Dir), found.Dir)
	}
	return err
}

func checkDisks(t *testing.T, h *Host) error {
	disks, err := h.Disks(t.Context())
	for _, d := range disks {
		for _, name := range append(d.Aliases, d.Path) {
			require.True(t, strings.HasPrefix(path.Clean(name), "/dev/"), name)
		}
		require.NotRegexp(t, `[\s'"$;\\]`, d.Path+d.ID+d.IDFile+d.IDSum, "these reach a shell")
		texts := slices.Concat(d.Aliases, d.Signatures, d.Partitions, d.Holders, d.Mounts, []string{d.Serial, d.Vendor, d.Model, d.Failure, string(d.Kind)})
		requireBounded(t, texts...)
		require.NotRegexp(t, `\p{Cc}`, strings.Join(texts, ""))
		require.True(t, d.Failure != "" || d.Size > 0 && len(d.Head) == spec.DiskHead, "a disk that is not known whole could pass for blank")
	}
	return err
}
