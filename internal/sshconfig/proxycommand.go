package sshconfig

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// The options of ssh that leave the way to a host as it is, and those that take a value and are understood.
const (
	plainFlags = "46AaCKkNnqTtvXxY"
	valueFlags = "JWcilmop"
)

// sshCommand is what matters of an ssh command line.
type sshCommand struct {
	user, port, jump, forward string
	// words are the destination and the remote command.
	words []string
}

// jumpOfCommand reads "ssh -W %h:%p HOST", and the older "ssh HOST nc %h %p", as the ProxyJump that does the same.
func jumpOfCommand(args []string) (jump string, ok bool) {
	if args[0] == "exec" {
		args = args[1:]
	}
	if len(args) == 0 || path.Base(args[0]) != "ssh" {
		return "", false
	}
	var c sshCommand
	if !c.parse(args[1:]) || len(c.words) == 0 {
		return "", false
	}
	remote := strings.TrimPrefix(strings.Join(c.words[1:], " "), "exec ")
	forwards := remote == "" && (c.forward == "%h:%p" || c.forward == "[%h]:%p")
	relays := c.forward == "" && slices.Contains([]string{"nc %h %p", "ncat %h %p", "netcat %h %p"}, remote)
	h, err := parseHop(c.words[0])
	if err != nil || !forwards && !relays {
		return "", false
	}
	jump = h.override(c.user, c.port).String()
	if c.jump != "" && !strings.EqualFold(c.jump, none) {
		jump = c.jump + "," + jump
	}
	// Only a shell could expand these.
	return jump, !strings.ContainsAny(jump, "$`;|&<>()")
}

func (c *sshCommand) parse(args []string) (ok bool) {
	for ; len(args) > 0; args = args[1:] {
		flags, isFlag := strings.CutPrefix(args[0], "-")
		if !isFlag || len(c.words) > 1 {
			c.words = append(c.words, args[0])
			continue
		}
		flags = strings.TrimLeft(flags, plainFlags)
		if flags == "" {
			continue
		}
		value := flags[1:]
		if value == "" && len(args) > 1 {
			value, args = args[1], args[1:]
		}
		if !strings.Contains(valueFlags, flags[:1]) || !c.set(flags[:1], value) {
			return false
		}
	}
	return true
}

func (c *sshCommand) set(option, value string) (ok bool) {
	if option == "o" {
		end := strings.IndexAny(value+" ", " =")
		option = strings.ToLower(value[:end])
		value = strings.TrimLeft(value[end:], " =")
	}
	switch keyword(option) {
	case "l", keyUser:
		c.user = cmp.Or(c.user, value)
	case "p", keyPort:
		c.port = cmp.Or(c.port, value)
	case "J", keyProxyJump:
		c.jump = cmp.Or(c.jump, value)
	case "W":
		c.forward = value
	case keyHostName, keyProxyCommand:
		return false
	}
	return true
}
