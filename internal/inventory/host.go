// Package inventory describes hosts: where they stand, how to reach them, and
// their labels and taints.
package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/quantity"
)

// What a host gets when its enrolment does not say.
const (
	DefaultRack = "default"
	DefaultUser = "root"
	DefaultPort = 22
)

const (
	maxHostName = 253
	maxWord     = 63
)

var (
	hostNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,62}(\.[A-Za-z0-9_][A-Za-z0-9_-]{0,62})*$`)
	userPattern     = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,62}$`)
	placePattern    = regexp.MustCompile(`^[\pL\pN]([\pL\pN _.:/-]{0,61}[\pL\pN])?$`)
)

// Host is one enrolled machine.
type Host struct {
	Name       string  `json:"name"`
	Addr       string  `json:"addr"`
	Rack       string  `json:"rack,omitempty"`
	Datacenter string  `json:"datacenter,omitempty"`
	Labels     Labels  `json:"labels,omitempty"`
	Taints     []Taint `json:"taints,omitempty"`
	SSH        SSH     `json:"ssh"`
	// Capacity stands in for what the host reports, where it is not zero. Reserved is kept for the system.
	Capacity quantity.Resources `json:"capacity,omitzero" since:"2"`
	Reserved quantity.Resources `json:"reserved,omitzero" since:"2"`
	// Addresses are the IP addresses that it had when it was last checked.
	Addresses []netip.Addr `json:"addresses,omitempty"`
	// Supervisor is chosen at enrolment.
	Supervisor Supervisor `json:"supervisor,omitempty"`
	// Dir is orchd's folder on the host, found at enrolment.
	Dir    string `json:"dir,omitempty"`
	Status Status `json:"status,omitempty"`
	// Before is the status to which the end of a maintenance returns.
	Before Status `json:"before,omitempty"`
}

// Checked is a host that has just been logged in to, and can be used.
type Checked struct {
	Host
	// Machine is the same for two names of one machine, until that boots again.
	Machine string
	// Arch and Size are as it reports them.
	Arch string
	Size quantity.Resources
	// Warnings are what may give trouble later, each with its fix.
	Warnings []string
}

// Supervisor is what keeps daemons running on a host.
type Supervisor string

// The supervisors.
const (
	Systemd Supervisor = "systemd"
	Process Supervisor = "process"
)

// SystemDir is the Dir of a host on which orchd is root. It is apart from a
// server's data folder, since a server may be a host too.
const SystemDir = "/var/lib/orchd-host"

// UserDir is the Dir of any other host, below the user's home.
const UserDir = ".local/state/orchd-host"

// Status is what an operator has said of a host. It is empty for one in service.
type Status string

// The statuses. None of these hosts receives daemons, and a draining one loses them.
// In a cluster, an Offline host is one that is being retired.
const (
	Cordoned    Status = "cordoned"
	Draining    Status = "draining"
	Maintenance Status = "maintenance"
	Offline     Status = "offline"
)

// SSH says how to log in to a host.
type SSH struct {
	User string `json:"user"`
	Port int    `json:"port"`
	// HostKey is the pinned public key in authorized_keys form, or with "cert-authority" in front, the one that signs it.
	HostKey string `json:"host_key,omitempty"`
	// Jump lists the jump hosts, as parseJump reads them.
	Jump string `json:"jump,omitempty"`
	// JumpKeys has a line for each of them, as HostKey is. It is text so that two logins can be compared.
	JumpKeys string `json:"jump_keys,omitempty"`
	// NoSudo has a user other than root run daemons as itself.
	NoSudo bool `json:"no_sudo,omitempty"`
}

// Sudo reports whether scripts run under sudo.
func (s SSH) Sudo() bool { return s.User != DefaultUser && !s.NoSudo }

// Root reports whether scripts run as root.
func (s SSH) Root() bool { return s.User == DefaultUser || !s.NoSudo }

// RackID tells racks apart: one name in two datacenters is two racks.
type RackID struct {
	Datacenter string
	Name       string
}

// Compare orders racks by name, then datacenter.
func (r RackID) Compare(other RackID) int {
	return cmp.Or(cmp.Compare(r.Name, other.Name), cmp.Compare(r.Datacenter, other.Datacenter))
}

// NewHost returns a host with the defaults filled in.
func NewHost(name string) Host {
	return Host{Name: name, Addr: name, SSH: SSH{User: DefaultUser, Port: DefaultPort}}
}

// Key is the host's identity in the store.
func (h Host) Key() string { return h.Name }

// RackID is the host's rack, or the default rack if it has none.
func (h Host) RackID() RackID {
	return RackID{Datacenter: h.Datacenter, Name: cmp.Or(h.Rack, DefaultRack)}
}

// ShortName is the name up to its first dot.
func (h Host) ShortName() string {
	short, _, _ := strings.Cut(h.Name, ".")
	return short
}

// Endpoint is the address to dial for SSH.
func (h Host) Endpoint() string { return net.JoinHostPort(h.Addr, strconv.Itoa(h.SSH.Port)) }

// AddrIn returns the host's address in the first of the subnets in which it has one.
func (h Host) AddrIn(networks []string) (addr netip.Addr, found bool) {
	own, _ := netip.ParseAddr(h.Addr) // a name is in no subnet
	for _, network := range networks {
		subnet, _ := netip.ParsePrefix(network) // nothing is in one that is malformed
		for _, addr := range append([]netip.Addr{own}, h.Addresses...) {
			if subnet.Contains(addr) {
				return addr, true
			}
		}
	}
	return addr, false
}

// Label looks a key up in the host's location, then in its labels.
func (h Host) Label(key string) (value string, ok bool) {
	switch {
	case key == KeyRack && h.Rack != "":
		return h.Rack, true
	case key == KeyDatacenter && h.Datacenter != "":
		return h.Datacenter, true
	}
	value, ok = h.Labels[key]
	return value, ok
}

// Validate reports every field of the host's name, address and location that is malformed.
func (h Host) Validate() error {
	problems := []error{ValidateHostName(h.Name), validatePlace(KeyRack, h.Rack), validatePlace(KeyDatacenter, h.Datacenter)}
	if _, err := netip.ParseAddr(h.Addr); err != nil && h.Addr != h.Name && ValidateHostName(strings.TrimSuffix(h.Addr, ".")) != nil {
		problems = append(problems, fmt.Errorf("address %q is neither an IP address nor a DNS name; give a user or port with --user and --port", h.Addr))
	}
	_, badJump := parseJump(h.SSH.Jump)
	problems = append(problems, ValidateUser(h.SSH.User), badJump)
	if h.Supervisor != "" && h.Supervisor != Systemd && h.Supervisor != Process {
		problems = append(problems, fmt.Errorf("supervisor %q is neither systemd nor process", h.Supervisor))
	}
	if h.Supervisor == Systemd && !h.SSH.Root() {
		problems = append(problems, errors.New("supervisor systemd needs root or sudo"))
	}
	if h.SSH.Port < 1 || h.SSH.Port > 65535 {
		problems = append(problems, fmt.Errorf("port %d is not between 1 and 65535", h.SSH.Port))
	}
	return errors.Join(problems...)
}

// ValidateHostName accepts DNS names, and underscores in them.
func ValidateHostName(name string) error {
	if len(name) > maxHostName || !hostNamePattern.MatchString(name) {
		return fmt.Errorf("host name %q is malformed: use letters, digits, '-' and '_', with dots between parts of at most %d characters", name, maxWord)
	}
	return nil
}

// ValidateUser accepts a login name.
func ValidateUser(name string) error {
	if !userPattern.MatchString(name) {
		return fmt.Errorf("user %q is not a login name", name)
	}
	return nil
}

func validatePlace(kind, name string) error {
	if name != "" && !placePattern.MatchString(name) {
		return fmt.Errorf("%s %q is malformed: use at most %d letters, digits, spaces and _.:/-, starting and ending with a letter or digit", kind, name, maxWord)
	}
	return nil
}

// ValidateRack accepts a rack's name.
func ValidateRack(name string) error {
	if name == "" {
		return errors.New("a rack's name is empty")
	}
	return validatePlace(KeyRack, name)
}
