package supervisor

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/stall"
)

const (
	// startStall ends a start that makes no progress. Sending the helper may take as long as it needs.
	startStall = 25 * time.Second
	// maxLoginOutput bounds what a profile may print before the script speaks.
	maxLoginOutput = 1 << 20
	// maxSends is one for each folder that the script may try.
	maxSends = 4
	// spareFolder holds the helper where orchd's own folder cannot, on a host where orchd is root.
	spareFolder = "/usr/local/libexec/orchd-host"
)

var errStalled = fmt.Errorf("%w: the helper's start made no progress for %v", sshexec.ErrInterrupted, startStall)

// HelperPath is where a host with this folder looks for the build first.
func HelperPath(dir string, build builds.Build) string {
	return path.Join(dir, "helper", build.Hash, "orchd-host")
}

// starter talks scripts/start.sh through, until the shell has become the helper.
type starter struct {
	shell   sshexec.Shell
	helpers builds.Source
	marker  string
	// lines has nothing left over at the end, since the script says nothing after its last word.
	lines   *bufio.Reader
	stalled stall.Timer
	// printed is the last line that was not the script's, and spoke whether the script has said anything.
	printed string
	spoke   bool
	// sent counts the bytes of the helper.
	sent int64
}

// startHelper returns a shell whose input and output are the helper's.
func (h *Host) startHelper(ctx context.Context) (sshexec.Shell, error) {
	shell, err := h.cfg.Runner.OpenShell(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	keep := context.AfterFunc(ctx, shell.Close)
	stalled := stall.After(startStall, func() { cancel(errStalled) })
	defer stalled.Stop()
	s := &starter{
		shell: shell, helpers: h.cfg.Helpers, marker: "orchd-" + rand.Text(),
		lines:   bufio.NewReader(io.LimitReader(stalled.Watch(shell), maxLoginOutput)),
		stalled: stalled,
	}

	err = s.run(h.cfg.Host)
	if err != nil {
		err = s.explain(err)
	}
	if !keep() {
		return nil, cmp.Or(asInterruption(context.Cause(ctx)), err)
	}
	if err != nil {
		shell.Close()
		return nil, err
	}
	return shell, nil
}

func asInterruption(err error) error {
	if errors.Is(err, sshexec.ErrInterrupted) {
		return err
	}
	return fmt.Errorf("%w: %w", sshexec.ErrInterrupted, err)
}

// dirOf is orchd's folder, or for a host that has yet to be checked, where that is below the user's home.
func dirOf(host inventory.Host) string { return cmp.Or(host.Dir, inventory.UserDir) }

func (s *starter) run(host inventory.Host) error {
	args := []string{s.marker, dirOf(host)}
	if host.SSH.Root() {
		args = append(args, spareFolder)
	}
	// Without its last brace, a script that is cut short does nothing.
	if _, err := fmt.Fprintf(s.shell, "%s{ %s}\n", withoutComments(startScript), sshexec.Call("start_helper", args...)); err != nil {
		return err
	}
	var build builds.Build
	for {
		word, rest, err := s.next()
		switch {
		case err != nil:
		case word == "machine":
			build, err = s.offer(rest)
		case word == "send":
			err = s.send(build, rest)
		case word == "start":
			return nil
		default:
			err = errors.New(clip(rest))
		}
		if err != nil {
			return err
		}
	}
}

// next returns the first word of the script's next line, and the rest.
func (s *starter) next() (word, rest string, err error) {
	for {
		line, err := s.lines.ReadString('\n')
		if said, isScripts := strings.CutPrefix(line, s.marker+" "); isScripts && err == nil {
			s.spoke = true
			word, rest, _ = strings.Cut(strings.TrimSpace(said), " ")
			return word, rest, nil
		}
		s.printed = cmp.Or(strings.TrimSpace(line), s.printed)
		if err != nil {
			return "", "", err
		}
	}
}

// offer names the build for a system, which is as uname -sm prints it.
func (s *starter) offer(system string) (builds.Build, error) {
	kernel, machine, _ := strings.Cut(clip(system), " ")
	if kernel != "Linux" {
		return builds.Build{}, fmt.Errorf("it runs %s, and orchd manages only Linux", kernel)
	}
	build, err := s.helpers(builds.ArchOf(machine))
	if err == nil {
		_, err = fmt.Fprintln(s.shell, build.Hash, build.Size)
	}
	return build, err
}

// send writes the piece that the script asks for, as OFFSET SIZE.
func (s *starter) send(build builds.Build, piece string) error {
	var offset, size int64
	_, err := fmt.Sscan(piece, &offset, &size)
	if err != nil || offset < 0 || size <= 0 || size > build.Size-offset || s.sent+size > maxSends*build.Size {
		return fmt.Errorf("it asks for a piece of the helper that it cannot have: %q", clip(piece))
	}
	s.sent += size
	_, err = io.Copy(s.shell, s.stalled.Watch(io.NewSectionReader(build.Open(), offset, size)))
	return err
}

// explain finds out why a shell has ended early.
func (s *starter) explain(err error) error {
	if !errors.Is(err, io.EOF) {
		return err
	}
	if lost := s.shell.Lost(); lost != nil {
		return lost
	}
	s.shell.Close()
	if !s.spoke {
		return s.shell.NotStarted(s.printed)
	}
	return fmt.Errorf("the helper does not start: %s", cmp.Or(sshexec.LastLine(s.shell.Stderr()), "its shell has ended"))
}
