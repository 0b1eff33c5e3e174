package localsock

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// peerOf returns the user of the process that has connected, and the one who logged in to start it. Without a login, the two are the same.
func peerOf(conn *net.UnixConn) (uid, loginUID uint32, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = cmp.Or(controlErr, err); err != nil {
		return 0, 0, err
	}
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/loginuid", peer.Pid)) // a kernel without auditing has none
	if login, err := strconv.ParseUint(string(text), 10, 32); err == nil && login != math.MaxUint32 {
		return peer.Uid, uint32(login), nil
	}
	return peer.Uid, peer.Uid, nil
}
