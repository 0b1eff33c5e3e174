//go:build linux

// Package tap holds a change inside the helper. The chaos rig patches calls to it into a build of its own.
//
// The harness arms it by writing NAME PLACE KIND to /run/chaos/armed. It then catches the next batch that has a change of
// that kind for a daemon whose name matches NAME, and holds it at PLACE until /run/chaos/release exists. /run/chaos/held has the
// server's address, and the pids of the connection's sshd and of the helper. /run/chaos/ended has the reply.
package tap

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// The places at which a batch can be held.
const (
	// Unrun is before the lock and the fence.
	Unrun = "unrun"
	// BeforeInstall is after the removals, which would make room on a full disk.
	BeforeInstall = "before-install"
	// BeforeStart is once the files are in place.
	BeforeStart = "before-start"
	// BeforeDelete is once the daemons are stopped, with their files still there.
	BeforeDelete = "before-delete"
)

// The kinds of change.
const (
	Start  = "start"
	Remove = "remove"
)

const folder = "/run/chaos/"

// holdAt is the place for the batch that has been caught.
var holdAt atomic.Pointer[string]

// Catch sees each request first. The function that it returns sees the reply.
func Catch(r wire.Request) (ended func(*wire.Reply, *error)) {
	armed, _ := os.ReadFile(folder + "armed")
	words := strings.Fields(string(armed))
	// Of two batches that match, only one can rename the file.
	if r.Batch == nil || len(words) != 3 || !matches(*r.Batch, words[0], words[2]) || os.Rename(folder+"armed", folder+"sprung") != nil {
		return func(*wire.Reply, *error) {}
	}
	holdAt.Store(&words[1])
	Hold(Unrun)
	return func(reply *wire.Reply, err *error) {
		text, _ := json.Marshal(reply)
		if *err != nil {
			text = []byte((*err).Error())
		}
		publish("ended", string(text))
	}
}

func matches(batch wire.Batch, pattern, kind string) bool {
	name := regexp.MustCompile(pattern)
	if kind == Remove {
		return slices.ContainsFunc(batch.Remove, func(r wire.Removal) bool { return name.MatchString(r.Daemon) })
	}
	return slices.ContainsFunc(batch.Install, func(in wire.Install) bool { return in.Start && name.MatchString(in.Daemon) })
}

// Hold waits for the harness, if a batch has been caught for this place.
func Hold(place string) {
	if at := holdAt.Load(); at == nil || *at != place {
		return
	}
	holdAt.Store(nil)
	server, _, _ := strings.Cut(os.Getenv("SSH_CONNECTION"), " ")
	publish("held", fmt.Sprintln(server, os.Getppid(), os.Getpid()))
	for {
		if _, err := os.Stat(folder + "release"); err == nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// publish ignores a failure, since the harness may have cleared the folder for the next round.
func publish(name, text string) {
	if os.WriteFile(folder+name+".new", []byte(text), 0o600) == nil { //nolint:gosec // the folder is the test's own
		_ = os.Rename(folder+name+".new", folder+name)
	}
}
