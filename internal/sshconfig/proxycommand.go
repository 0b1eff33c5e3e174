package sshconfig

import (
	"path"
	"slices"
	"strings"
)

// jumpOfCommand reads "ssh -W %h:%p HOST", and the older "ssh HOST nc %h %p", as the ProxyJump that does the same.
func jumpOfCommand(args []string) (jump string, ok bool) {
	if len(args) > 0 && args[0] == "exec" {
		args = args[1:]
	}
	if len(args) == 0 || path.Base(args[0]) != "ssh" {
		return "", false
	}
	var c sshCommand
	if !c.parse(args[1:]) || len(c.words) == 0 || c.HostName != "" || c.ConfigFile != "" || c.proxyCommand != "" {
		return "", false
	}
	remote := strings.TrimPrefix(strings.Join(c.words[1:], " "), "exec ")
	forwards := remote == "" && (c.forward == "%h:%p" || c.forward == "[%h]:%p")
	relays := c.forward == "" && slices.Contains([]string{"nc %h %p", "ncat %h %p", "netcat %h %p"}, remote)
	h, err := parseHop(c.words[0])
	if err != nil || !forwards && !relays {
		return "", false
	}
	jump = h.override(c.User, c.Port).String()
	if c.Jump != "" && !strings.EqualFold(c.Jump, none) {
		jump = c.Jump + "," + jump
	}
	// Only a shell could expand these.
	return jump, !strings.ContainsAny(jump, "$`;|&<>()")
}
