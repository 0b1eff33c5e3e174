// Command manual writes what is generated from the commands' help.
// "manual markdown" prints docs/cli.md, and "manual share DIR" writes the man pages and the shells' completions.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/cli"
	"github.com/orchd/orchd/internal/server/servercmd"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "markdown":
		_, err = fmt.Print(reference())
	case len(args) == 2 && args[0] == "share":
		err = cmp.Or(writeShare(args[1], cli.Command(), "1"), writeShare(args[1], servercmd.Command(), "8"))
	default:
		err = errors.New("usage: manual markdown | share DIR")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func reference() string { return markdown(describe(cli.Command()), describe(servercmd.Command())) }

// writeShare lays the files out as under /usr/share.
func writeShare(dir string, root *cobra.Command, section string) error {
	var bash, zsh, fish bytes.Buffer
	if err := cmp.Or(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true)); err != nil {
		return err
	}
	name := root.Name()
	for path, text := range map[string]string{
		"man/man" + section + "/" + name + "." + section: roff(describe(root), section),
		"bash-completion/completions/" + name:            bash.String(),
		"zsh/site-functions/_" + name:                    zsh.String(),
		"fish/vendor_completions.d/" + name + ".fish":    fish.String(),
	} {
		path = filepath.Join(dir, path)
		//nolint:gosec // every user reads them, in the folder that the caller names
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}
