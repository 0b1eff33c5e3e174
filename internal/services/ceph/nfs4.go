package ceph

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// As much of an NFSv4.1 client as a health check needs. RFC 5531 has the RPC layer, and RFC 8881 the operations.

const (
	rpcCall, rpcReply = 0, 1
	rpcVersion        = 2
	authNone, authSys = 0, 1
	lastFragment      = 1 << 31
	// maxMessage bounds what the daemon can make orchd read.
	maxMessage = 64 << 10

	nfsRPCProgram, nfsVersion = 100003, 4
	procCompound              = 1
)

const (
	opClose           = 4
	opGetAttr         = 9
	opLookup          = 15
	opOpen            = 18
	opPutRootFH       = 24
	opExchangeID      = 42
	opCreateSession   = 43
	opDestroySession  = 44
	opSequence        = 53
	opDestroyClientID = 57
	opReclaimComplete = 58
)

// The statuses that a check tells apart.
const (
	nfsOK              = 0
	nfsNotPermitted    = 1
	nfsNoEntry         = 2
	nfsAccessDenied    = 13
	nfsInGrace         = 10013
	nfsBadMinorVersion = 10021
)

var (
	errNotNFS     = errors.New("its answer is not NFS")
	errNoSessions = errors.New("NFSv4.1 and 4.2 are turned off")
)

// xdr is encoded data. Each method appends to it.
type xdr []byte

func (x xdr) words(numbers ...int) xdr {
	for _, n := range numbers {
		x = binary.BigEndian.AppendUint32(x, uint32(n)) //nolint:gosec // each is a constant or a short length
	}
	return x
}

func (x xdr) fixed(data []byte) xdr { return append(x, data...) }

func (x xdr) text(s string) xdr {
	padding := make([]byte, -len(s)&3)
	return x.words(len(s)).fixed([]byte(s)).fixed(padding)
}

// word returns the number at an index, counted in words.
func (x xdr) word(index int) int { return int(binary.BigEndian.Uint32(x[4*index:])) }

// op starts an operation.
func op(code int) xdr { return xdr{}.words(code) }

// compoundReply is the answer to a list of operations, which ends at the first that fails.
type compoundReply struct {
	status int
	// ran counts the operations that were tried, the failed one included.
	ran     int
	results xdr
}

// nfsSession is a client with one session of one slot.
type nfsSession struct {
	conn                io.ReadWriter
	minorVersion        int
	calls, sequence     int
	clientID, sessionID []byte
}

// openSession registers a client that has nothing to reclaim. Each has a name of its own: under
// a name that the daemon remembers, it would count as a client that has reclaimed, and end a grace period early.
// It is no NFSv4.0 client, since one of those cannot sign off, and would force the whole of the next grace period.
func openSession(conn io.ReadWriter) (*nfsSession, error) {
	s := &nfsSession{conn: conn, minorVersion: 1}
	// A verifier, the name, no flags, no state protection and no implementation id.
	register := op(opExchangeID).words(0, 0).text("orchd health check "+rand.Text()).words(0, 0, 0)
	reply, err := s.compound(register)
	if err == nil && reply.status == nfsBadMinorVersion {
		s.minorVersion = 2
		reply, err = s.compound(register)
	}
	if err == nil && reply.status == nfsBadMinorVersion {
		return nil, errNoSessions
	}
	const clientIDSize, sequenceSize, sessionIDSize = 8, 4, 16
	client, err := firstResult(reply, err, clientIDSize+sequenceSize)
	if err != nil {
		return nil, err
	}
	s.clientID = client[:clientIDSize]

	// No padding, three limits on sizes, the most operations in a call, one slot and no RDMA.
	channel := xdr{}.words(0, maxMessage, maxMessage, maxMessage, 64, 1, 0)
	// After the two channels: a callback program, which is never used, and its security.
	reply, err = s.compound(op(opCreateSession).fixed(client).words(0).fixed(channel).fixed(channel).words(0, 1, authNone))
	if s.sessionID, err = firstResult(reply, err, sessionIDSize); err != nil {
		return nil, err
	}
	_, err = s.call(op(opReclaimComplete).words(0))
	return s, err
}

// firstResult returns the start of what the only operation of a call answered.
func firstResult(reply compoundReply, err error, size int) ([]byte, error) {
	const codeAndStatus = 8
	switch {
	case err != nil:
		return nil, err
	case reply.status != nfsOK:
		return nil, fmt.Errorf("it refuses a new client, with NFS error %d", reply.status)
	case len(reply.results) < codeAndStatus+size:
		return nil, errNotNFS
	}
	return reply.results[codeAndStatus : codeAndStatus+size], nil
}

// close signs off. If that fails, the daemon forgets the client when its lease ends.
func (s *nfsSession) close() {
	if _, err := s.compound(op(opDestroySession).fixed(s.sessionID)); err == nil {
		_, _ = s.compound(op(opDestroyClientID).fixed(s.clientID))
	}
}

// call runs operations in the session.
func (s *nfsSession) call(operations ...xdr) (compoundReply, error) {
	s.sequence++
	// Slot 0 is also the highest, and the reply need not be cached.
	sequence := op(opSequence).fixed(s.sessionID).words(s.sequence, 0, 0, 0)
	reply, err := s.compound(append([]xdr{sequence}, operations...)...)
	reply.ran--
	return reply, err
}

// compound makes one call, as root.
func (s *nfsSession) compound(operations ...xdr) (compoundReply, error) {
	const credentialSize = 20
	s.calls++
	call := xdr{}.words(
		s.calls, rpcCall, rpcVersion, nfsRPCProgram, nfsVersion, procCompound,
		authSys, credentialSize, 0, 0, 0, 0, 0, // stamp, machine name, uid, gid and groups
		authNone, 0,
		0, s.minorVersion, len(operations), // no tag
	).fixed(slices.Concat(operations...))
	if _, err := s.conn.Write(append(binary.BigEndian.AppendUint32(nil, lastFragment|uint32(len(call))), call...)); err != nil { //nolint:gosec // a call is short
		return compoundReply{}, fmt.Errorf("it closed the connection: %w", err)
	}
	record, err := readRecord(s.conn)
	if err != nil {
		return compoundReply{}, err
	}
	// Accepted, with no verifier, and carried out. The status, an empty tag and the count of results follow.
	accepted := xdr{}.words(s.calls, rpcReply, 0, authNone, 0, 0)
	const headerSize = 12
	if len(record) < len(accepted)+headerSize || !slices.Equal(record[:len(accepted)], accepted) {
		return compoundReply{}, errNotNFS
	}
	body := record[len(accepted):]
	return compoundReply{status: body.word(0), ran: body.word(2), results: body[headerSize:]}, nil
}

// readRecord takes a record of one fragment, which is how Ganesha sends anything this short.
func readRecord(conn io.Reader) (xdr, error) {
	mark := make(xdr, 4)
	if _, err := io.ReadFull(conn, mark); err != nil {
		return nil, fmt.Errorf("it closed the connection: %w", err)
	}
	size := binary.BigEndian.Uint32(mark) ^ lastFragment
	if size > maxMessage {
		return nil, errNotNFS
	}
	record := make(xdr, size)
	if _, err := io.ReadFull(conn, record); err != nil {
		return nil, fmt.Errorf("it closed the connection: %w", err)
	}
	return record, nil
}
