package helper

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// validate runs the install's own check among its new files, in a folder that nothing else uses. The daemon's folder is not touched.
func (b *batch) validate(ctx context.Context, in *install) {
	const step = "validate its new files"
	v, folder := in.Validation, wire.TrialFolder(in.name)
	defer b.daemons.RemoveAll(folder) //nolint:errcheck // the next batch tries again
	b.writeTrial(ctx, in, folder)
	if !in.going() {
		return
	}
	site := b.siteOf(in.name)
	site.name += ":validate"
	site.folder = b.inDaemon(folder)
	if !in.hasImage() {
		site.workDir = site.folder
	}
	hook := wire.Hook{Daemon: in.name, Text: v.Text, Launch: v.Launch, Limit: v.Limit}
	output, err := b.startHook(ctx, hook, site, manifest{Manifest: hostrules.Manifest{User: in.User, Confined: in.Confinement != nil}})
	switch {
	case err != nil:
		in.failIf(step, err)
	case output.TimedOut:
		in.failIf(step, fmt.Errorf("the command did not end within %v", v.Limit))
	case output.Status != 0:
		in.failIf(step, errors.New("the command "+hostrules.ExitedWith(output.Status)))
		in.unfinished.Output = output.Stderr
	}
}

// writeTrial syncs nothing, since the folder need not outlast a power cut.
func (b *batch) writeTrial(ctx context.Context, in *install, folder string) {
	const step = "make a folder for validation"
	// It shares the job, so that its failure is the install's.
	trial := *in
	trial.unborn = true
	trial.try(step, func() error { return b.daemons.MkdirAll(path.Join(folder, wire.OwnFolder), 0o755) })
	if !trial.try(step, func() error { return b.openFolder(&trial, folder) }) {
		return
	}
	defer trial.folder.root.Close()
	if in.OwnData != "" {
		trial.try(step, func() error { return b.makeScratchData(ctx, &trial) })
	}
	b.copyArtifacts(ctx, &trial)
	files := in.Validation.Files
	if in.Confinement != nil {
		sandbox := strings.ReplaceAll(in.Validation.Sandbox, wire.TrialRoot, b.rootOf(in))
		files = slices.Concat(files, confinementFiles(in.rights, sandbox))
	}
	for _, f := range files {
		trial.makeFolders(path.Dir(f.Path))
		b.stage(ctx, &trial, f)
	}
}

// makeScratchData stands in for a data folder that is inside the daemon's own.
func (b *batch) makeScratchData(ctx context.Context, trial *install) error {
	if err := trial.folder.root.Mkdir(trial.OwnData, 0o700); err != nil {
		return err
	}
	owner, err := b.dataOwner(ctx, trial)
	if err != nil || owner == nil {
		return err
	}
	return trial.folder.root.Lchown(trial.OwnData, owner.uid, owner.gid)
}

// startRefused starts daemons with the files that they have, where their new ones have not passed and the leader allows it.
func (b *batch) startRefused(ctx context.Context, installs []*install) {
	for _, in := range installs {
		if !in.refused || !in.Validation.StartAnyway {
			continue
		}
		asItIs := &install{job: &job{name: in.name}, Install: in.Install}
		asItIs.try("find them", func() error { return b.requireOwnFolder(in) })
		asItIs.try("enable it", func() error { return errors.Join(b.supervisor.enable(in.name), b.supervisor.syncChanges()) })
		b.startAll(ctx, []*install{asItIs})
		if failure := asItIs.unfinished; failure != nil {
			in.unfinished.Message += fmt.Sprintf("; with its old files, cannot %s: %s", failure.Step, failure.Message)
		}
	}
}

func (b *batch) requireOwnFolder(in *install) error {
	m, err := b.readManifest(in.name)
	if err == nil && !m.IsOf(b.hello.Cluster, in.ID) {
		return errors.New("the folder is gone, or another daemon's")
	}
	return err
}
