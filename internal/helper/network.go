package helper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	hostsFile  = "/etc/hosts"
	lookUpWait = 3 * time.Second
)

// dial connects to HOST:PORT as a program on the host would.
func dial(ctx context.Context, address string) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if lookUp, failed := errors.AsType[*net.DNSError](err); failed {
		_, port, _ := net.SplitHostPort(address) // it has been split once already
		if addrs := askNameService(ctx, lookUp.Name); len(addrs) > 0 {
			conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(addrs[0].String(), port))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", address, withoutAddresses(err))
	}
	return conn, nil
}

// withoutAddresses drops the local port, which would make each failure differ from the last.
func withoutAddresses(err error) error {
	if errno, has := errors.AsType[syscall.Errno](err); has {
		return errno
	}
	if lookUp, has := errors.AsType[*net.DNSError](err); has {
		return fmt.Errorf("%s is not found", lookUp.Name)
	}
	return err
}

// resolve returns no address for a name that is not found.
func resolve(ctx context.Context, name string) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, lookUpWait)
	defer cancel()
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	if err != nil {
		return askNameService(ctx, name)
	}
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
	}
	return addrs
}

// askNameService finds the names that only the C library's modules know, such as those of mDNS. A static program cannot load those.
func askNameService(ctx context.Context, name string) (addrs []netip.Addr) {
	text, _ := output(ctx, lookUpWait, "getent", "ahosts", name) // it fails for an unknown name
	for word := range strings.FieldsSeq(string(text)) {
		if addr, err := netip.ParseAddr(word); err == nil {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// ownAddr is empty unless the host takes the name by which the servers know it for loopback, as a Debian install does.
// It is then the address at which the session arrived, or if that is loopback too, the host's first.
func (h *host) ownAddr() string {
	name := h.hello.Addr
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" || name == "" {
		return ""
	}
	h.watcher.watchFile(hostsFile)
	if !mapsToLoopback(readText(hostsFile), name) {
		return ""
	}
	if addr := loginAddr(); addr.IsGlobalUnicast() {
		return addr.String()
	}
	if addrs := ownAddresses(); len(addrs) > 0 {
		return addrs[0].String()
	}
	return ""
}

func mapsToLoopback(hosts, name string) bool {
	isName := func(listed string) bool { return strings.EqualFold(listed, strings.TrimSuffix(name, ".")) }
	for line := range strings.Lines(hosts) {
		entry, _, _ := strings.Cut(line, "#")
		if fields := strings.Fields(entry); len(fields) > 1 && slices.ContainsFunc(fields[1:], isName) {
			if addr, _ := netip.ParseAddr(fields[0]); addr.IsLoopback() {
				return true
			}
		}
	}
	return false
}

// loginAddr reads SSH_CONNECTION. sudo drops that, so it is also looked for in the processes above.
var loginAddr = sync.OnceValue(func() (addr netip.Addr) {
	for pid := os.Getpid(); pid > 1; {
		environment := readText(fmt.Sprintf("/proc/%d/environ", pid))
		for variable := range strings.SplitSeq(environment, "\x00") {
			if value, found := strings.CutPrefix(variable, "SSH_CONNECTION="); found && len(strings.Fields(value)) == 4 {
				addr, _ = netip.ParseAddr(strings.Fields(value)[2])
				return addr.Unmap()
			}
		}
		stat, _ := readStat(pid) // one that has ended has no parent
		pid = stat.parent
	}
	return addr
})

// ownAddresses leaves out loopback and link-local ones, and those of interfaces that are down.
func ownAddresses() (own []netip.Addr) {
	interfaces, _ := net.Interfaces() // a host that does not say has none on record
	for _, each := range interfaces {
		if each.Flags&net.FlagUp == 0 {
			continue
		}
		addrs, _ := each.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
				own = append(own, prefix.Addr())
			}
		}
	}
	slices.SortStableFunc(own, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return own
}
