package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// failureLines is how much of a failed run's output an error shows.
const failureLines = 10

func (a *app) newJob() *cobra.Command {
	return group("job", "See and run the services that run to their end",
		a.newJobList(), a.newJobShow(), a.newJobLogs(),
		a.actingOnJob(&cobra.Command{Use: "run JOB", Short: "Run a job now, and wait for its end"}, explainFailure),
		a.actingOnJob(&cobra.Command{Use: "cancel JOB", Short: "Stop a job's run"}, nil, fencedFlag))
}

func (a *app) newJobList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the jobs, and how each last went", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		jobs, err := c.Jobs(ctx)
		if err != nil {
			return err
		}
		return a.print(jobs, func(t *table) {
			t.row("NAME", "SCHEDULE", "NEXT", "RUN", "STATE", "EXIT", "AGE", "REASON")
			for _, job := range jobs {
				cells := []any{job.Name, job.Schedule, nextTurn(job), "", "", "", "", describeMissed(job)}
				if last := job.Last; last != nil {
					cells = append(cells[:3], last.Run, last.State, exitText(last.Exit), age(last.Started), cmp.Or(describeMissed(job), last.Reason, job.Failure))
				}
				t.row(cells...)
			}
		})
	})
}

// nextTurn is in the job's own zone, as its schedule is.
func nextTurn(job apiv1.Job) string {
	zone, err := time.LoadLocation(job.TimeZone)
	switch {
	case job.Next == nil || err != nil:
		return ""
	case job.Paused:
		return "paused"
	}
	return job.Next.In(zone).Format("2006-01-02 15:04 MST")
}

func describeMissed(job apiv1.Job) string {
	if job.Missed == nil {
		return ""
	}
	return fmt.Sprintf("a run was missed %s ago: %s", age(job.Missed.Time), job.Missed.Reason)
}

func exitText(status *int) string {
	if status == nil {
		return ""
	}
	return strconv.Itoa(*status)
}

func (a *app) newJobShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show JOB", Short: "Show a job's last ten runs", Args: arguments(1, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		job, err := c.Job(ctx, args[0])
		if err != nil {
			return err
		}
		return a.print(job, func(t *table) { drawJob(t, job) })
	})
}

func drawJob(t *table, job apiv1.JobDetail) {
	switch {
	case job.Schedule == "":
		t.row(job.Name + " runs once for each revision")
	case job.Paused:
		t.row(fmt.Sprintf("%s runs at %q in %s, but is paused", job.Name, job.Schedule, job.TimeZone))
	default:
		t.row(fmt.Sprintf("%s runs at %q in %s, next at %s", job.Name, job.Schedule, job.TimeZone, nextTurn(job.Job)))
	}
	t.text(describeMissed(job.Job))
	t.row()
	t.row("RUN", "REVISION", "CAUSE", "AGE", "TOOK", "DAEMON", "STATE", "EXIT", "ATTEMPTS", "REASON")
	for _, run := range job.Runs {
		var took string
		if run.Ended != nil {
			took = timeBetween(run.Started, *run.Ended)
		}
		for _, part := range run.Daemons {
			t.row(run.Run.Run, run.Revision, run.Cause, age(run.Started), took, part.Daemon, part.State, exitText(part.Exit), part.Attempts, part.Reason)
		}
	}
}

func (a *app) newJobLogs() *cobra.Command {
	cmd := &cobra.Command{Use: "logs JOB", Short: "Show what a run has printed, with secrets masked", Args: arguments(1, 1)}
	run := cmd.Flags().Int("run", 0, "its number (default: the newest)")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		outputs, err := c.JobLogs(ctx, args[0], *run)
		if err != nil {
			return err
		}
		return a.print(outputs, func(*table) {
			for _, output := range outputs {
				if len(outputs) > 1 {
					a.printLines([]string{"== " + output.Daemon})
				}
				a.printLines(output.Lines)
			}
		})
	})
}

// runJudge says what is wrong with how a job's run has ended.
type runJudge func(ctx context.Context, c *client.Client, job string, run apiv1.RunDetail) error

// actingOnJob takes the command's name for the action, and waits for the end of the run that it concerns. judge may be nil.
func (a *app) actingOnJob(cmd *cobra.Command, judge runJudge, flags ...optionFlag) *cobra.Command {
	cmd.Args = arguments(1, 1)
	var job string
	var number int
	var run apiv1.RunDetail
	return a.changing(cmd, change{
		flags: flags, goal: isDone,
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			accepted, err := c.ActOnJob(ctx, args[0], cmd.Name(), o)
			job = args[0]
			number, _ = strconv.Atoi(strings.TrimPrefix(accepted.Subject, job+"/")) // a refusal has no subject
			accepted.Services = nil
			return accepted, err
		},
		settle: func(ctx context.Context, c *client.Client, timedOut func() bool) (err error) {
			if run, err = awaitRun(ctx, c, job, number, timedOut); err != nil || judge == nil {
				return err
			}
			return judge(ctx, c, job, run)
		},
		report: func(context.Context, *client.Client, outcome) error {
			if run.State == "" {
				run = apiv1.RunDetail{Run: apiv1.Run{Run: number, State: spec.RunRunning}, Daemons: []apiv1.RunPart{}}
			}
			return a.print(run, func(t *table) { t.row(fmt.Sprintf("%s: run %d: %s", job, number, run.State)) })
		},
	})
}

// awaitRun waits out a change of leader, but not a host that does not answer.
func awaitRun(ctx context.Context, c *client.Client, name string, number int, timedOut func() bool) (run apiv1.RunDetail, err error) {
	for {
		job, err := c.Job(ctx, name)
		i := slices.IndexFunc(job.Runs, func(run apiv1.RunDetail) bool { return run.Run.Run == number })
		switch {
		case errors.Is(err, client.ErrNoServer):
		case client.StatusOf(err) == http.StatusNotFound:
			// A job is deleted with its runs only once those have ended.
			return apiv1.RunDetail{Run: apiv1.Run{Run: number, State: spec.RunFailed, Reason: "its job has been deleted"}, Daemons: []apiv1.RunPart{}}, nil
		case err != nil:
			return run, err
		case i < 0:
			return run, fmt.Errorf("run %d of %s is no longer kept", number, name)
		default:
			run = job.Runs[i]
			if run.State != spec.RunRunning {
				return run, nil
			}
			if stuck := whyStuck(run); stuck != "" {
				return run, notReached(fmt.Errorf("run %d of %s goes on: %s", number, name, stuck))
			}
		}
		if timedOut() {
			return run, notReached(fmt.Errorf("timed out; run %d of %s goes on", number, name))
		}
		select {
		case <-ctx.Done():
			return run, notReached(fmt.Errorf("%w; run %d of %s goes on", context.Cause(ctx), number, name))
		case <-time.After(readyPoll):
		}
	}
}

// whyStuck is empty while any part may still end by itself.
func whyStuck(run apiv1.RunDetail) (why string) {
	for _, part := range run.Daemons {
		if part.State == spec.RunRunning && !part.Stuck {
			return ""
		}
		if part.Stuck {
			why = part.Reason
		}
	}
	return why
}

func explainFailure(ctx context.Context, c *client.Client, job string, run apiv1.RunDetail) error {
	if run.State == spec.RunSucceeded {
		return nil
	}
	text := fmt.Sprintf("run %d of %s failed: %s", run.Run.Run, job, run.Reason)
	outputs, _ := c.JobLogs(ctx, job, run.Run.Run) // the failure is the same without its output
	for i, output := range outputs[:min(len(outputs), len(run.Daemons))] {
		if run.Daemons[i].State == spec.RunFailed && len(output.Lines) > 0 {
			text += fmt.Sprintf("\nthe output of %s ends:%s", output.Daemon, indent(output.Lines[max(len(output.Lines)-failureLines, 0):]))
		}
	}
	return errors.New(text)
}

// describeJobDaemons has each of their reasons once, since hosts that joined later have had other runs.
func describeJobDaemons(daemons []apiv1.Daemon) string {
	var reasons []string
	for _, d := range daemons {
		reason := d.Reason
		// A job with a schedule keeps its last failure, which says nothing of this change.
		if d.State == spec.DaemonFailed && d.Progress == spec.Done {
			reason = "it is installed; before that, " + reason
		}
		reasons = append(reasons, reason)
	}
	return words.Abridge(spec.SortedSet(reasons), 3)
}
