// Package ceph has the drivers for a Ceph cluster and its daemons. They reach the cluster by running the ceph
// command on a host labelled _admin, or in a cluster that orchd looks after, on a monitor's host.
//
// Cluster stands for the whole. Its records have the fsid, the keys and the OSDs, and the files named tend_*.go have the work that
// it does as a services.Tender. Monitors, managers and gateways are placed by the scheduler, and OSDs by their disks.
package ceph

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	adminLabel = "_admin"
	// A batch gets batchTimeout, and commandTimeout for each of its commands.
	batchTimeout   = 12 * time.Second
	commandTimeout = 2 * time.Second
	// sshAllowance is the time on top for SSH and the host's lock.
	sshAllowance = 15 * time.Second
	// Each of Ceph's other commands gets toolSeconds, and a script of them toolTimeout.
	toolSeconds = "30"
	toolTimeout = 3 * time.Minute
	// timedOut is the exit status of timeout(1), and notInstalled the shell's.
	timedOut     = 124
	notInstalled = 127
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

// unavailable is an error that reads as its cause and matches spec.ErrUnavailable.
type unavailable struct{ error }

func (unavailable) Is(target error) bool { return target == spec.ErrUnavailable }

// runCeph runs the commands in one batch, and returns their JSON.
func runCeph(ctx context.Context, fleet services.Fleet, run runner, commands ...command) (string, error) {
	return runCephAfter(ctx, fleet, run, "", commands)
}

// runCephAfter is runCeph with calls of the script's own before the batch, which saves a round trip.
func runCephAfter(ctx context.Context, fleet services.Fleet, run runner, calls string, commands []command) (string, error) {
	limit := batchTimeout + commandTimeout*time.Duration(len(commands))
	args := []string{strconv.Itoa(int(limit.Seconds()))}
	for _, c := range commands {
		args = append(args, shellescape.QuoteCommand(c))
	}
	// A batch exits 0 whatever its commands do, so any other status is the host's failure.
	reply, err := onAdmin(ctx, fleet, run, calls+sshexec.Call("ceph_batch", args...), limit, func(int) bool { return false })
	if err != nil {
		return "", err
	}
	return reply.Stdout, findRefusal(reply.Stderr)
}

// askCeph decodes the first commands' answers, one into each pointer.
func askCeph(ctx context.Context, fleet services.Fleet, commands []command, answers ...any) error {
	out, err := runCeph(ctx, fleet, fleet.Read, commands...)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(out))
	for i, answer := range answers {
		if err := decoder.Decode(answer); err != nil {
			return fmt.Errorf("cannot read the output of ceph %s: %w", strings.Join(commands[i], " "), err)
		}
	}
	return nil
}

// runTool runs calls of Ceph's other commands, and returns what they print.
func runTool(ctx context.Context, fleet services.Fleet, run runner, calls string) (string, error) {
	reply, err := onAdmin(ctx, fleet, run, calls, toolTimeout, func(status int) bool { return status != notInstalled })
	if err == nil && reply.Status != 0 {
		err = &refusal{code: fmt.Sprint("status ", reply.Status), message: sshexec.LastLine(reply.Stderr)}
	}
	return reply.Stdout, err
}

// onAdmin runs calls on the first admin host that reaches Ceph. answered says whether a status other than 0 is Ceph's own.
func onAdmin(ctx context.Context, fleet services.Fleet, run runner, calls string, limit time.Duration, answered func(status int) bool) (sshexec.Reply, error) {
	admins, login, err := adminHosts(fleet)
	if err != nil {
		return sshexec.Reply{}, err
	}
	var causes []string
	for _, host := range admins {
		reply, err := run(ctx, host, sshexec.Script{Functions: adminScript + nfsScript, Body: login + calls, Timeout: limit + sshAllowance})
		last := sshexec.LastLine(reply.Stderr)
		switch {
		case err != nil:
			causes = append(causes, host+": "+err.Error())
		case reply.Status == timedOut || reply.Status != 0 && (strings.Contains(last, "timed out") || strings.Contains(last, "TimedOut")):
			causes = append(causes, host+": Ceph did not answer; its monitors may have no quorum")
		case reply.Status != 0 && !answered(reply.Status):
			causes = append(causes, host+": "+cmp.Or(last, "the ceph command failed"))
		default:
			return reply, nil
		}
	}
	who := "no _admin host"
	if login != "" {
		who = "no host"
	}
	return sshexec.Reply{}, unavailable{fmt.Errorf("%s can reach Ceph: %s", who, strings.Join(causes, "; "))}
}

// adminHosts lists those on which to run Ceph's commands, the likeliest first. In a cluster that orchd looks after,
// login is a call that gives those commands the config and key from its record. So they need no file on the host,
// and can reach no other cluster.
func adminHosts(fleet services.Fleet) (hosts []string, login string, err error) {
	labelled := fleet.Labelled(adminLabel)
	cluster, tended, err := tendedCluster(fleet)
	switch {
	case err != nil:
		return nil, "", err
	case !tended && len(labelled) == 0:
		return nil, "", unavailable{errNoAdmin}
	case !tended:
		return labelled, "", nil
	case len(cluster.Monitors) == 0:
		return nil, "", unavailable{errors.New("the cluster has no monitor yet")}
	case cluster.Adoption == nil && len(fleet.Daemons(TypeMon)) == 0:
		return nil, "", unavailable{errors.New("the cluster is stopped, since it has no monitors")}
	}
	var inService, others []string
	for _, name := range slices.Concat(cluster.monitorHosts(), labelled) {
		host, enrolled := fleet.Host(name)
		switch {
		case !enrolled || slices.Contains(inService, name) || slices.Contains(others, name):
		case host.Online && host.Status != inventory.Maintenance:
			inService = append(inService, name)
		default:
			others = append(others, name)
		}
	}
	return append(inService, others...), cluster.loginAs(adminEntity, cluster.AdminKey), nil
}

// tryAgain is the exit status of a script that has found something not to be ready, which may pass by itself.
const tryAgain = 75

// onHost runs calls of the functions on one host, and returns what they print. An error that may pass matches spec.ErrUnavailable.
func onHost(ctx context.Context, run runner, host, functions, calls string, limit time.Duration) (string, error) {
	reply, err := run(ctx, host, sshexec.Script{Functions: adminScript + functions, Body: calls, Timeout: limit})
	if err != nil {
		return "", unavailable{fmt.Errorf("%s: %w", host, err)}
	}
	if reply.Status == 0 {
		return reply.Stdout, nil
	}
	err = fmt.Errorf("%s: %s", host, cmp.Or(sshexec.LastLine(reply.Stderr), fmt.Sprint("a command exited with status ", reply.Status)))
	if reply.Status == tryAgain {
		err = unavailable{err}
	}
	return "", err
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
