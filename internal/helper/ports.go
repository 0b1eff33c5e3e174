package helper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"sync"
)

// refuseTakenPorts fails if another program listens where the daemon is going to. One that runs on has its ports already.
func (b *batch) refuseTakenPorts(ctx context.Context, in *install, read func() ([]listener, error)) error {
	listeners, err := read()
	if err != nil {
		return err
	}
	addrs := sync.OnceValue(func() []netip.Addr { return resolve(ctx, in.Needs.Addr) })
	for _, l := range listeners {
		if !slices.Contains(in.Needs.Ports, int(l.Port())) || !l.Addr().IsUnspecified() && !slices.Contains(addrs(), l.Addr()) {
			continue
		}
		pid, err := mainPID(ctx, b.supervisor, in.name)
		if err != nil || pid != 0 && !in.Stop {
			return err
		}
		owner := portOwner{supervisor: b.supervisor, daemon: in.name, pid: pid}
		if other, foreign := owner.findOther(ctx, l); foreign {
			return fmt.Errorf("port %d is taken by %s", l.Port(), other)
		}
	}
	return nil
}

// portOwner tells whether a daemon's own processes hold a port. It remembers its last finding, since that takes a search.
type portOwner struct {
	supervisor supervisor
	daemon     string
	// pid is the main process, or 0.
	pid int

	// own is the descriptor with which one of them was found to hold the socket ownLink.
	own, ownLink string
	// searched is the last socket for which the whole host was searched, and holder who had it.
	searched string
	holder   processStat
}

// refuseOthers fails if it was another program that took a connection. It says nothing
// of an address on another machine, or of a port that a rule of the firewall leads elsewhere.
func (o *portOwner) refuseOthers(ctx context.Context, answered netip.AddrPort) error {
	if link, err := os.Readlink(o.own); err == nil && link == o.ownLink {
		return nil
	}
	if !isLocal(answered.Addr()) {
		return nil
	}
	listeners, err := readListeners()
	if err != nil {
		return err
	}
	var refusal error
	for _, l := range answering(listeners, answered) {
		other, foreign := o.findOther(ctx, l)
		if !foreign {
			return nil
		}
		refusal = fmt.Errorf("port %d is held by %s, and not by the daemon", l.Port(), other)
	}
	return refusal
}

// findOther describes who holds the socket, if that is proved not to be the daemon.
func (o *portOwner) findOther(ctx context.Context, l listener) (other string, foreign bool) {
	var pids []int
	if o.pid != 0 {
		pids = append(o.supervisor.pids(ctx, o.daemon), o.pid)
	}
	hidden := false
	for _, pid := range pids {
		descriptor, err := findDescriptor(pid, l.link)
		if descriptor != "" {
			o.own, o.ownLink = descriptor, l.link
			return "", false
		}
		// Without root's full rights, a process that has changed its user or has capabilities shows no descriptors.
		hidden = hidden || errors.Is(err, fs.ErrPermission)
	}
	if o.searched != l.link {
		o.searched, o.holder = l.link, findHolder(l.link)
	}
	if o.holder.pid == 0 {
		return "another program", !hidden && stillListens(l)
	}
	// A child that has left its parent is still in the daemon's session.
	isOwn := o.pid != 0 && o.holder.session == o.pid || slices.Contains(pids, o.holder.pid)
	return fmt.Sprintf("%s (pid %d)", o.holder.name, o.holder.pid), !isOwn
}

// stillListens tells a socket whose holder is hidden from one that has just been closed.
func stillListens(l listener) bool {
	listeners, _ := readListeners()
	return slices.Contains(listeners, l)
}

// findDescriptor returns its path below /proc, or "" if the process does not hold the socket.
func findDescriptor(pid int, link string) (string, error) {
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	numbers, err := listFolder(folder)
	for _, number := range numbers {
		target, err := os.Readlink(folder + number)
		if errors.Is(err, fs.ErrPermission) {
			return "", err
		}
		if target == link {
			return folder + number, nil
		}
	}
	return "", err
}

// findHolder returns the zero value if no process that the helper may look into holds the socket.
func findHolder(link string) processStat {
	for stat := range allProcesses() {
		if descriptor, _ := findDescriptor(stat.pid, link); descriptor != "" {
			return stat
		}
	}
	return processStat{}
}
