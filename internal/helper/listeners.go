package helper

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// listener is a TCP socket that listens.
type listener struct {
	netip.AddrPort
	// link is how /proc/PID/fd shows it.
	link string
}

func readListeners() (listeners []listener, err error) {
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		found, err := readListenerTable(table)
		if unlessMissing(err) != nil {
			return nil, err
		}
		listeners = append(listeners, found...)
	}
	return listeners, nil
}

// readListenerTable stops at the first connection. The kernel lists listeners first, and a busy host has millions of the others.
func readListenerTable(table string) (listeners []listener, err error) {
	const localColumn, stateColumn, inodeColumn, listening = 1, 3, 9, "0A"
	file, err := os.Open(table)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan() // the heading
	for lines.Scan() {
		columns := strings.Fields(lines.Text())
		if len(columns) <= inodeColumn || columns[stateColumn] != listening {
			break
		}
		listeners = append(listeners, listener{parseSocketAddress(columns[localColumn]), "socket:[" + columns[inodeColumn] + "]"})
	}
	return listeners, lines.Err()
}

// parseSocketAddress reads ADDRESS:PORT in hex, where the address is words of four bytes in the machine's order.
func parseSocketAddress(text string) netip.AddrPort {
	addrText, portText, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(addrText)
	for word := range slices.Chunk(raw[:len(raw)&^3], 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	addr, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}

// answering returns the listeners that get a connection to a local address: those on that very address, or else those on all.
func answering(listeners []listener, at netip.AddrPort) []listener {
	for _, addr := range []netip.Addr{at.Addr().Unmap().WithZone(""), netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		if addr.Is4() && !at.Addr().Unmap().Is4() {
			continue
		}
		var found []listener
		for _, l := range listeners {
			if l.AddrPort == netip.AddrPortFrom(addr, at.Port()) {
				found = append(found, l)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func isLocal(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	addrs, _ := net.InterfaceAddrs() // a host that does not say has only loopback
	return addr.IsLoopback() || slices.ContainsFunc(addrs, func(own net.Addr) bool {
		prefix, _ := netip.ParsePrefix(own.String())
		return prefix.Addr() == addr
	})
}
