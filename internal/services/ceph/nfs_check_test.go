package ceph

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

// fakeGanesha answers the calls of a check for an export at /fs.
type fakeGanesha struct {
	bytes.Buffer
	// lookup and open are the statuses of those operations, and links is the count of the root's.
	lookup, open, links int
	onlyVersion40       bool
	signedOff           bool
}

func (g *fakeGanesha) Write(record []byte) (int, error) {
	const xidAt, countAt, firstOpAt = 1, 18, 19
	call := xdr(record)
	status, ran, results := nfsOK, call.word(countAt), make(xdr, 32)
	switch {
	case g.onlyVersion40:
		status = nfsBadMinorVersion
	case call.word(firstOpAt) == opDestroyClientID:
		g.signedOff = true
	case g.lookup != nfsOK && bytes.Contains(call, op(opLookup).text("fs")):
		status, ran = g.lookup, 3
	case bytes.Contains(call, []byte(absentFile)):
		status, ran = g.open, ran-1
	}
	reply := xdr{}.words(call.word(xidAt), rpcReply, 0, authNone, 0, 0, status, 0, ran).fixed(results).words(g.links)
	mark := xdr{}.words(len(reply))
	mark[0] |= 0x80
	g.Buffer.Write(mark.fixed(reply))
	return len(record), nil
}

func TestAnNFSDaemonIsReadyIfItWouldOpenAFile(t *testing.T) {
	const ioError = 5
	open, limited := Export{FS: "fs"}, Export{FS: "fs", Clients: []string{"192.0.2.0/24"}}
	for name, c := range map[string]struct {
		export        Export
		daemon        fakeGanesha
		note, failure string
	}{
		"healthy":              {export: open, daemon: fakeGanesha{open: nfsNoEntry}},
		"closed to nobody":     {export: open, daemon: fakeGanesha{open: nfsAccessDenied}},
		"cut off from CephFS":  {export: limited, daemon: fakeGanesha{open: ioError}, failure: "an open in /fs fails with NFS error 5"},
		"export missing":       {export: open, daemon: fakeGanesha{lookup: nfsNoEntry, links: 3}, failure: "it does not export /fs"},
		"export hidden":        {export: limited, daemon: fakeGanesha{lookup: nfsNoEntry, links: 3}},
		"hidden and missing":   {export: limited, daemon: fakeGanesha{lookup: nfsNoEntry, links: 2}, failure: "it does not export /fs"},
		"in grace":             {export: open, daemon: fakeGanesha{open: nfsInGrace}, note: "in a grace period"},
		"hidden, and in grace": {export: limited, daemon: fakeGanesha{lookup: nfsNoEntry, links: 3, open: nfsInGrace}, note: "in a grace period"},
		"no fs, and in grace":  {daemon: fakeGanesha{open: nfsInGrace}, note: "in a grace period"},
		"no sessions":          {export: open, daemon: fakeGanesha{onlyVersion40: true}, note: "it is not asked to open a file"},
	} {
		t.Run(name, func(t *testing.T) {
			note, err := nfsCheck{export: c.export, graces: &graceTimer{}}.Run(&c.daemon)
			if c.failure == "" {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, c.failure)
			}
			start, _, _ := strings.Cut(note, ",")
			assert.Equal(t, c.note, start)
			assert.Equal(t, !c.daemon.onlyVersion40, c.daemon.signedOff)
		})
	}
}

func TestAnotherProgramOnThePortIsNotTakenForNFS(t *testing.T) {
	for _, answer := range []string{"", "HTTP/1.1 400 Bad Request\r\n", "\x80\x00\x00\x04abcd", "\xff\xff\xff\xff"} {
		conn := struct {
			io.Reader
			io.Writer
		}{strings.NewReader(answer), io.Discard}
		_, err := nfsCheck{}.Run(conn)
		assert.Error(t, err, "%q", answer)
	}
}

func TestOnlyAGracePeriodThatDoesNotEndFailsTheCheck(t *testing.T) {
	daemon := spec.Daemon{ID: 1, Service: "nfs.home"}
	// watched returns a timer that has seen the daemon in grace between two times in the past.
	watched := func(from, until time.Duration) *graceTimer {
		timer := &graceTimer{}
		for ago := from; ago >= until; ago -= 10 * time.Second {
			timer.observe(daemon, time.Now().Add(-ago))
		}
		return timer
	}
	check := func(timer *graceTimer, status int) error {
		_, err := nfsCheck{daemon: daemon, graces: timer}.Run(&fakeGanesha{open: status})
		return err
	}
	assert.NoError(t, check(watched(4*time.Minute, 0), nfsInGrace))
	assert.NoError(t, check(watched(9*time.Minute, 2*time.Minute), nfsInGrace), "it may be another period")

	stuck := watched(6*time.Minute, 0)
	require.ErrorContains(t, check(stuck, nfsInGrace), "in a grace period for over 5 minutes")
	assert.NoError(t, check(stuck, nfsNoEntry))
	assert.NoError(t, check(stuck, nfsInGrace), "a new period")

	rollingOut := watched(6*time.Minute, 0)
	rollingOut.restart("nfs.other")
	require.Error(t, check(rollingOut, nfsInGrace))
	rollingOut.restart("nfs.home")
	assert.NoError(t, check(rollingOut, nfsInGrace))
}
