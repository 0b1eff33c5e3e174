package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// changeFlags come together, on every command that may change daemons, and are described once.
var changeFlags = []string{"accept-downtime", "detach", "dry-run", "timeout", "yes"}

type program struct {
	name, short, about string
	// global flags go with every command, and change flags with those that have takesChange.
	global, change []option
	commands       []command
}

type command struct {
	path, usage, about, example string
	options                     []option
	takesChange                 bool
}

type option struct{ form, help string }

func describe(root *cobra.Command) program {
	root.InitDefaultCompletionCmd()
	p := program{name: root.Name(), short: root.Short, about: cmp.Or(root.Long, root.Short+".")}
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) { p.global = append(p.global, optionOf(flag)) })
	for _, cmd := range root.Commands() {
		p.add(cmd)
	}
	return p
}

func (p *program) add(cmd *cobra.Command) {
	c := command{path: cmd.CommandPath(), usage: cmd.Parent().CommandPath() + " " + cmd.Use, about: cmp.Or(cmd.Long, cmd.Short+"."), example: cmd.Example}
	if cmd.Name() == "completion" {
		c.usage, c.about = c.usage+" bash|zsh|fish|powershell", "Print the script that completes commands in a shell."
		p.commands = append(p.commands, c)
		return
	}
	flags := cmd.LocalFlags()
	c.takesChange = !slices.ContainsFunc(changeFlags, func(name string) bool { return flags.Lookup(name) == nil })
	flags.VisitAll(func(flag *pflag.Flag) {
		switch o := optionOf(flag); {
		case flag.Hidden:
		case !c.takesChange || !slices.Contains(changeFlags, flag.Name):
			c.options = append(c.options, o)
		case !slices.Contains(p.change, o):
			p.change = append(p.change, o)
		}
	})
	if !strings.HasSuffix(cmd.Use, " COMMAND") {
		p.commands = append(p.commands, c)
	}
	for _, sub := range cmd.Commands() {
		p.add(sub)
	}
}

func optionOf(flag *pflag.Flag) option {
	value, help := pflag.UnquoteUsage(flag)
	o := option{strings.TrimSpace("--" + flag.Name + " " + value), help}
	if flag.Shorthand != "" {
		o.form = "-" + flag.Shorthand + ", " + o.form
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		o.help += " (default " + flag.DefValue + ")"
	}
	return o
}
