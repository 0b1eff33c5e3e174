package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
)

const (
	unitsFolder = "/etc/systemd/system"
	// "systemctl enable" and "disable" each cost a daemon-reload, so the link that they would make here is made by hand.
	wantsFolder = unitsFolder + "/multi-user.target.wants"
	unitPrefix  = "orchd-"
	// systemdRuns is there only on a host that has booted with systemd.
	systemdRuns = "/run/systemd/system"
	// unitMark starts every unit that orchd has written.
	unitMark = "# Written by orchd"
)

// The files in run/ of a daemon under systemd. Its pace script writes them.
const (
	// runPace has the uptime of its last start, and the pause before that, in seconds.
	runPace = "pace"
	// runPaceEnded has the time of its last start as its own.
	runPaceEnded = "pace-ended"
)

func unitName(daemon string) string { return unitPrefix + daemon + ".service" }
func unitFile(daemon string) string { return path.Join(unitsFolder, unitName(daemon)) }
func unitLink(daemon string) string { return path.Join(wantsFolder, unitName(daemon)) }

// systemd is the supervisor that runs daemons as units.
type systemd struct {
	layout
	bus     *bus
	watcher *watcher
}

func newSystemd(l layout, w *watcher) *systemd {
	return &systemd{layout: l, bus: newBus(w.poke), watcher: w}
}

func (s *systemd) survey(ctx context.Context) error {
	if _, err := s.bus.loadedUnits(ctx); err != nil {
		return errors.New("systemd is not running; enrol it with --supervisor process")
	}
	_, err := writableFolder(unitsFolder)
	return err
}

// writeUnit leaves a unit that has the text already, as most revisions do.
func writeUnit(daemon, text string) error {
	if info, err := os.Lstat(unitFile(daemon)); err == nil && info.Mode() == 0o644 {
		if written, _ := os.ReadFile(unitFile(daemon)); string(written) == text {
			return nil
		}
	}
	root, err := os.OpenRoot(unitsFolder)
	if err != nil {
		return err
	}
	units := staging{root: root}
	defer units.close()
	if err := units.stage(unitName(daemon), strings.NewReader(text), 0o644, nil); err != nil {
		return err
	}
	return units.publish()
}

func (*systemd) knows(name string) bool { return strings.HasPrefix(readText(unitFile(name)), unitMark) }

func (s *systemd) refuseForeign(name string) error {
	if exists(unitFile(name)) && !s.knows(name) {
		return fmt.Errorf("%s exists, and orchd did not write it", unitFile(name))
	}
	return nil
}

func (s *systemd) isEnabled(name string) bool {
	s.watcher.watchFile(wantsFolder)
	written, err := os.Stat(unitFile(name))
	return err == nil && written.Mode().IsRegular() && exists(unitLink(name))
}

// enable also ends the daemon's back-off.
func (s *systemd) enable(name string) error {
	if err := unlessMissing(os.Remove(s.runFile(name, runPace))); err != nil {
		return err
	}
	if target, _ := os.Readlink(unitLink(name)); target == unitFile(name) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(wantsFolder, 0o755), s.disable(name)); err != nil { //nolint:gosec // as systemd makes it
		return err
	}
	return os.Symlink(unitFile(name), unitLink(name))
}

func (*systemd) disable(name string) error { return unlessMissing(os.Remove(unitLink(name))) }

func (s *systemd) forget(name string) error {
	return errors.Join(s.disable(name), writeSysctls(name, nil), unlessMissing(os.Remove(unitFile(name))), unlessMissing(os.Remove(unitFile(name)+stagedSuffix)))
}

func (*systemd) syncChanges() error {
	return errors.Join(syncFolder(unitsFolder), unlessMissing(syncFolder(wantsFolder)))
}
