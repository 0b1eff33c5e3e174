package ceph

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const (
	// nfsCheckTimeout allows for the daemon's writes to RADOS and its question to the MDS.
	nfsCheckTimeout = 5 * time.Second
	// absentFile is the name that a check asks for. Nothing creates it.
	absentFile = ".orchd-health-check"
)

// check is a daemon's. Ganesha listens even if its export did not load, or if it opens nothing for anyone.
func (n *NFS) check(svc spec.Service, t services.Target) spec.Check {
	port, _, reach := listenOn(svc, t)
	return spec.Check{
		TCP: net.JoinHostPort(reach, strconv.Itoa(port)), Timeout: spec.Duration(nfsCheckTimeout),
		Exchange: nfsCheck{daemon: t.Daemon, export: nfsConfig(svc).Export, graces: &n.graces},
	}
}

// nfsCheck asks a daemon to open a file, as a client would.
type nfsCheck struct {
	daemon spec.Daemon
	export Export
	graces *graceTimer
}

// Run implements spec.Exchange. A grace period follows every restart of a peer, so it fails the check only if it does not end.
func (c nfsCheck) Run(conn io.ReadWriter) (note string, err error) {
	session, err := openSession(conn)
	if errors.Is(err, errNoSessions) {
		return "it is not asked to open a file, since " + err.Error(), nil
	}
	if err != nil {
		return "", err
	}
	defer session.close()
	status, err := c.open(session)
	if err != nil {
		return "", err
	}
	if status != nfsInGrace {
		c.graces.forget(c.daemon)
		return "", nil
	}
	if c.graces.observe(c.daemon, time.Now()) > longestGrace {
		return "", fmt.Errorf("it has been in a grace period for over %.0f minutes, so clients cannot open files; "+
			"ganesha-rados-grace dump marks with N the nodes that it waits for", longestGrace.Minutes())
	}
	return "in a grace period, so clients wait to open files", nil
}

// open returns the status of an open in the export. Where that is hidden from the check, it opens in the
// root of the pseudo file system, which any client may read, and which is under the same grace period.
func (c nfsCheck) open(session *nfsSession) (status int, err error) {
	if c.export.FS != "" {
		path := pseudoPath(c.export)
		status, reached, err := openIn(session, path)
		switch {
		case err != nil:
			return 0, err
		case reached && !slices.Contains([]int{nfsOK, nfsNoEntry, nfsNotPermitted, nfsAccessDenied, nfsInGrace}, status):
			return 0, fmt.Errorf("an open in %s fails with NFS error %d", path, status)
		case reached:
			return status, nil
		case c.export.openToAll() || exportsNothing(session):
			return 0, errors.New("it does not export " + path)
		}
	}
	status, _, err = openIn(session, "/")
	return status, err
}

// openIn walks to a folder, and reports whether it got there. The status is then that of opening absentFile in it.
func openIn(session *nfsSession, folder string) (status int, reached bool, err error) {
	walk := []xdr{op(opPutRootFH)}
	for name := range strings.FieldsFuncSeq(folder, func(r rune) bool { return r == '/' }) {
		walk = append(walk, op(opLookup).text(name))
	}
	const forReading, denyNothing, noCreate, byName = 1, 0, 0, 0
	open := op(opOpen).words(0, forReading, denyNothing).fixed(session.clientID).text("check").words(noCreate, byName).text(absentFile)
	// In case someone has made the file. The state id 1, 0, 0, 0 stands for that of the open.
	closeAgain := op(opClose).words(0, 1, 0, 0, 0)
	reply, err := session.call(append(walk, open, closeAgain)...)
	return reply.status, reply.ran > len(walk), err
}

// exportsNothing tells an export that did not load from one that is only hidden from this client.
// The root of the pseudo file system has two links, and one more for each folder in it, hidden or not.
func exportsNothing(session *nfsSession) bool {
	const numLinks = 1 << (35 - 32) // attribute 35, in the second word of a bitmap
	reply, err := session.call(op(opPutRootFH), op(opGetAttr).words(2, 0, numLinks))
	words := len(reply.results) / 4
	return err == nil && reply.status == nfsOK && words > 0 && reply.results.word(words-1) == 2
}
