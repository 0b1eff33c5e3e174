package helper

import (
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// ownMachine has --no-sudo, so that no test here starts a unit or reboots.
func ownMachine(t *testing.T) *host {
	t.Helper()
	h := newHost(t.Context(), wire.Hello{Cluster: "c", Dir: t.TempDir(), NoSudo: true, Supervisor: wire.Process}, func() {})
	require.NoError(t, os.Mkdir(h.path("run"), 0o700))
	return h
}

func awaitRun(t *testing.T, h *host, token string, run wire.Run) (state *wire.CommandState) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		state, err = h.command(t.Context(), wire.Fence{}, wire.Command{Token: token, Lines: 2})
		require.NoError(c, err)
		assert.Equal(c, run, state.Run)
	}, time.Minute, 10*time.Millisecond)
	return state
}

func TestACommandStartsOnceHoweverOftenItIsAskedFor(t *testing.T) {
	h := ownMachine(t)
	awaitRun(t, h, "one", wire.NotStarted)
	request := wire.Command{Token: "one", Text: fmt.Appendf(nil, "echo ran >>%s; seq 3; echo failed >&2; exit 7", h.path("runs"))}
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() {
			_, err := h.command(t.Context(), wire.Fence{}, request)
			assert.NoError(t, err)
		})
	}
	requests.Wait()
	assert.Equal(t, &wire.CommandState{Run: wire.Exited, Status: 7, Output: []byte("3\nfailed\n")}, awaitRun(t, h, "one", wire.Exited))
	_, err := h.command(t.Context(), wire.Fence{}, request)
	require.NoError(t, err)
	assert.Equal(t, "ran", readText(h.path("runs")))
}

func TestACommandThatIsKilledHasVanishedAndIsNotStartedAgain(t *testing.T) {
	h := ownMachine(t)
	request := wire.Command{Token: "one", Text: []byte("#!/bin/sh\nsleep 600\n")}
	state, err := h.command(t.Context(), wire.Fence{}, request)
	require.NoError(t, err)
	require.Equal(t, wire.Started, state.Run)
	_, err = h.command(t.Context(), wire.Fence{}, wire.Command{Token: "two", Text: []byte("true")})
	assert.ErrorContains(t, err, "an earlier operation's command is still running", "none starts beside it")
	signalGroup(notedProcess(h.path(commandsFolder, "one", "started")).pid, syscall.SIGKILL)
	awaitRun(t, h, "one", wire.Vanished)
	state, err = h.command(t.Context(), wire.Fence{}, request)
	require.NoError(t, err)
	assert.Equal(t, wire.Vanished, state.Run)
}

func TestADeposedLeaderStartsNoCommand(t *testing.T) {
	h := ownMachine(t)
	require.NoError(t, h.advanceFence(mainLane, wire.Fence{Generation: 1, Term: 5, Seq: 1}))
	late := wire.Fence{Generation: 1, Term: 4}
	_, err := h.command(t.Context(), late, wire.Command{Token: "one", Text: []byte("true")})
	require.ErrorContains(t, err, "fenced")
	_, err = h.exec(t.Context(), late, wire.Hook{Text: []byte("true"), Limit: time.Minute})
	require.ErrorContains(t, err, "fenced")
	_, err = h.command(t.Context(), late, wire.Command{Token: "../one"})
	require.ErrorContains(t, err, "not the token")
}

func TestAUsersOwnMachineRefusesAReboot(t *testing.T) {
	require.ErrorContains(t, ownMachine(t).reboot(t.Context(), wire.Fence{}, "another boot"), "never rebooted")
}

func TestOnlyAKernelThatCameAfterTheBootAsksForAnother(t *testing.T) {
	folder := t.TempDir()
	earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	require.NoError(t, os.WriteFile(path.Join(folder, "initrd.img-6.1"), nil, 0o600))
	assert.False(t, installedSince(folder, earlier))
	kernel := path.Join(folder, "vmlinuz-6.1")
	require.NoError(t, os.WriteFile(kernel, nil, 0o600))
	require.NoError(t, os.Chtimes(kernel, time.Unix(1, 0), time.Unix(1, 0)))
	assert.True(t, installedSince(folder, earlier))
	assert.False(t, installedSince(folder, later))
}

func TestExecKeepsWholeLinesOfAnEndlessOutputAndEndsAtItsLimit(t *testing.T) {
	h := ownMachine(t)
	output, err := h.exec(t.Context(), wire.Fence{}, wire.Hook{Text: []byte("echo begun >&2; yes secret | head -c 3000000; sleep 600"), Limit: 3 * time.Second})
	require.NoError(t, err)
	assert.True(t, output.TimedOut)
	assert.True(t, output.Cut)
	assert.Equal(t, "begun\n", string(output.Stderr))
	assert.Equal(t, strings.Repeat("secret\n", wire.MaxExecOutput/len("secret\n")), string(output.Stdout))
	left, err := listFolder(h.path("run"))
	require.NoError(t, err)
	assert.Empty(t, left)
}
