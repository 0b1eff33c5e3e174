// Package clitest runs orchctl inside a test.
package clitest

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli"
)

const patience = 2 * time.Minute

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// OK returns the output of a command that has to have succeeded.
func (r Result) OK(t require.TestingT) string {
	require.Zero(t, r.Code, "%s%s", r.Stdout, r.Stderr)
	return r.Stdout
}

// Fails checks the exit code, and that the error has each of the parts.
func (r Result) Fails(t *testing.T, code int, parts ...string) {
	t.Helper()
	require.Equal(t, code, r.Code, "%s%s", r.Stdout, r.Stderr)
	for _, part := range parts {
		assert.Contains(t, r.Stderr, part)
	}
}

// Ctl is orchctl with the config file at this path.
type Ctl string

// Run runs a command with no input.
func (c Ctl) Run(args ...string) Result { return c.Pipe("", args...) }

// Pipe runs a command with the text as its input.
func (c Ctl) Pipe(stdin string, args ...string) Result {
	var stdout, stderr bytes.Buffer
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	code := c.Stream(ctx, cli.Env{Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr}, args...)
	return Result{stdout.String(), stderr.String(), code}
}

// Stream runs a command on the given streams, and returns its exit code.
func (c Ctl) Stream(ctx context.Context, env cli.Env, args ...string) int {
	env.Getenv = func(string) string { return "" }
	return cli.Main(ctx, append([]string{"--config", string(c)}, args...), env)
}

// Apply applies specs.
func (c Ctl) Apply(specs string, flags ...string) Result {
	return c.Pipe(specs, append([]string{"apply", "-f", "-"}, flags...)...)
}

// Daemons lists a service's, by ordinal.
func (c Ctl) Daemons(t require.TestingT, service string) []apiv1.Daemon {
	return JSON[[]apiv1.Daemon](t, c, "ps", "--service", service)
}

// JSON runs a command and decodes its result.
func JSON[T any](t require.TestingT, c Ctl, args ...string) T {
	return Decode[T](t, c.Run(append(args, "-o", "json")...).OK(t))
}

// Decode reads JSON.
func Decode[T any](t require.TestingT, text string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// Eventually waits for the check to pass. It rests for as long as the last try took, up to a
// second, so that a costly check does not take the processor from what it waits for.
func Eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	var took time.Duration
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		time.Sleep(min(took, time.Second))
		began := time.Now()
		defer func() { took = time.Since(began) }()
		check(c)
	}, patience, 200*time.Millisecond)
}
