package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/words"
)

// This file meets the habits that people bring from kubectl, nomad and systemctl: a command works, or names the one that does.

// aliases are other words for a command, wherever it occurs below a group.
var aliases = map[string][]string{"ls": {"list"}, "rm": {"remove", "delete"}, "show": {"describe", "inspect"}}

// hints say what to run in place of a command that does not exist. Each key has the commands that share a hint, with commas between them.
var hints = map[string]string{
	"get, list, ls, show, describe, inspect": "see orchctl ps, orchctl service ls and orchctl host ls, and for one of them, service show, daemon show or host show",
	"start":                                  "see orchctl service start SERVICE and orchctl daemon start DAEMON",
	"stop, kill":                             "see orchctl service stop SERVICE and orchctl daemon stop DAEMON",
	"scale":                                  "see orchctl service scale SERVICE COUNT",
	"exec":                                   "see orchctl daemon exec DAEMON -- COMMAND and orchctl host exec HOST -- COMMAND",
	"run, create, deploy, service create, service add": "write a spec, and run orchctl apply -f FILE",
	"edit, service edit":       "run orchctl export SERVICE, edit that, and run orchctl apply -f FILE",
	"plan, validate, job plan": "see orchctl diff -f FILE and orchctl simulate -f FILE",
	"rm, remove":               "see orchctl service rm, orchctl daemon rm and orchctl host rm",
	"node, nodes, cordon, uncordon, drain, label, taint": "see orchctl host --help",
	"reboot":                "see orchctl host reboot HOST",
	"pod, pods, alloc, top": "see orchctl ps -o wide and orchctl daemon --help",
	"rollout, deployment, rollback, promote, service undo": "see orchctl service rollouts, service rollback and service promote",
	"service status, daemon status":                        "see orchctl status SERVICE and orchctl daemon show DAEMON",
	"service ps":                                           "see orchctl ps SERVICE",
	"host status":                                          "see orchctl host show HOST",
	"job status":                                           "see orchctl job show JOB",
	"job stop":                                             "see orchctl job cancel JOB, which ends a run, and orchctl service pause JOB, which holds back the next",
	"secret get, secret show, secret read, secret describe": "no command shows a secret's value; orchctl secret ls lists their names and versions",
}

// fewCommands is the most that a group may have for an error to list them.
const fewCommands = 5

// unknownCommand never answers a word that reads with a command that writes, however alike they are spelt.
func unknownCommand(group *cobra.Command, word string) error {
	typed := strings.TrimPrefix(group.CommandPath()+" "+word, group.Root().Name()+" ")
	for commands, hint := range hints {
		if slices.Contains(strings.Split(commands, ", "), typed) {
			return fmt.Errorf("unknown command %q; %s", word, hint)
		}
	}
	var known, reading []string
	for _, sub := range group.Commands() {
		known = append(known, sub.Name())
		if sub.Name() == "ls" || sub.Name() == "show" {
			reading = append(reading, sub.CommandPath())
		}
	}
	switch suggestion := words.DidYouMean(word, known); {
	case word == "get" && len(reading) > 0:
		return fmt.Errorf("unknown command %q; see %s", word, strings.Join(reading, " and "))
	case word != "get" && suggestion != "":
		return fmt.Errorf("unknown command %q%s", word, suggestion)
	case len(known) <= fewCommands:
		return fmt.Errorf("unknown command %q; %s has %s", word, group.CommandPath(), strings.Join(known, ", "))
	}
	return fmt.Errorf("unknown command %q", word)
}

// explainFlagError puts an unknown command before the unknown flags that follow from it.
func explainFlagError(cmd *cobra.Command, err error) error {
	if args := cmd.Flags().Args(); cmd.Annotations[groupAnnotation] != "" && len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	return err
}

// namesDaemon tells a daemon from a service, which comes first. It is an error if the name is neither's.
func namesDaemon(ctx context.Context, c *client.Client, name string) (bool, error) {
	_, serviceErr := c.Service(ctx, name, 0)
	if !isNotFound(serviceErr) {
		return false, serviceErr
	}
	_, err := c.Daemon(ctx, name)
	// Every daemon's name has a dot.
	if isNotFound(err) && !strings.Contains(name, ".") {
		return false, serviceErr
	}
	return true, err
}

func (a *app) newRestart() *cobra.Command {
	cmd := &cobra.Command{Use: "restart SERVICE|DAEMON", Short: "Restart a service's daemons in turn, or one daemon", Args: arguments(1, 1)}
	return a.changing(cmd, change{
		// With a service as its subject, this goal waits for all of that.
		goal: daemonStarts,
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			switch isDaemon, err := namesDaemon(ctx, c, args[0]); {
			case err != nil:
				return apiv1.Change{}, err
			case isDaemon:
				return c.ActOnDaemon(ctx, args[0], "restart", o)
			}
			return c.ActOnService(ctx, args[0], "restart", o)
		},
	})
}
