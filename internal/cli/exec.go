package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

const execHelp = `The command has no input and no terminal. Several words are a program and its arguments, as they are; one
argument is a line for the shell. Secrets are masked in its output, of which 1 MiB of each stream is kept.
It is in the audit log, and is never sent twice. The exit code is 1 if it fails.`

// shellSyntax has the characters that make a lone argument a line of shell. A plain name needs no shell, which an image may lack.
const shellSyntax = " \t\n;|&<>()$`*?'\""

// execFlags defines --timeout, and returns a reader of the arguments: those before "--", and the command after it.
func execFlags(cmd *cobra.Command) func(args []string) (before []string, exec apiv1.Exec, err error) {
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute, "end the command after this long")
	return func(args []string) ([]string, apiv1.Exec, error) {
		dash := cmd.ArgsLenAtDash()
		switch {
		case dash < 0 || dash == len(args):
			return nil, apiv1.Exec{}, errors.New("give the command after --")
		case *timeout <= 0:
			return nil, apiv1.Exec{}, fmt.Errorf("--timeout %v is not above 0", *timeout)
		}
		argv := args[dash:]
		if len(argv) == 1 && strings.ContainsAny(argv[0], shellSyntax) {
			argv = []string{"/bin/sh", "-c", argv[0]}
		}
		return args[:dash], apiv1.Exec{Command: argv, Timeout: spec.Duration(*timeout)}, nil
	}
}

func (a *app) newHostExec() *cobra.Command {
	cmd := &cobra.Command{
		Use: "exec HOST... -- COMMAND...", Short: "Run a command on hosts, and group those whose output is the same",
		Long:    "Run a command on hosts, as root unless they have --no-sudo, and group those whose output is the same.\n\n" + execHelp,
		Example: "  orchctl host exec --all -- uname -r\n  orchctl host exec --selector rack=r1 -- 'df -h / | tail -n 1'",
	}
	var req apiv1.HostExec
	var options client.ChangeOptions
	selected, command := selectionFlags(cmd), execFlags(cmd)
	cmd.Flags().IntVar(&req.Parallel, "parallel", 10, "the most hosts at once, up to 100")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "list the hosts and run nothing")
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "do not ask first")
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		var names []string
		if names, req.Exec, err = command(args); err != nil {
			return err
		}
		if req.Parallel < 1 {
			return fmt.Errorf("--parallel %d is below 1", req.Parallel)
		}
		req.HostSelection, err = selected(names)
		return err
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		var answer execAnswer
		err := c.ExecOnHosts(ctx, req, client.ChangeOptions{DryRun: options.DryRun}, func(line apiv1.ExecLine) {
			answer.hear(line)
			a.showLive(meter(len(answer.ended), len(answer.hosts), fmt.Sprintf("%d of %d hosts", len(answer.ended), len(answer.hosts))))
		})
		switch {
		case answer.hosts == nil:
			return cmp.Or(err, errNoOutcome)
		case options.DryRun:
			return a.print(answer.hosts, func(t *table) { t.text("it would run on " + strings.Join(answer.hosts, ", ")) })
		}
		results := answer.results()
		if ctx.Err() != nil {
			interrupted := fmt.Errorf("interrupted with %d of %d hosts done; it begins on no more, and goes on where it has begun", len(answer.ended), len(results))
			return errors.Join(a.print(results, func(*table) { a.printGrouped(results) }), notReached(interrupted))
		}
		return errors.Join(a.print(results, func(*table) { a.printGrouped(results) }), err, whyHostsFailed(results))
	})
}

var errNoOutcome = errors.New("no outcome has come, so it is not known whether the command has run")

// execAnswer collects the lines of one.
type execAnswer struct {
	hosts []string
	ended map[string]apiv1.ExecResult
}

func (e *execAnswer) hear(line apiv1.ExecLine) {
	if line.Result == nil {
		e.hosts, e.ended = line.Hosts, map[string]apiv1.ExecResult{}
	} else if e.ended != nil {
		e.ended[line.Result.Host] = *line.Result
	}
}

// results has one for each host, also if the answer was cut short.
func (e *execAnswer) results() (results []apiv1.ExecResult) {
	for _, host := range e.hosts {
		result, ended := e.ended[host]
		if !ended {
			result = apiv1.ExecResult{Host: host, Error: errNoOutcome.Error()}
		}
		results = append(results, result)
	}
	return results
}

// whyExecFailed is empty for a command that has succeeded.
func whyExecFailed(result apiv1.ExecResult) string {
	if result.Exit == nil || *result.Exit == 0 {
		return result.Error
	}
	return fmt.Sprint("exit status ", *result.Exit)
}

func whyHostsFailed(results []apiv1.ExecResult) error {
	var failed []string
	for _, result := range results {
		if whyExecFailed(result) != "" {
			failed = append(failed, result.Host)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("it failed on %d of %s: %s", len(failed), words.Count(len(results), "host"), words.Abridge(failed, 10))
}

const outputIsCut = "the rest of its output is left out, since that is over 1 MiB"

// printGrouped has the largest group first, so that the odd ones out stay on the screen.
func (a *app) printGrouped(results []apiv1.ExecResult) {
	type outcome struct {
		stdout, stderr, failure string
		cut                     bool
	}
	var outcomes []outcome
	hosts := map[outcome][]string{}
	for _, result := range results {
		same := outcome{result.Stdout, result.Stderr, whyExecFailed(result), result.Cut}
		if hosts[same] == nil {
			outcomes = append(outcomes, same)
		}
		hosts[same] = append(hosts[same], result.Host)
	}
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return cmp.Compare(len(hosts[b]), len(hosts[a])) })
	for _, same := range outcomes {
		a.printLines([]string{strings.TrimSuffix("== "+strings.Join(hosts[same], ", ")+": "+same.failure, ": ")})
		for _, text := range []string{same.stdout, same.stderr} {
			if text != "" {
				a.printLines(strings.Split(strings.TrimSuffix(text, "\n"), "\n"))
			}
		}
		if same.cut {
			a.printLines([]string{"(" + outputIsCut + ")"})
		}
	}
}

func (a *app) newDaemonExec() *cobra.Command {
	cmd := &cobra.Command{
		Use: "exec DAEMON -- COMMAND...", Short: "Run a command as a daemon, with its environment",
		Long:    "Run a command as a daemon: with its user, folder and environment, and in its image or sandbox.\n\n" + execHelp,
		Example: "  orchctl daemon exec etcd.h1.0 -- etcdctl member list",
	}
	var req apiv1.Exec
	command := execFlags(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		var names []string
		if names, req, err = command(args); err != nil {
			return err
		}
		return arguments(1, 1)(cmd, names)
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		var answer execAnswer
		if err := c.ExecAsDaemon(ctx, args[0], req, answer.hear); len(answer.hosts) == 0 {
			return cmp.Or(err, errNoOutcome)
		}
		result := answer.results()[0]
		err := a.printOutput(result, result.Stdout, result.Stderr)
		switch why := whyExecFailed(result); {
		case why != "":
			return errors.Join(err, fmt.Errorf("the command failed on %s: %s", result.Host, why))
		case result.Cut:
			// A script would take the part for the whole.
			return errors.Join(err, errors.New(outputIsCut))
		}
		return err
	})
}

// printOutput passes a program's two streams on, or prints the value if another format is asked for.
func (a *app) printOutput(value any, stdout, stderr string) error {
	if !a.format.isTable() {
		return a.print(value, nil)
	}
	_, err := io.WriteString(a.Stdout, a.forScreen(stdout))
	if stderr != "" {
		a.notef("%s", strings.TrimSuffix(stderr, "\n"))
	}
	return err
}
