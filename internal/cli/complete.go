package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

// completionWait is how long a shell is kept waiting for a cluster that does not answer.
const completionWait = 2 * time.Second

// flagNouns says what the value of a flag names, in the words of the usage lines.
var flagNouns = map[string]string{"host": "HOST", "without-host": "HOST", "rack": "RACK", "without-rack": "RACK", "service": "SERVICE"}

// addCompletions has a command and those below it complete what their usage lines call HOST, SERVICE and so on.
func (a *app) addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
	if !cmd.HasParent() {
		_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"table", "json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	}
	for flag, noun := range flagNouns {
		if cmd.Flags().Lookup(flag) != nil {
			// It fails only for a flag that is missing or has a function.
			_ = cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
				return a.complete(cmd, noun, nil, start)
			})
		}
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		// Only a first argument names something that exists.
		words := append(strings.Fields(cmd.Use), "")
		if len(args) > 0 && !strings.Contains(words[1], "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.complete(cmd, strings.Trim(words[1], "[.]"), args, start)
	}
}

func (a *app) complete(cmd *cobra.Command, noun string, taken []string, start string) ([]string, cobra.ShellCompDirective) {
	if strings.HasPrefix(noun, "FILE") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	c, err := a.open()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
	defer cancel()
	var kind string
	if parent := cmd.Parent(); parent != nil {
		kind = parent.Annotations[typeAnnotation]
	}
	names := slices.DeleteFunc(liveNames(ctx, c, noun, kind), func(name string) bool {
		// A daemon with no assignment has its name from a host, and shells evaluate what they are offered.
		return name == "" || !strings.HasPrefix(name, start) || slices.Contains(taken, name) || strings.ContainsFunc(name, needsQuoting)
	})
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

func needsQuoting(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/", r)
}

// liveNames is empty if the cluster does not answer: a shell has no place for the error.
// kind is the type of service that the command is for, if there is one.
func liveNames(ctx context.Context, c *client.Client, noun, kind string) []string {
	switch noun {
	case "SERVICE|DAEMON":
		return slices.Concat(liveNames(ctx, c, "SERVICE", kind), liveNames(ctx, c, "DAEMON", kind))
	case "HOST":
		hosts, _ := c.Hosts(ctx)
		return namesOf(hosts, func(h apiv1.Host) string { return h.Name })
	case "RACK":
		hosts, _ := c.Hosts(ctx)
		return namesOf(hosts, func(h apiv1.Host) string { return h.Rack })
	case "DAEMON":
		daemons, _ := c.Daemons(ctx, client.DaemonFilter{Type: kind})
		return namesOf(daemons, func(d apiv1.Daemon) string { return d.Name })
	case "SERVER":
		cluster, _ := c.Cluster(ctx)
		return namesOf(cluster.Servers, func(s apiv1.Server) string { return s.Name })
	case "JOB":
		jobs, _ := c.Jobs(ctx)
		return namesOf(jobs, func(job apiv1.Job) string { return job.Name })
	case "OPERATION":
		operations, _ := c.Operations(ctx)
		return namesOf(operations, func(op apiv1.Operation) string { return strconv.Itoa(op.ID) })
	case "SERVICE":
		services, _ := c.Services(ctx)
		return namesOf(services, func(s apiv1.Service) string { return s.Name })
	}
	if kind == "" || noun == "" {
		return nil
	}
	services, _ := c.Services(ctx)
	return namesOf(services, func(s apiv1.Service) string {
		if id, ok := strings.CutPrefix(s.Name, kind+"."); ok {
			return id
		}
		return ""
	})
}

func namesOf[T any](things []T, name func(T) string) (names []string) {
	for _, thing := range things {
		names = append(names, name(thing))
	}
	return names
}
