// Package cli is orchctl.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/orchd/orchd/internal/client"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/version"
)

// Env is what orchctl uses of its surroundings.
type Env struct {
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
	Getenv func(string) string
	// Terminal is set if a person can answer questions on Stdin.
	Terminal bool
}

// SystemEnv is the process's own.
func SystemEnv() Env {
	return Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Terminal: term.IsTerminal(int(os.Stdin.Fd()))}
}

// app is one run of orchctl.
type app struct {
	Env
	source client.Source
	format format
	stale  bool
	// parsed is set once the command line has been found well-formed.
	parsed bool
	// live is the progress on the terminal, while there is any.
	live *live
}

// Main runs orchctl and returns its exit code.
func Main(ctx context.Context, args []string, env Env) int {
	a := &app{Env: env, format: formatTable}
	root := a.newRoot()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if a.endLive(); err == nil {
		return exitDone
	}
	a.notef("orchctl: %v", err)
	if !a.parsed {
		a.notef("usage: %s\nRun '%s --help' for more.", cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	}
	return exitCode(err)
}

// Command is the tree of commands, for the manual and the shells.
func Command() *cobra.Command { return (&app{Env: SystemEnv(), format: formatTable}).newRoot() }

func (a *app) newRoot() *cobra.Command {
	root := group("orchctl", "Tell orchd which daemons to keep running, and see how they are doing")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("See how things are", a.newStatus(), a.newDaemonList("ps"), a.newLogs(), a.newEvents(), a.newAudit(), a.newUI())
	section("Say what should run", a.newApply(), a.newDiff(), a.newDelete(), a.newExport(), a.newSimulate(), a.newSecret())
	section("Look after what runs", a.newService(), a.newDaemon(), a.newJob(), a.newRestart(),
		a.newFleetAction("pause", "Have all changes wait; observation goes on", "paused"), a.newFleetAction("resume", "End a pause", "resumed"))
	section("Look after hosts", a.newHost(), a.newRack(), a.newOperation(), a.newSSH())
	section("Run Ceph", a.newCeph(), a.newMon(), a.newMgr(), a.newDevice(), a.newOSD(), a.newMDS(), a.newRGW(), a.newNFS())
	section("Look after orchd itself", a.newCluster(), a.newToken(), a.newVersion())
	root.SetFlagErrorFunc(explainFlagError)
	root.Long = root.Short + `.

Exit codes: 0 done; 1 failed; 2 bad usage or input, nothing changed;
3 not reached (pending, blocked or timed out).`
	root.Version, root.SilenceUsage, root.SilenceErrors = version.String(), true, true
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.source.ConfigFile, "config", "", "config file (default: $ORCHCTL_CONFIG, then the user's config folder, then the local socket)")
	flags.StringVar(&a.source.Socket, "socket", "", "use a server's local socket, DATA_DIR/orchd.sock")
	flags.BoolVar(&a.stale, "stale", false, "while there is no leader, read from one server's own copy of the state")
	flags.VarP(&a.format, "output", "o", "table, wide, json or yaml")
	a.addCompletions(root)
	return root
}

func (a *app) newVersion() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.print(struct {
				Version string `json:"version"`
			}{version.String()}, func(t *table) { t.row("orchctl " + version.String()) })
		},
	}
}

// groupAnnotation marks a command that group has made.
const groupAnnotation = "group"

// group returns a command that only holds others, and takes an unknown one as a usage error.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " COMMAND", Short: short, Annotations: map[string]string{groupAnnotation: "true"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return unknownCommand(cmd, args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, sub := range commands {
		sub.Aliases = append(sub.Aliases, aliases[sub.Name()]...)
	}
	cmd.AddCommand(commands...)
	return cmd
}

// action is the work of a command that talks to the cluster.
type action func(ctx context.Context, c *client.Client, args []string) error

func (a *app) open() (*client.Client, error) {
	source := a.source
	source.ConfigFile, source.Token = cmp.Or(source.ConfigFile, a.Getenv("ORCHCTL_CONFIG")), a.Getenv("ORCHCTL_TOKEN")
	return client.Open(source)
}

// connected gives a command its action.
func (a *app) connected(cmd *cobra.Command, run action) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.parsed = true
		c, err := a.open()
		if err != nil {
			return usage(err)
		}
		defer c.Close()
		var warning sync.Once
		if a.stale {
			c.AllowStale = func(server string) {
				warning.Do(func() {
					a.notef("warning: there is no leader; this is the copy that %s has, which may be out of date", server)
				})
			}
		}
		return run(cmd.Context(), c, args)
	}
	return cmd
}

// arguments is cobra.RangeArgs, but refuses an empty one, which is usually an unset variable in a script.
func arguments(least, most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments: %d needed, %d given", least, len(args))
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q", args[most])
		}
		for i, arg := range args {
			if arg == "" {
				return fmt.Errorf("argument %d is empty", i+1)
			}
		}
		return nil
	}
}

// given returns the flag's value if it was set, and nil otherwise.
func given[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// askHidden reads a line from the terminal without showing it. It is empty if that fails.
func (a *app) askHidden(what string) (answer []byte) {
	if terminal, ok := a.Stdin.(*os.File); ok {
		fmt.Fprint(a.Stderr, what+": ")
		answer, _ = term.ReadPassword(int(terminal.Fd()))
		fmt.Fprintln(a.Stderr)
	}
	return answer
}
