package main

import (
	"fmt"
	"strings"
)

var (
	markdownText = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "|", `\|`, "~", `\~`, "$", `\$`).Replace
	// A request starts a line with a dot or a quote.
	roffText = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "\n\n", "\n.PP\n\\&", "\n", "\n\\&").Replace
)

func markdown(programs ...program) string {
	var b strings.Builder
	table := func(title string, options []option) {
		if len(options) == 0 {
			return
		}
		fmt.Fprintf(&b, "\n| %s | Means |\n|---|---|\n", title)
		for _, o := range options {
			fmt.Fprintf(&b, "| `%s` | %s |\n", strings.ReplaceAll(o.form, "|", `\|`), markdownText(o.help))
		}
	}
	b.WriteString("# Commands\n\n`make generate` writes this page from the commands' help.\n")
	for _, p := range programs {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", p.name, markdownText(p.about))
		table("Flag of every command", p.global)
		table("Change flag", p.change)
		for _, c := range p.commands {
			fmt.Fprintf(&b, "\n### %s\n\n`%s`%s\n\n%s\n", c.path, c.usage, c.ifChange(", with the change flags"), markdownText(c.about))
			table("Flag", c.options)
			if c.example != "" {
				fmt.Fprintf(&b, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+c.example, "\n  ", "\n"))
			}
		}
	}
	return b.String()
}

func roff(p program, section string) string {
	var b strings.Builder
	list := func(heading string, options []option) {
		if len(options) > 0 {
			b.WriteString(heading)
		}
		for _, o := range options {
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fR\n\\&%s\n", roffText(o.form), roffText(o.help))
		}
	}
	fmt.Fprintf(&b, ".TH %s %s \"\" orchd\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", strings.ToUpper(p.name), section, p.name, roffText(p.short))
	fmt.Fprintf(&b, ".SH SYNOPSIS\n\\fB%s\\fR COMMAND [FLAGS]\n.SH DESCRIPTION\n%s\n", p.name, roffText(p.about))
	list(".SH FLAGS OF EVERY COMMAND\n", p.global)
	list(".SH CHANGE FLAGS\n", p.change)
	b.WriteString(".SH COMMANDS\n")
	for _, c := range p.commands {
		fmt.Fprintf(&b, ".SS %s\n\\&%s\n", roffText(c.usage+c.ifChange(" [CHANGE FLAGS]")), roffText(c.about))
		list("", c.options)
		if c.example != "" {
			fmt.Fprintf(&b, ".PP\n.EX\n%s\n.EE\n", roffText(c.example))
		}
	}
	return b.String()
}

func (c command) ifChange(text string) string {
	if c.takesChange {
		return text
	}
	return ""
}
