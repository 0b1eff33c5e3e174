//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/spec"
)

// operationLimit allows for a whole cluster on a small machine.
const operationLimit = 45 * time.Minute

// beginOperation returns the ID of one that is cancelled when the test ends, unless it has ended by then.
func beginOperation(t *testing.T, args ...string) string {
	t.Helper()
	id := strconv.Itoa(ctlJSON[apiv1.Operation](t, append(args, "--detach")...).ID)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(ctl("operation", "show", id).Stdout, ctl("operation", "logs", id).Stdout)
		}
		if operation(t, id).Ended == nil {
			ctl("operation", "cancel", id, "--timeout", "3m").OK(t)
		}
	})
	return id
}

func operation(t require.TestingT, id string) apiv1.OperationDetail {
	return ctlJSON[apiv1.OperationDetail](t, "operation", "show", id)
}

// awaitTask returns once the first task about the subject is in the state.
func awaitTask(t *testing.T, id, subject, state string) {
	t.Helper()
	awaitOperation(t, id, func(op apiv1.OperationDetail) bool { return taskOf(op, subject).State == state })
}

// awaitOperation waits out servers that are away, and fails as soon as the operation has stopped short of what is awaited.
func awaitOperation(t *testing.T, id string, reached func(apiv1.OperationDetail) bool) apiv1.OperationDetail {
	t.Helper()
	for end := time.Now().Add(operationLimit); ; time.Sleep(time.Second) {
		require.True(t, time.Now().Before(end), "the operation takes too long")
		shown := ctl("operation", "show", id, "-o", "json")
		if shown.Code != 0 {
			continue
		}
		op := clitest.Decode[apiv1.OperationDetail](t, shown.Stdout)
		if reached(op) {
			return op
		}
		require.Equal(t, spec.OperationRunning, op.State, op.Reason)
		require.False(t, op.Blocked, op.Reason)
	}
}

func hasSucceeded(op apiv1.OperationDetail) bool { return op.State == spec.OperationSucceeded }

func taskOf(op apiv1.OperationDetail, subject string) apiv1.Task {
	for _, task := range op.Tasks {
		if task.Subject == subject {
			return task
		}
	}
	return apiv1.Task{}
}

// bootOf is when the host's container last started, by Docker's word.
func bootOf(t *testing.T, host string) time.Time {
	t.Helper()
	started := start("", "docker", "inspect", "--format", "{{.State.StartedAt}}", container(host))().OK(t)
	boot, err := time.Parse(time.RFC3339Nano, strings.TrimSpace(started))
	require.NoError(t, err)
	return boot
}

// rebootedSince names the hosts that have a later boot.
func rebootedSince(t *testing.T, since time.Time) (names []string) {
	t.Helper()
	for _, host := range hosts {
		if bootOf(t, host).After(since) {
			names = append(names, host)
		}
	}
	return names
}

func requireNoneInMaintenance(t *testing.T, except ...string) {
	t.Helper()
	var found []string
	for _, h := range ctlJSON[[]apiv1.Host](t, "host", "ls") {
		if h.Status == "maintenance" {
			found = append(found, h.Name)
		}
	}
	assert.Equal(t, except, found)
}

// linesOn counts those of a file on a host. One that is not there has none.
func linesOn(t require.TestingT, host, file string) int {
	return strings.Count(sh(host, fmt.Sprintf("[ ! -e %s ] || cat %[1]s", file)).OK(t), "\n")
}
