// Package servercmd is orchd's command line.
package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/server"
	"github.com/orchd/orchd/internal/version"
)

// Command is the tree of commands.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use: "orchd", Short: "Keep the right daemons running on a fleet of Linux machines",
		Version: version.String(), SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(newServe(), newDev(), newRestore(), newRecover(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "orchd", version.String()) },
	})
	return root
}

// Main runs orchd and returns its exit code: 1 for a failure, 2 for bad usage or settings.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	parsed := false
	root := Command()
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "orchd:", err)
	if _, badSetting := errors.AsType[*server.SettingError](err); badSetting || !parsed {
		return 2
	}
	return 1
}
