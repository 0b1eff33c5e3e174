//go:build !linux

package localsock

import (
	"errors"
	"net"
)

// peerOf is for the systems on which only orchctl runs.
func peerOf(*net.UnixConn) (uid, loginUID uint32, err error) { return 0, 0, errors.ErrUnsupported }
