package sshconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A verdict says whether a block applies. That of several conditions is the least of theirs.
type verdict int

const (
	no verdict = iota
	// unknown is that of a condition that would have to be run, or that only ssh can judge.
	unknown
	yes
)

func verdictOf(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

// criterion is one condition of a Match line.
type criterion struct {
	name    string
	negated bool
	value   string
}

func parseCriteria(args []string) (criteria []criterion, err error) {
	for ; len(args) > 0; args = args[1:] {
		name, value, hasValue := strings.Cut(args[0], "=")
		c := criterion{value: value}
		c.name, c.negated = strings.CutPrefix(strings.ToLower(name), "!")
		if !hasValue && !slices.Contains([]string{"all", "canonical", "final"}, c.name) {
			args = args[1:]
			if len(args) == 0 {
				return nil, fmt.Errorf("%.80q needs a value", name)
			}
			c.value = args[0]
		}
		criteria = append(criteria, c)
	}
	return criteria, nil
}

// lookup is the config as it applies to one host.
type lookup struct {
	files *Files
	alias string
	// host is what Host lines are matched against: the alias, and in the final pass the host name.
	host  string
	final bool
	// values has the first directive of each keyword. ProxyCommand is under ProxyJump, since either shuts out the other.
	values   map[keyword]directive
	warnings []string
}

// lookUp goes through the config. A user or port that is given comes before the config's, as on ssh's command line.
func (f *Files) lookUp(alias, user, port string) *lookup {
	l := &lookup{files: f, alias: alias, host: alias, values: map[keyword]directive{}}
	for key, value := range map[keyword]string{keyUser: user, keyPort: port} {
		if value != "" {
			l.values[key] = directive{args: []string{value}}
		}
	}
	for _, config := range f.configs {
		l.walk(config, yes, "")
	}
	if f.hasFinal {
		l.host = l.hostName()
		l.final = true
		for _, config := range f.configs {
			l.walk(config, yes, "")
		}
	}
	return l
}

// walk applies a file. outer is the verdict on the block that includes it, and outerDoubt the Match that left it unknown.
func (l *lookup) walk(config []directive, outer verdict, outerDoubt string) {
	state, doubt := outer, outerDoubt
	for i := range config {
		switch d := &config[i]; {
		case d.keyword == keyHost:
			state = min(outer, verdictOf(matchList(d.args, l.host)))
			doubt = outerDoubt
		case d.keyword == keyMatch:
			state = min(outer, l.match(d.criteria))
			doubt = cmp.Or(outerDoubt, d.position)
		case state == no:
		case d.keyword == keyInclude:
			if state == yes {
				doubt = ""
			}
			for _, included := range d.included {
				l.walk(included, state, doubt)
			}
		default:
			l.set(*d, state, doubt)
		}
	}
}

func (l *lookup) set(d directive, state verdict, doubt string) {
	key := d.keyword
	if key == keyProxyCommand {
		key = keyProxyJump
	}
	switch _, taken := l.values[key]; {
	case taken || l.final && key == keyHostName:
	case state == yes:
		l.values[key] = d
	default:
		l.warnf("%s: %s is not used, because the Match at %s cannot be evaluated without running ssh", d.position, d.spelling, doubt)
	}
}

func (l *lookup) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}

func (l *lookup) match(criteria []criterion) verdict {
	result := yes
	for _, c := range criteria {
		var holds bool
		switch c.name {
		case "all":
			holds = true
		case "canonical", "final":
			holds = l.final
		case "host":
			holds = matchHost(c.value, l.hostName())
		case "originalhost":
			holds = matchHost(c.value, l.alias)
		case "user":
			holds = matchList(strings.Split(c.value, ","), l.user())
		case "localuser":
			holds = matchList(strings.Split(c.value, ","), l.files.localUser)
		case "tagged":
			holds = matchList(strings.Split(c.value, ","), l.value(keyTag))
		default:
			result = unknown
			continue
		}
		if holds == c.negated {
			return no
		}
	}
	return result
}

// value is a keyword's first argument, or "".
func (l *lookup) value(key keyword) string {
	if d, ok := l.values[key]; ok {
		return d.args[0]
	}
	return ""
}

func (l *lookup) user() string { return cmp.Or(l.value(keyUser), l.files.localUser) }

// hostName is in lower case, as in ssh, unless it is an IPv6 address, whose zone names an interface.
func (l *lookup) hostName() string {
	name := cmp.Or(tokens{'h': l.alias}.expand(l.value(keyHostName)), l.alias)
	if strings.Contains(name, ":") {
		return name
	}
	return strings.ToLower(name)
}

func matchHost(patterns, host string) bool {
	return matchList(strings.Split(strings.ToLower(patterns), ","), strings.ToLower(host))
}

// matchList reports whether a pattern matches, and none that starts with '!' does.
func matchList(patterns []string, name string) (matched bool) {
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, "!"); matchPattern(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// matchPattern knows only * and ?. With path.Match, [host]:port would be a class of characters.
func matchPattern(pattern, name string) bool {
	p := 0
	n := 0
	star := -1
	resume := 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p, n = p+1, n+1
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
