package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const maxHops = 5

// Hop is one jump host. User and Port are empty where they were not given.
type Hop struct {
	User string
	Addr string
	Port int
	// HostKey is the pinned key, in the form of SSH.HostKey. Only Host.Hops fills it in.
	HostKey string
}

// parseJump reads [USER@]HOST[:PORT], or several with commas between them, the nearest first.
func parseJump(text string) (hops []Hop, err error) {
	if text == "" {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		hop, err := parseHop(strings.TrimSpace(part))
		if err != nil {
			return nil, fmt.Errorf("jump host %.300q is not [USER@]HOST[:PORT]: %w", part, err)
		}
		hops = append(hops, hop)
		if len(hops) > maxHops {
			return nil, fmt.Errorf("a chain has at most %d jump hosts", maxHops)
		}
	}
	return hops, nil
}

func parseHop(text string) (hop Hop, err error) {
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		hop.User, text = text[:at], text[at+1:]
		if err := ValidateUser(hop.User); err != nil {
			return hop, err
		}
	}
	hop.Addr = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	if addr, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return hop, errors.New("its port is not between 1 and 65535")
		}
		hop.Addr = addr
		hop.Port = int(number)
	}
	if addr, err := netip.ParseAddr(hop.Addr); err == nil && ValidateHostName(cmp.Or(addr.Zone(), "none")) == nil {
		return hop, nil
	}
	return hop, ValidateHostName(strings.TrimSuffix(hop.Addr, "."))
}

// Endpoint is the address to dial.
func (h Hop) Endpoint() string {
	return net.JoinHostPort(h.Addr, strconv.Itoa(cmp.Or(h.Port, DefaultPort)))
}

// String is the hop with its port, as parseJump reads it.
func (h Hop) String() string { return strings.TrimPrefix(h.User+"@"+h.Endpoint(), "@") }

// Hops lists the way to the host: its jump hosts, and then itself. A jump host with no user has the host's.
func (h Host) Hops() []Hop {
	hops, _ := parseJump(h.SSH.Jump) // Validate reports one that is malformed
	keys := h.SSH.JumpKeys
	for i := range hops {
		hops[i].User = cmp.Or(hops[i].User, h.SSH.User)
		hops[i].HostKey, keys, _ = strings.Cut(keys, "\n")
	}
	return append(hops, Hop{User: h.SSH.User, Addr: h.Addr, Port: h.SSH.Port, HostKey: h.SSH.HostKey})
}

// Pin stores the keys of the hops, which have to be those that Hops returns.
func (h *Host) Pin(hops []Hop) {
	var keys []string
	for _, hop := range hops {
		keys = append(keys, hop.HostKey)
	}
	h.SSH.JumpKeys = strings.Join(keys[:len(keys)-1], "\n")
	h.SSH.HostKey = keys[len(keys)-1]
}

// PathOf identifies the last of the hops. One address behind two bastions may be two machines.
func PathOf(hops []Hop) string {
	endpoints := make([]string, len(hops))
	for i, hop := range hops {
		endpoints[i] = strings.ToLower(hop.Endpoint())
	}
	return strings.Join(endpoints, ",")
}
