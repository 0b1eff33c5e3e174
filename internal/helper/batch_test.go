package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// fakeSupervisor notes starts and stops, and fails those that it is told to.
type fakeSupervisor struct {
	supervisor
	calls []string
	// faults are by call, such as "stop a".
	faults map[string]error
}

func (s *fakeSupervisor) call(text string) error {
	s.calls = append(s.calls, text)
	return s.faults[text]
}

func (*fakeSupervisor) knows(string) bool          { return false }
func (*fakeSupervisor) refuseForeign(string) error { return nil }
func (*fakeSupervisor) forget(string) error        { return nil }
func (*fakeSupervisor) syncChanges() error         { return nil }
func (s *fakeSupervisor) enable(name string) error { return s.faults["enable "+name] }

func (s *fakeSupervisor) start(_ context.Context, installs []*install) {
	for _, in := range installs {
		in.failIf("start it", s.call("start "+in.name))
	}
}

func (s *fakeSupervisor) stop(_ context.Context, jobs []*job, _ time.Duration) {
	for _, j := range jobs {
		j.failIf("stop it", s.call("stop "+j.name))
	}
}

func newTestHost(t *testing.T) (*host, *fakeSupervisor) {
	t.Helper()
	fake := &fakeSupervisor{faults: map[string]error{}}
	h := newHost(t.Context(), wire.Hello{Cluster: "c", Dir: t.TempDir()}, func() {})
	h.supervisor = fake
	require.NoError(t, os.Mkdir(h.path("daemons"), 0o700))
	return h, fake
}

func installOf(name string, id uint64, files ...string) wire.Install {
	partial := fmt.Sprintf("cluster=c\nid=%d\n", id)
	in := wire.Install{Daemon: name, ID: id, PartialManifest: partial, Manifest: partial + "hash=whole\n", Unpack: true, Start: true}
	for _, file := range files {
		in.Files = append(in.Files, wire.File{Path: file, Content: []byte("ours"), Mode: 0o644})
	}
	return in
}

func applyInstalls(t *testing.T, h *host, installs ...wire.Install) []wire.Unfinished {
	t.Helper()
	unfinished, err := h.apply(t.Context(), wire.Batch{Install: installs})
	require.NoError(t, err)
	return unfinished
}

func TestADaemonThatWillNotStopKeepsItsFiles(t *testing.T) {
	h, fake := newTestHost(t)
	applyInstalls(t, h, installOf("a", 1, "conf"))
	fake.faults["stop a"] = errors.New("it is active")

	unfinished, err := h.apply(t.Context(), wire.Batch{Remove: []wire.Removal{{Daemon: "a", ID: 1}}})
	require.NoError(t, err)
	assert.Equal(t, []wire.Unfinished{{Daemon: "a", Step: "stop it", Message: "it is active"}}, unfinished)
	assert.Contains(t, readText(h.inDaemon("a", manifestFile)), "hash=whole")
	assert.FileExists(t, h.inDaemon("a", "conf"))
}

func TestADaemonThatCannotBeEnabledIsNotStartedAndSparesTheRest(t *testing.T) {
	h, fake := newTestHost(t)
	fake.faults["enable a"] = errors.New("no space\nleft")
	assert.Equal(t, []wire.Unfinished{{Daemon: "a", Step: "enable it", Message: "no space left"}}, applyInstalls(t, h, installOf("a", 1), installOf("b", 2)))
	assert.Equal(t, []string{"start b"}, fake.calls)
}

func TestARestartThatFailsHalfwayIsSeenAsNotWhole(t *testing.T) {
	h, fake := newTestHost(t)
	applyInstalls(t, h, installOf("a", 1, "old"))
	require.NoError(t, os.WriteFile(h.inDaemon("a", "theirs"), nil, 0o600))
	next := installOf("a", 1, "new", "theirs/conf")
	next.Stop = true

	assert.Equal(t, "make theirs", applyInstalls(t, h, next)[0].Step)
	assert.Equal(t, []string{"start a", "stop a"}, fake.calls)
	assert.NotContains(t, readText(h.inDaemon("a", manifestFile)), "hash=whole")
	left, err := listFolder(h.inDaemon("a"))
	require.NoError(t, err)
	assert.Equal(t, []string{".orchd", "theirs"}, left)
}

func TestNoWriteFollowsALinkOutOfTheFolder(t *testing.T) {
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(outside+"/conf", []byte("theirs"), 0o600))
	for link, target := range map[string]string{"etc": outside, "etc/conf": outside + "/conf", "etc/conf" + stagedSuffix: outside + "/conf", ".": outside} {
		for _, stop := range []bool{false, true} {
			h, _ := newTestHost(t)
			in := installOf("a", 1, "etc/conf", "conf")
			applyInstalls(t, h, in)
			require.NoError(t, errors.Join(os.RemoveAll(h.inDaemon("a", link)), os.Symlink(target, h.inDaemon("a", link))))

			in.Stop = stop
			applyInstalls(t, h, in)
			_, err := h.apply(t.Context(), wire.Batch{Remove: []wire.Removal{{Daemon: "a", ID: 1}}})
			require.NoError(t, err)
			left, err := listFolder(outside)
			require.NoError(t, err)
			require.Equal(t, []string{"conf"}, left, link)
			require.Equal(t, "theirs", readText(outside+"/conf"), link)
		}
	}
}

func TestAManifestThatCannotBeReadIsNoProofOfAbsence(t *testing.T) {
	h, fake := newTestHost(t)
	require.NoError(t, os.MkdirAll(h.inDaemon("a", manifestFile), 0o700))
	_, _, err := h.findDaemons()
	require.Error(t, err)

	unfinished, err := h.apply(t.Context(), wire.Batch{Remove: []wire.Removal{{Daemon: "a", ID: 1}}})
	require.NoError(t, err)
	assert.Equal(t, "read its manifest", unfinished[0].Step)
	assert.Equal(t, "read its manifest", applyInstalls(t, h, installOf("a", 1))[0].Step)
	assert.Empty(t, fake.calls)
}
