package tmpl

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/words"
)

var missingKey = regexp.MustCompile(`no entry for key "([^"]*)"`)

// Uses lists the secrets and other services that templates ask for, each once for a template.
type Uses struct {
	Secrets  []string
	Services []string
	// ListsReady is set if any calls ready.
	ListsReady bool
	// Budget, if there is one, is charged with the steps of each Check.
	Budget *Budget
}

// Check finds the mistakes that show without a fleet, by rendering the template
// for a made-up daemon, and adds what it names to u. Any label, secret, or port
// of another service is taken to exist.
func (u *Uses) Check(text string, ports map[string]int, allowSecrets bool) error {
	if !strings.Contains(text, "{{") {
		return nil
	}
	var others []Member
	keys := map[string]bool{}
	noted := map[*[]string]map[string]bool{&u.Secrets: {}, &u.Services: {}}
	// note records each name once. It skips one that is not in the text, since that was computed from made-up data.
	note := func(into *[]string, names ...string) {
		for _, name := range names {
			if keys[name] && !noted[into][name] {
				noted[into][name] = true
				*into = append(*into, name)
			}
		}
	}
	lookups := Lookups{Budget: u.Budget, Members: func(service string) []Member { note(&u.Services, service); return others }}
	lookups.Ready = func(service string) []Member {
		u.ListsReady = true
		return lookups.Members(service)
	}
	if allowSecrets {
		lookups.Secret = func(name string) (string, error) { note(&u.Secrets, name); return "<secret>", nil }
	}
	parsed, m, err := compile(text, lookups)
	if err != nil {
		return explain(err, text)
	}
	for _, key := range keysOf(parsed) {
		keys[key] = true
	}
	// A trial takes only some branches, so names are also looked for in the text.
	note(&u.Secrets, argumentsOf(parsed, "secret")...)
	note(&u.Services, argumentsOf(parsed, "members")...)
	note(&u.Services, argumentsOf(parsed, "ready")...)
	u.ListsReady = u.ListsReady || len(argumentsOf(parsed, "ready")) > 0

	labels := map[string]string{}
	anyPorts := map[string]int{}
	for key := range keys {
		labels[key], anyPorts[key] = "<value>", 1
	}
	peers := madeUp(labels, ports)
	others = madeUp(labels, anyPorts)
	m.attach(parsed)
	// Running it as a lone daemon and as one of three takes most conditions both ways.
	for _, peers := range [][]Member{peers[:1], peers} {
		m.restart()
		err := parsed.Execute(m, Data{Member: peers[len(peers)-1], Peers: peers, Seeds: peers, Bootstrap: len(peers) == 1})
		// How long a list or a name is, and what a computed key comes to, only a fleet can tell.
		if err == nil || errors.Is(err, ErrOutOfRange) || strings.Contains(err.Error(), "error calling slice") {
			continue
		}
		missing := missingKey.FindStringSubmatch(err.Error())
		if missing == nil {
			return explain(err, text)
		}
		if keys[missing[1]] {
			return fmt.Errorf("%w%s", explain(err, text), words.DidYouMean(missing[1], slices.Sorted(maps.Keys(ports))))
		}
	}
	return nil
}

// madeUp returns three members, of which the last two share a rack.
func madeUp(labels map[string]string, ports map[string]int) (members []Member) {
	for i, rack := range []string{"<rack 1>", "<rack 2>", "<rack 2>"} {
		name := fmt.Sprintf("<name %d>", i)
		host := Host{Name: name, Addr: name, Rack: rack, Datacenter: "<datacenter>", Labels: labels}
		members = append(members, Member{Name: name, Service: "<service>", Ordinal: i, Host: host, Ports: ports})
	}
	return members
}
