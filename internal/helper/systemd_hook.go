package helper

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// A confined daemon's hook runs as a unit of its own, with the daemon's sandbox. The daemon may have changed what the hook runs, or may not be running.

const (
	// runtimeUnitsFolder is emptied at a boot.
	runtimeUnitsFolder = systemdRuns
	// hookInfix follows the daemon's name in that of a hook's unit. No daemon's name has a colon.
	hookInfix = ":hook-"
)

// runConfinedHook returns the hook's status.
func (s *systemd) runConfinedHook(ctx context.Context, hook wire.Hook, site hookSite, printed streams) (status int, err error) {
	input := s.runFile(site.name, "hook-input")
	defer os.Remove(input)
	text, err := s.prepareHook(hook, site, input, printed)
	if err != nil {
		return 0, err
	}
	// A name that systemd has never loaded needs no reload.
	j := &job{name: site.name + hookInfix + rand.Text()[:8]}
	defer s.endHooks(ctx, site.name)
	if err := os.WriteFile(path.Join(runtimeUnitsFolder, unitName(j.name)), []byte(text), 0o644); err != nil { //nolint:gosec // it holds no secret
		return 0, err
	}
	if err := s.bus.callManager(ctx, "StartUnit", unitName(j.name), "replace").Err; err != nil {
		return 0, err
	}
	units, err := s.awaitJobs(ctx, []*job{j}, hook.Limit)
	if err != nil {
		return 0, err
	}
	return s.hookStatus(ctx, units[unitName(j.name)])
}

// prepareHook writes the hook's input, which may hold secrets, and returns its unit.
func (s *systemd) prepareHook(hook wire.Hook, site hookSite, input string, printed streams) (string, error) {
	found, err := readRights(site.folder)
	sandbox, sandboxErr := os.ReadFile(path.Join(site.folder, sandboxFile))
	if err := cmp.Or(err, sandboxErr); err != nil {
		return "", fmt.Errorf("its files are incomplete: %w", err)
	}
	start, content := shell+" -s", asOneCommand(hook.Text)
	if found.InImage {
		start = s.inRoots(hook.Daemon, wire.Launcher) + " " + hookFlag
		content, _ = json.Marshal(hook.Launch) // every field has a form in JSON
	}
	stderr := "file:" + printed.stderr.Name()
	if printed.stderr == printed.stdout {
		stderr = "inherit"
	}
	return fmt.Sprintf(`%s
[Unit]
Description=A hook of %s
[Service]
Type=oneshot
RemainAfterExit=yes
WorkingDirectory=%s
ExecStart=%s
StandardInput=file:%s
StandardOutput=file:%s
StandardError=%s
TimeoutStartSec=%.0f
TimeoutStopSec=%.0f
%s`, unitMark, hook.Daemon, site.workDir, start, input, printed.stdout.Name(), stderr,
		(hook.Limit + hookGrace).Seconds(), hookGrace.Seconds(), sandbox), os.WriteFile(input, content, 0o600)
}

func (s *systemd) hookStatus(ctx context.Context, u unit) (int, error) {
	switch {
	case u.JobID != 0:
		return 0, errTimedOut
	case u.ActiveState == "active":
		return 0, nil
	case u.ActiveState != "failed":
		return 0, errors.New("it was stopped")
	}
	var code, number int32
	err := cmp.Or(serviceProperty(ctx, s.bus, u, "ExecMainCode", &code), serviceProperty(ctx, s.bus, u, "ExecMainStatus", &number))
	if code != codeExited {
		number += hostrules.SignalStatus
	}
	return max(int(number), 1), err
}

// endHooks stops and deletes the daemon's hook units, with any that an earlier helper has left. The next call tries again.
func (s *systemd) endHooks(ctx context.Context, daemon string) {
	files, _ := filepath.Glob(path.Join(runtimeUnitsFolder, unitName(daemon+hookInfix+"*"))) // a daemon's name has no special character
	var jobs []*job
	for _, file := range files {
		jobs = append(jobs, &job{name: strings.TrimSuffix(strings.TrimPrefix(path.Base(file), unitPrefix), ".service")})
	}
	if len(jobs) > 0 {
		s.stop(ctx, jobs, hookGrace+killWait)
	}
	for i, j := range jobs {
		if j.going() {
			_ = os.Remove(files[i])
		}
	}
}
