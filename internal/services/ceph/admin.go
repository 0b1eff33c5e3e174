// Package ceph has the drivers for Ceph's daemons. They reach the cluster by
// running the ceph command on a host labelled _admin.
package ceph

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	adminLabel = "_admin"
	// A batch gets batchTimeout, and commandTimeout for each of its commands.
	batchTimeout   = 12 * time.Second
	commandTimeout = 2 * time.Second
	// sshAllowance is the time on top for SSH and the host's lock.
	sshAllowance = 15 * time.Second
	// timedOut is the exit status of timeout(1).
	timedOut = 124
)

//go:embed admin.sh
var adminScript string

var errNoAdmin = errors.New("no host is labelled _admin: orchd runs the ceph command there, " +
	"so pick a host with ceph.conf and the admin keyring and run orchctl host label HOST _admin")

// command is the arguments of one ceph command.
type command []string

// runner is services.Fleet's Read or Change.
type runner func(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)

// refusal is Ceph's own answer to a command that it did not carry out.
type refusal struct{ code, message string }

func (r *refusal) Error() string { return r.message + " (" + r.code + ")" }

// unavailable is an error that reads as its cause and matches services.ErrUnavailable.
type unavailable struct{ error }

func (unavailable) Is(target error) bool { return target == services.ErrUnavailable }

// runCeph runs the commands on the first admin host that reaches Ceph, and returns their JSON.
func runCeph(ctx context.Context, fleet services.Fleet, run runner, commands ...command) (string, error) {
	admins := fleet.Labelled(adminLabel)
	if len(admins) == 0 {
		return "", unavailable{errNoAdmin}
	}
	limit := batchTimeout + commandTimeout*time.Duration(len(commands))
	args := []string{strconv.Itoa(int(limit.Seconds()))}
	for _, c := range commands {
		args = append(args, shellescape.QuoteCommand(c))
	}
	script := sshexec.Script{Functions: adminScript, Body: sshexec.Call("ceph_batch", args...), Timeout: limit + sshAllowance}

	var causes []string
	for _, host := range admins {
		reply, err := run(ctx, host, script)
		switch {
		case err != nil:
			causes = append(causes, host+": "+err.Error())
		case reply.Status == timedOut:
			causes = append(causes, host+": the monitors did not answer")
		case reply.Status != 0:
			causes = append(causes, host+": "+cmp.Or(sshexec.LastLine(reply.Stderr), "the ceph command failed"))
		default:
			return reply.Stdout, findRefusal(reply.Stderr)
		}
	}
	return "", unavailable{fmt.Errorf("no _admin host can reach Ceph: %s", strings.Join(causes, "; "))}
}

// findRefusal returns the first "Error ECODE: message" line.
func findRefusal(stderr string) error {
	for line := range strings.Lines(stderr) {
		if rest, ok := strings.CutPrefix(line, "Error "); ok {
			code, message, _ := strings.Cut(sshexec.LastLine(rest), ":")
			return &refusal{code: code, message: strings.TrimSpace(message)}
		}
	}
	return nil
}
