//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
)

// taskSpec has a schedule that is due only on leap days. With none, it would also run unasked, and a failed run would keep it from coming to rest.
const taskSpec = `service_type: ` + task + `
placement: {hosts: [h1, h4]}
job: {schedule: "0 0 29 2 *"}
spec: {command: [/usr/bin/chaos-daemon, "{{.Service}}", "{{.Ordinal}}", ` + firstRelease + `, "{{.Name}}"]}
`

// jobs is the client that runs task.
type jobs struct {
	Runs
	t *testing.T
}

func newJobs(t *testing.T, c *client.Client) *jobs {
	_, err := c.Apply(t.Context(), specFile(task, taskSpec), yes)
	require.NoError(t, err)
	return &jobs{Runs: Runs{Reported: map[int]apiv1.RunDetail{}}, t: t}
}

// step reads first, since orchd keeps only the last few runs. It asks for a run even if the last has not ended.
func (j *jobs) step(ctx context.Context, c *client.Client, _ *rand.Rand) error {
	if err := j.read(ctx, c); err != nil {
		return err
	}
	change, err := c.ActOnJob(ctx, task, "run", yes)
	switch {
	case client.StatusOf(err) == http.StatusConflict:
		return ErrRefused
	case err != nil:
		j.Unknown++
		return err
	}
	var number int
	_, err = fmt.Sscanf(change.Subject, task+"/%d", &number)
	assert.NoError(j.t, err, "the answer names no run: %+v", change)
	j.Acknowledged = append(j.Acknowledged, number)
	return nil
}

func (j *jobs) read(ctx context.Context, c *client.Client) error {
	job, err := c.Job(ctx, task)
	for _, run := range job.Runs {
		j.Reported[run.Run.Run] = run
	}
	return err
}

// running is as of the last read.
func (j *jobs) running() bool {
	for _, run := range j.Reported {
		if run.State == spec.RunRunning {
			return true
		}
	}
	return false
}
