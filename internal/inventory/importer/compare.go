package importer

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/inventory"
)

var (
	// titleWords head a list of hosts, and are hardly the name of one.
	titleWords  = strings.Fields("servers hosts hostnames nodes machines devices names inventory total")
	capitalised = regexp.MustCompile(`^[A-Z][A-Za-z]+$`)
)

// refuseWhere turns the entries for which why has a message into problems.
func (r *reader) refuseWhere(why func(Entry) string) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool {
		message := why(e)
		if message != "" {
			r.Problems = append(r.Problems, Problem{e.Position, e.Host.Name, message})
		}
		return message != ""
	})
}

// dropTitles finds the lines of a list or a table that head its hosts, and were read as hosts themselves.
func (r *reader) dropTitles() {
	hasOnlyAName := func(e Entry) bool { return reflect.DeepEqual(e.Host, inventory.Host{Name: e.Host.Name}) }
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool {
		isTitle := hasOnlyAName(e) && slices.Contains(titleWords, strings.ToLower(e.Host.Name))
		if isTitle {
			r.warnf("%s: %q is taken for a title, and left out", e.Position, e.Host.Name)
		}
		return isTitle
	})
	numbered := 0
	for _, e := range r.Entries {
		if strings.ContainsFunc(e.Host.Name, unicode.IsDigit) {
			numbered++
		}
	}
	mostAreNumbered := 2*numbered > len(r.Entries)
	r.refuseWhere(func(e Entry) string {
		if mostAreNumbered && hasOnlyAName(e) && capitalised.MatchString(e.Host.Name) {
			return "it looks like a title; start the line with #, or if it is a host, write it in lower case"
		}
		return ""
	})
}

// dropRepeats keeps one of several equal entries. If they differ, even in the case of their names, none is taken, since any could be the right one.
func (r *reader) dropRepeats() {
	key := strings.ToLower
	first := map[string]Entry{}
	refused := map[string]bool{}
	for _, p := range r.Problems {
		refused[key(p.Host)] = true
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool {
		name := e.Host.Name
		earlier, again := first[key(name)]
		switch {
		case !again:
			first[key(name)] = e
		case !refused[key(name)] && !reflect.DeepEqual(earlier.Host, e.Host):
			refused[key(name)] = true
			how := "with other values"
			if earlier.Host.Name != name {
				how = "spelt " + earlier.Host.Name
			}
			r.Problems = append(r.Problems, Problem{e.Position, name, fmt.Sprintf("it is also at %s, %s; keep one, or rename the other", earlier.Position, how)})
		}
		return again
	})
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool { return refused[key(e.Host.Name)] })
}

// dropRespeltRacks refuses the hosts that have a second spelling of a rack. Taken for two racks, it could get every copy of a service.
func (r *reader) dropRespeltRacks() {
	var spellings inventory.RackSpellings
	r.refuseWhere(func(e Entry) string {
		if e.Host.Rack == "" {
			return ""
		}
		if other, found := spellings.Add(e.Host.RackID()); found {
			return fmt.Sprintf("its rack %q and the rack %q may be one; spell them alike, or give them names that differ", e.Host.RackID(), other)
		}
		return ""
	})
}

// warnOfShortNames finds a host that is given both with its domain and without. Only a login can prove that they are one machine.
func (r *reader) warnOfShortNames() {
	byName := map[string]Entry{}
	for _, e := range r.Entries {
		byName[strings.ToLower(e.Host.Name)] = e
	}
	for _, e := range r.Entries {
		short, found := byName[strings.ToLower(e.Host.ShortName())]
		if found && short.Host.Name != e.Host.Name {
			r.warnf("%s: %s and %s, at %s, may be one host; if so, keep one of them", e.Position, e.Host.Name, short.Host.Name, short.Position)
		}
	}
}
