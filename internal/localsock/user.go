package localsock

import (
	"context"
	"net"
	"os/user"
	"strconv"
)

type userKey struct{}

// WithUser notes who is at the other end of a connection, if that is one to the local socket.
func WithUser(ctx context.Context, conn net.Conn) context.Context {
	local, isLocal := conn.(*net.UnixConn)
	if !isLocal {
		return ctx
	}
	uid, loginUID, err := peerOf(local)
	if err != nil {
		return ctx
	}
	name := nameOf(uid)
	if loginUID != uid {
		name = nameOf(loginUID) + ", as " + name
	}
	return context.WithValue(ctx, userKey{}, name)
}

// User returns such as "root", or after a sudo "ops, as root". It is empty if WithUser has noted none.
func User(ctx context.Context) string {
	name, _ := ctx.Value(userKey{}).(string)
	return name
}

// nameOf gives the number of a user who is not in /etc/passwd.
func nameOf(uid uint32) string {
	number := strconv.FormatUint(uint64(uid), 10)
	if found, err := user.LookupId(number); err == nil {
		return found.Username
	}
	return number
}
