package importer

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
)

const placeRule = "use at most 63 letters, digits, spaces and _.:/-, starting and ending with a letter or digit"

var (
	// numeric is what can only have been meant as an IPv4 address.
	numeric     = regexp.MustCompile(`^[0-9.]+$`)
	wholeNumber = regexp.MustCompile(`^([0-9]+)(?:[.,]0{1,2})?$`)
	// printable is a name that is safe to repeat: it has no room for NAME=VALUE, USER:PASSWORD or an escape sequence.
	printable = regexp.MustCompile(`^[\pL\pN _.()/+*!?-]{1,253}$`)
)

// field is a value that has not been checked, and the words that name it in a message.
type field struct{ Text, Source string }

// quoted returns a field whose value is safe to quote in a message.
func quoted(kind, text string) field { return field{text, fmt.Sprintf("%s %.80q", kind, text)} }

// rawHost is a host as a file gives it, before any field is checked.
type rawHost struct {
	position, name                     string
	addr, user, port, rack, datacenter field
	labels                             []label
	problems                           []string
}

func (raw *rawHost) failf(format string, args ...any) {
	raw.problems = append(raw.problems, fmt.Sprintf(format, args...))
}

// add checks a host, and records it as an Entry or a Problem.
func (r *reader) add(raw rawHost) {
	h := inventory.Host{Name: raw.checkName(), Addr: raw.checkAddr(), Rack: raw.rack.Text, Datacenter: raw.datacenter.Text, Labels: raw.checkLabels()}
	h.SSH.User = raw.user.Text
	h.SSH.Port = raw.checkPort()
	if h.SSH.User != "" && inventory.ValidateUser(h.SSH.User) != nil {
		raw.failf("%s is not a login name; use letters, digits and _.@-", raw.user.Source)
	}
	for _, place := range []field{raw.rack, raw.datacenter} {
		if place.Text != "" && inventory.ValidateRack(place.Text) != nil {
			raw.failf("%s is malformed; %s", place.Source, placeRule)
		}
	}
	if len(raw.problems) > 0 {
		r.Problems = append(r.Problems, Problem{raw.position, h.Name, strings.Join(raw.problems, ". ")})
		return
	}
	r.Entries = append(r.Entries, Entry{h, raw.position})
}

// checkName returns the host's name. What a name has beyond that, a user or an IPv6 address, goes to its field.
func (raw *rawHost) checkName() string {
	name := raw.name
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		raw.user = cmp.Or(raw.user, field{name[:at], "the user before the '@'"})
		name = name[at+1:]
	}
	if ip, err := netip.ParseAddr(name); err == nil && ip.Is6() {
		raw.addr = cmp.Or(raw.addr, field{name, "the name"})
		name = strings.NewReplacer(":", "-", "%", "-", ".", "-").Replace(ip.String())
		if name[0] == '-' {
			name = "0" + name
		}
	} else if short, rooted := strings.CutSuffix(name, "."); rooted && inventory.ValidateHostName(short) == nil {
		raw.addr = cmp.Or(raw.addr, field{name, "the name"})
		name = short
	} else if err != nil && raw.addr.Text == "" && numeric.MatchString(name) {
		raw.failf("the name is all digits but no IPv4 address; correct it, or give the host an address")
	}
	switch {
	case name == "" && len(raw.problems) == 0:
		raw.failf("the host has no name; give it one, or delete it")
	case name != "" && inventory.ValidateHostName(name) != nil:
		raw.failf("the name is malformed; use letters, digits, '-' and '_', with dots between parts of at most 63 characters")
		if !printable.MatchString(name) {
			return ""
		}
	}
	return name
}

func (raw *rawHost) checkAddr() string {
	addr := raw.addr.Text
	if prefix, err := netip.ParsePrefix(addr); err == nil {
		return prefix.Addr().String()
	}
	bare := strings.TrimSuffix(strings.TrimPrefix(addr, "["), "]")
	if ip, err := netip.ParseAddr(bare); err == nil && inventory.ValidateHostName(cmp.Or(ip.Zone(), "none")) == nil {
		return bare
	}
	if numeric.MatchString(addr) {
		raw.failf("%s is not an IPv4 address; write four numbers up to 255, with no leading zeros", raw.addr.Source)
	} else if addr != "" && inventory.ValidateHostName(strings.TrimSuffix(addr, ".")) != nil {
		raw.failf("%s is neither an IP address nor a DNS name; give one address, with no user or port", raw.addr.Source)
	}
	return addr
}

// checkPort also takes 22.0, which is how some programs export a column of numbers that has gaps.
func (raw *rawHost) checkPort() int {
	if raw.port.Text == "" {
		return 0
	}
	if match := wholeNumber.FindStringSubmatch(raw.port.Text); match != nil {
		if port, err := strconv.ParseUint(match[1], 10, 16); err == nil && port > 0 {
			return int(port)
		}
	}
	raw.failf("%s is not a whole number from 1 to 65535", raw.port.Source)
	return 0
}

// dropRepeats keeps one of several equal entries. If they differ, none is taken, since any could be the right one.
func (r *reader) dropRepeats() {
	first := map[string]Entry{}
	refused := map[string]bool{}
	for _, p := range r.Problems {
		refused[p.Host] = true
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool {
		name := e.Host.Name
		earlier, again := first[name]
		switch {
		case !again:
			first[name] = e
		case !refused[name] && !reflect.DeepEqual(earlier.Host, e.Host):
			refused[name] = true
			r.Problems = append(r.Problems, Problem{e.Position, name, "it is also at " + earlier.Position + ", with other values; keep one, or rename the other"})
		}
		return again
	})
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool { return refused[e.Host.Name] })
}
