package sshconfig

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
)

const maxJumpDepth = 16

// Settings is what the config says of a host. A field is empty where it is silent.
type Settings struct {
	HostName, User string
	Port           int
	// ProxyJump is fully resolved, as ResolveJump does it.
	ProxyJump string
	// Warnings name a line of the config and not the host, so that those of many hosts can be merged.
	Warnings []string
}

// Resolve looks up an alias as ssh would.
func (f *Files) Resolve(alias string) (Settings, error) {
	l := f.lookUp(alias, "", "")
	s := Settings{User: l.value(keyUser)}
	if l.value(keyHostName) != "" {
		s.HostName = l.hostName()
	}
	s.Port, _ = parsePort(l.value(keyPort)) // it was checked on loading
	if d, ok := l.values[keyCanonicalize]; ok && !slices.Contains([]string{"no", "false"}, strings.ToLower(d.args[0])) {
		l.warnf("%s: %s is not followed; give hosts their full names", d.position, d.spelling)
	}
	c := chain{files: f}
	hops, err := c.before(l)
	if err != nil {
		return Settings{}, err
	}
	s.ProxyJump = joinHops(hops)
	s.Warnings = c.warnings
	return s, nil
}

// ResolveJump turns "[user@]alias[:port],..." into the same form, with each hop's HostName, User and Port filled in
// where the config has them, and the first hop's own ProxyJump put in front. It also takes ssh:// URIs, and "none".
func (f *Files) ResolveJump(jump string) (string, error) {
	hops, err := (&chain{files: f}).resolve(jump)
	return joinHops(hops), err
}

// hop is a jump host. user and port may be empty.
type hop struct{ user, host, port string }

func (h hop) String() string {
	text := h.host
	if strings.Contains(text, ":") {
		text = "[" + text + "]"
	}
	if h.user != "" {
		text = h.user + "@" + text
	}
	return strings.TrimSuffix(text+":"+h.port, ":")
}

func joinHops(hops []hop) string {
	texts := make([]string, len(hops))
	for i, h := range hops {
		texts[i] = h.String()
	}
	return strings.Join(texts, ",")
}

func parseHop(text string) (h hop, err error) {
	rest, isURI := strings.CutPrefix(strings.TrimSpace(text), "ssh://")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		h.user, rest = rest[:at], rest[at+1:]
	}
	if isURI {
		rest = strings.TrimSuffix(rest, "/")
		h.user, _, _ = strings.Cut(h.user, ";")
		h.user, err = url.PathUnescape(h.user)
	}
	h.host = strings.TrimSuffix(strings.TrimPrefix(rest, "["), "]")
	if host, port, notSplit := net.SplitHostPort(rest); notSplit == nil && err == nil {
		h.host, h.port = host, port
		_, err = parsePort(port)
	}
	if err != nil || h.host == "" || strings.ContainsAny(h.host, " \t/[]") || h.host[0] == '-' {
		return hop{}, fmt.Errorf("jump host %.80q is not [USER@]HOST[:PORT]", text)
	}
	return h, nil
}

// chain follows jump hosts back to the one that is reached directly.
type chain struct {
	files *Files
	// seen has the first hop of each jump so far.
	seen     []string
	warnings []string
}

func (c *chain) resolve(jump string) (hops []hop, err error) {
	jump = strings.TrimSpace(jump)
	if jump == "" || strings.EqualFold(jump, none) {
		return nil, nil
	}
	for i, text := range strings.Split(jump, ",") {
		h, err := parseHop(text)
		if err != nil {
			return nil, err
		}
		l := c.files.lookUp(h.host, h.user, h.port)
		if i == 0 {
			isLoop := slices.Contains(c.seen, h.String())
			c.seen = append(c.seen, h.String())
			if isLoop || len(c.seen) > maxJumpDepth {
				return nil, fmt.Errorf("jump hosts form a loop, %s; put ProxyJump none for %s at the top of the ssh config", strings.Join(c.seen, " via "), h.host)
			}
			if hops, err = c.before(l); err != nil {
				return nil, err
			}
		}
		c.note(l)
		hops = append(hops, hop{user: l.value(keyUser), host: l.hostName(), port: l.value(keyPort)})
	}
	return hops, nil
}

// before returns the hops that lead to a host.
func (c *chain) before(l *lookup) ([]hop, error) {
	d, ok := l.values[keyProxyJump]
	jump := strings.Join(d.args, "")
	if d.keyword == keyProxyCommand && !strings.EqualFold(jump, none) {
		if jump, ok = jumpOfCommand(d.args); !ok {
			l.warnf("%s: %s is not used, because it is not of the form ssh -W %%h:%%p HOST; write it as ProxyJump, or give --jump", d.position, d.spelling)
		}
	}
	if c.note(l); !ok {
		return nil, nil
	}
	outermost := len(c.seen) == 0
	hops, err := c.resolve(l.tokens().expand(jump))
	if err != nil && outermost {
		return nil, fmt.Errorf("%s: %w", d.position, err)
	}
	return hops, err
}

func (c *chain) note(l *lookup) {
	for _, warning := range l.warnings {
		if !slices.Contains(c.warnings, warning) {
			c.warnings = append(c.warnings, warning)
		}
	}
}

// override gives a hop the user and port of ssh's options.
func (h hop) override(user, port string) hop {
	return hop{user: cmp.Or(user, h.user), host: h.host, port: cmp.Or(port, h.port)}
}
