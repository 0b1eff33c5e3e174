package sshconfig

import (
	"cmp"
	"errors"
	"strings"
)

// The options of ssh that leave the way to a host as it is, and those that take a value and are understood.
const (
	plainFlags = "46AaCKkNnqTtvXxY"
	valueFlags = "EFJSWceilmop"
)

// CommandLine is what ssh's options say of the way to a host. A field is empty where they are silent.
type CommandLine struct {
	HostName, User, Port string
	// Jump is a ProxyJump, or a ProxyCommand that does the same. It is "none" if the options turn jumping off.
	Jump string
	// HasOtherProxy is set by a ProxyCommand that is no jump.
	HasOtherProxy bool
	// ConfigFile is the value of -F.
	ConfigFile string
}

// ParseOptions reads arguments that are given to ssh before the host. As in ssh, the first value of a setting counts.
// Its error quotes none of them, since they may hold a password.
func ParseOptions(args []string) (CommandLine, error) {
	var c sshCommand
	if !c.parse(args) || len(c.words) > 0 {
		return CommandLine{}, errors.New("has a word that is no option of ssh, or an option that orchd does not know")
	}
	if c.proxyCommand != "" {
		command, err := splitArgs(c.proxyCommand)
		jump, isJump := jumpOfCommand(command)
		if c.HasOtherProxy = err != nil || !isJump; !c.HasOtherProxy {
			c.Jump = jump
		}
	}
	// %r is the host's user, which a jump host with no user of its own has anyway.
	c.Jump = strings.ReplaceAll(c.Jump, "%r@", "")
	return c.CommandLine, nil
}

// sshCommand is what matters of an ssh command line.
type sshCommand struct {
	CommandLine
	proxyCommand, forward string
	// words are the destination and the remote command.
	words []string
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
		if !strings.Contains(valueFlags, flags[:1]) {
			return false
		}
		value := flags[1:]
		if value == "" && len(args) > 1 {
			value, args = args[1], args[1:]
		}
		c.set(flags[:1], value)
	}
	return true
}

func (c *sshCommand) set(option, value string) {
	if option == "o" {
		value = strings.TrimSpace(value)
		end := strings.IndexAny(value+" ", " =")
		option = strings.ToLower(value[:end])
		value = strings.TrimLeft(value[end:], " =")
	}
	word := strings.Trim(value, `"'`)
	// Whichever of ProxyJump and ProxyCommand comes first shuts out the other.
	hasProxy := c.Jump != "" || c.proxyCommand != ""
	switch key := keyword(option); {
	case key == "l" || key == keyUser:
		c.User = cmp.Or(c.User, word)
	case key == "p" || key == keyPort:
		c.Port = cmp.Or(c.Port, word)
	case key == keyHostName:
		c.HostName = cmp.Or(c.HostName, word)
	case key == "F":
		c.ConfigFile = value
	case key == "W":
		c.forward = value
	case hasProxy:
	case key == "J" || key == keyProxyJump || key == keyProxyCommand && strings.EqualFold(word, none):
		c.Jump = word
	case key == keyProxyCommand:
		c.proxyCommand = value
	}
}
