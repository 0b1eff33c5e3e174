//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/e2e/shell"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// Every check on a host rests on this.
func TestAScriptsOutputAndFailureReachTheTest(t *testing.T) {
	assert.Equal(t, clitest.Result{Stdout: "out", Stderr: "err", Code: 7}, sh("h1", "cd /tmp; printf out; printf err >&2; (exit 7); echo on"))
	assert.Equal(t, clitest.Result{Stdout: "/\n"}, sh("h1", "pwd"))
	assert.Equal(t, 2, sh("h1", "echo 'unclosed").Code)
	assert.Contains(t, sh("none", "true").Stderr, "No such container")

	nobody := shell.Login{Container: container("h1"), User: "nobody"}
	assert.Equal(t, "nobody\n", nobody.Run("id -un", commandLimit).OK(t))
	assert.Equal(t, -1, nobody.Run("sleep 5", 100*time.Millisecond).Code)
}
