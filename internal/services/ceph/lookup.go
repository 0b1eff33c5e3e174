package ceph

import (
	"encoding/binary"
	"strings"

	"github.com/orchd/orchd/internal/spec"
)

// The numbers of ONC RPC (RFC 5531) and NFSv4.0 (RFC 7530) that a lookup needs.
const (
	rpcCall, rpcReply = 0, 1
	rpcVersion        = 2
	authNone, authSys = 0, 1
	lastFragment      = 1 << 31

	nfsRPCProgram, nfsVersion = 100003, 4
	procCompound              = 1
	opLookup, opPutRootFH     = 15, 24
)

func xdrWords(numbers ...int) (xdr []byte) {
	for _, n := range numbers {
		xdr = binary.BigEndian.AppendUint32(xdr, uint32(n)) //nolint:gosec // each is a constant or a short length
	}
	return xdr
}

// lookUp walks from the root to a path, which takes no session and is allowed during a grace period.
func lookUp(path string) spec.Exchange {
	const xid, credentialSize = 1, 20
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	call := xdrWords(
		xid, rpcCall, rpcVersion, nfsRPCProgram, nfsVersion, procCompound,
		authSys, credentialSize, 0, 0, 0, 0, 0, // stamp, machine name, uid, gid and groups
		authNone, 0,
		0, 0, 1+len(names), opPutRootFH, // tag, minor version and operations
	)
	for _, name := range names {
		call = append(append(call, xdrWords(opLookup, len(name))...), name+"\x00\x00\x00"[:-len(name)&3]...)
	}
	return spec.Exchange{
		Request: string(xdrWords(lastFragment|len(call))) + string(call),
		// After the record's length: accepted, with no verifier, carried out, and NFS4_OK.
		Skip: 4, Answer: string(xdrWords(xid, rpcReply, 0, authNone, 0, 0, 0)),
		Failure: "it does not export " + path,
	}
}
