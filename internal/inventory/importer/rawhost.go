package importer

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/inventory/importer/ansible"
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
	fallback                           ansible.Fallback
	problems                           []string
}

func (raw *rawHost) failf(format string, args ...any) {
	raw.problems = append(raw.problems, fmt.Sprintf(format, args...))
}

// add checks a host, and records it as an Entry or a Problem.
func (r *reader) add(raw rawHost) {
	if !raw.checkEncoding(field{raw.name, "the name"}) {
		r.Problems = append(r.Problems, Problem{raw.position, "", strings.Join(raw.problems, ". ")})
		return
	}
	for _, f := range []*field{&raw.addr, &raw.user, &raw.port, &raw.rack, &raw.datacenter} {
		if !raw.checkEncoding(*f) {
			*f = field{}
		}
	}
	h := inventory.Host{Name: raw.checkName(), Addr: raw.checkAddr(), Rack: raw.rack.Text, Datacenter: raw.datacenter.Text, Labels: raw.checkLabels()}
	h.SSH.User = raw.checkUser(raw.user)
	h.SSH.Port = raw.checkPort(raw.port)
	fallback := raw.checkFallback()
	for _, place := range []field{raw.rack, raw.datacenter} {
		if place.Text != "" && inventory.ValidateRack(place.Text) != nil {
			raw.failf("%s is malformed; %s", place.Source, placeRule)
		}
	}
	if len(raw.problems) > 0 {
		r.Problems = append(r.Problems, Problem{raw.position, h.Name, strings.Join(raw.problems, ". ")})
		return
	}
	r.Entries = append(r.Entries, Entry{h, raw.position, fallback})
}

// checkEncoding also refuses the character that stands for bytes which some program could not decode.
func (raw *rawHost) checkEncoding(f field) (ok bool) {
	if strings.ContainsRune(f.Text, utf8.RuneError) {
		raw.failf(`%s is not UTF-8; save the file in that encoding, which Excel calls "CSV UTF-8"`, f.Source)
		return false
	}
	return true
}

func (raw *rawHost) checkUser(user field) string {
	if user.Text != "" && inventory.ValidateUser(user.Text) != nil {
		raw.failf("%s is not a login name; use letters, digits and _.@-", user.Source)
	}
	return user.Text
}

func (raw *rawHost) checkFallback() Fallback {
	given := raw.fallback
	probe := inventory.NewHost("host")
	probe.SSH.Jump = strings.ReplaceAll(given.Jump.Text, "ssh://", "")
	if probe.Validate() != nil {
		raw.failf("%s is not [USER@]HOST[:PORT]", given.Jump.Source)
	}
	return Fallback{
		User: raw.checkUser(field(given.User)), Port: raw.checkPort(field(given.Port)), Jump: probe.SSH.Jump,
		SSHConfig: given.SSHConfig, UnknownWay: given.UnknownWay,
	}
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
func (raw *rawHost) checkPort(given field) int {
	if given.Text == "" {
		return 0
	}
	if match := wholeNumber.FindStringSubmatch(given.Text); match != nil {
		if port, err := strconv.ParseUint(match[1], 10, 16); err == nil && port > 0 {
			return int(port)
		}
	}
	raw.failf("%s is not a whole number from 1 to 65535", given.Source)
	return 0
}
