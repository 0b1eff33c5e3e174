package helper

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// unbornPrefix starts the name of a new daemon's folder while it is put together. It is then renamed, whole.
const unbornPrefix = wire.UnbornPrefix

// install is one daemon being put in its folder. That is never writable by the daemon's user.
type install struct {
	*job
	wire.Install
	// folder is nil until it has been claimed.
	folder *staging
	// unborn is set while the folder is under its temporary name.
	unborn bool
	// refused is set if its new files have not passed their validation.
	refused bool
	// newRoot names the root that is to take the place of the daemon's.
	newRoot string
	// These are zero unless it is confined.
	rights        rights
	imageAccounts imageAccounts
}

// claimAll checks what each daemon needs, takes its folder, and queues the stops.
func (b *batch) claimAll(ctx context.Context, wanted []wire.Install) (installs []*install) {
	mounts := sync.OnceValues(readMounts)
	listeners := sync.OnceValues(readListeners)
	for _, message := range wanted {
		in := &install{job: b.job(message.Daemon), Install: message}
		installs = append(installs, in)
		if in.Attempt != nil {
			in.try("start it", func() error { return b.claimAttempt(ctx, in) })
		}
		b.checkNeeds(ctx, in.job, in.Needs)
		b.claimConfinement(ctx, in)
		if in.Start && len(in.Needs.Ports) > 0 {
			in.try("start it", func() error { return b.refuseTakenPorts(ctx, in, listeners) })
		}
		if in.Data != nil {
			in.try("use the data folder", func() error { return b.claimData(ctx, in) })
		}
		if exists(b.inDaemon(in.name)) {
			in.try("write its files", func() error { return b.refuseMountsInTheWay(in, mounts) })
		}
		if in.Validation != nil && in.going() {
			b.validate(ctx, in)
			in.refused = !in.going()
		}
		if in.Start || in.Unpack {
			b.setSysctls(in)
		}
		b.claimFolder(in)
		if in.IfDown {
			in.try("ask whether it runs", func() error { return b.putOffIfUp(ctx, in.job) })
		}
		if in.Stop && !in.unborn {
			b.stopLater(in.job)
		}
	}
	return installs
}

func (in *install) hasImage() bool { return in.Confinement != nil && in.Confinement.Image != nil }

func (b *batch) claimConfinement(ctx context.Context, in *install) {
	if in.Confinement == nil {
		return
	}
	if in.Unit == nil {
		in.failIf("confine it", errNeedsSystemd)
	}
	if in.hasImage() {
		in.try("use the image", func() error { return b.claimRoot(in) })
	}
	in.try("find its user and groups", func() error { return b.confine(ctx, in) })
	in.try("use the image", func() error { return b.pinMountPoints(in) })
}

func (b *batch) refuseMountsInTheWay(in *install, read func() (mounts, error)) error {
	mounts, err := read()
	if err != nil {
		return err
	}
	folder, written := b.realFolder(in.name), in.listedPaths()
	return mounts.refuse(func(point string) bool {
		inside, isInside := strings.CutPrefix(point, folder+"/")
		return isInside && slices.Contains(written, inside)
	})
}

// claimFolder writes a manifest before anything else, so that whatever a broken install leaves behind is known to be ours.
func (b *batch) claimFolder(in *install) {
	const step = "make the folder"
	m, err := b.readManifest(in.name)
	in.failIf("read its manifest", err)
	if m.found {
		if !m.IsOf(b.hello.Cluster, in.ID) {
			in.failIf("claim the folder", fmt.Errorf("%s belongs to another daemon", b.inDaemon(in.name)))
		}
		in.try("open the folder", func() error { return b.openFolder(in, in.name) })
		return
	}
	in.try("claim the unit", func() error { return b.supervisor.refuseForeign(in.name) })
	known := b.supervisor.knows(in.name)
	in.unborn = !known && !exists(b.inDaemon(in.name))
	name := in.name
	if in.unborn {
		name = unbornPrefix + name
	}
	in.try(step, func() error { return b.daemons.MkdirAll(path.Join(name, wire.OwnFolder), 0o755) })
	in.try(step, func() error { return b.openFolder(in, name) })
	in.try(step, func() error { return in.folder.root.WriteFile(bornFile, nil, 0o644) })
	if !in.unborn {
		in.putManifest(in.PartialManifest)
	}
	if known {
		// A daemon whose folder was deleted under it cannot go on.
		b.stopLater(in.job)
	}
}

func (b *batch) openFolder(in *install, name string) error {
	root, err := b.daemons.OpenRoot(name)
	if err == nil {
		in.folder = &staging{root: root, inPlace: in.unborn}
	}
	return err
}

func (in *install) putManifest(text string) {
	in.try("write manifest", func() error { return in.stageManifest(text) })
	in.try("put the files in place", func() error { return in.folder.publish() })
}

func (in *install) stageManifest(text string) error {
	return in.folder.stage(manifestFile, strings.NewReader(text), 0o600, nil)
}

// putOffIfUp is for a stop that is only meant to end a back-off. The daemon may have come up since it was observed.
func (b *batch) putOffIfUp(ctx context.Context, j *job) error {
	release := b.supervisor.holdBackOff(ctx, j.name)
	pid, err := mainPID(ctx, b.supervisor, j.name)
	if err != nil || pid != 0 {
		release()
	}
	if pid != 0 {
		j.putOff()
	}
	return err
}

// dropUnborn deletes what an install that failed, or was cut short, has left. The next batch tries again.
func (b *batch) dropUnborn() {
	entries, _ := entriesIn(b.daemons, ".")
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), unbornPrefix) {
			_ = b.daemons.RemoveAll(entry.Name())
		}
	}
	// Format 1 put new folders together there, and they may hold secrets.
	_ = os.RemoveAll(b.path("new"))
}

// claimData comes before any stop, so that a daemon which could not start again is left running.
func (b *batch) claimData(ctx context.Context, in *install) error {
	if !in.Unpack {
		return b.claimDataFolder(*in.Data, nil)
	}
	owner, err := b.dataOwner(ctx, in)
	if err != nil {
		return err
	}
	return b.claimDataFolder(*in.Data, owner)
}

// dataOwner is nil unless the data folder is given to a user.
func (b *batch) dataOwner(ctx context.Context, in *install) (*account, error) {
	switch r := in.rights; {
	case in.Confinement == nil || r.UID != 0:
		return b.ownerOf(ctx, in, in.User)
	case r.Strict && r.Capabilities&(1<<unix.CAP_CHOWN) == 0:
		// Such a root could not use what an earlier user owns.
		return &account{name: "root", gid: r.GID}, nil
	}
	// Root may have given the folder to a user of its own, as an image's entrypoint does.
	return nil, nil
}
