package simhost

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// StateOf says what a data folder holds. A new file system comes with lost+found, which is no data.
func (f *Files) StateOf(folder string) wire.FolderState {
	if !f.isFolder(folder) {
		return wire.FolderMissing
	}
	if slices.ContainsFunc(f.List(folder), func(name string) bool { return name != "lost+found" }) {
		return wire.FolderFilled
	}
	return wire.FolderEmpty
}

// place has the folder's path without the links above it. One in its own place is never followed.
func (h *helper) place(folder wire.DataFolder) wire.DataFolder {
	folder.Path = path.Join(h.Files.realPath(path.Dir(folder.Path)), path.Base(folder.Path))
	return folder
}

func (h *helper) recordedFolder(owner string) string {
	return strings.TrimSuffix(h.Files.Text(h.path("owners", owner)), "\n")
}

func (h *helper) isRecorded(folder wire.DataFolder) bool {
	return h.recordedFolder(folder.Owner) == folder.Path
}

func (h *helper) isMembers(folder wire.DataFolder) bool { return folder.Known || h.isRecorded(folder) }

// refuseOthers refuses another member's folder, and with nested, one that is in or around such a folder.
func (h *helper) refuseOthers(folder wire.DataFolder, nested bool) error {
	wanted := hostrules.Ownership{Owner: folder.Owner, RealPath: folder.Path}
	for _, owner := range h.Files.List(h.path("owners")) {
		if owner == folder.Owner {
			continue
		}
		if err := wanted.RefuseOther(hostrules.Ownership{Owner: owner, RealPath: h.recordedFolder(owner)}, h.path("owners", owner), nested); err != nil {
			return err
		}
	}
	return nil
}

func (h *helper) refuseLink(folder wire.DataFolder, advice string) error {
	if _, isLink := h.Files.readlink(folder.Path); isLink {
		return fmt.Errorf("%s is a link, which orchd does not follow; %s", folder.Path, advice)
	}
	return nil
}

// checkClaim passes a folder that is the member's, or has nothing in it.
func (h *helper) checkClaim(folder wire.DataFolder) error {
	isMembers := h.isMembers(folder)
	if err := cmp.Or(h.refuseLink(folder, "use a bind mount"), h.refuseOthers(folder, !isMembers)); err != nil || isMembers {
		return err
	}
	if own := h.Files.realPath(h.hello.Dir); hostrules.IsBelow(folder.Path, own) && path.Dir(folder.Path) != path.Join(own, "data") {
		return fmt.Errorf("%s is inside %s, which is orchd's own", folder.Path, own)
	}
	if h.Files.StateOf(folder.Path) == wire.FolderFilled {
		return fmt.Errorf("%s %w", folder.Path, hostrules.ErrOccupied)
	}
	return nil
}

func (h *helper) checkPurge(folder wire.DataFolder) error {
	return cmp.Or(h.refuseLink(folder, "delete it by hand"), h.refuseOthers(folder, true))
}

// claimData records the folder as the member's, and makes it.
func (h *helper) claimData(claim wire.DataClaim) error {
	switch state := h.Files.StateOf(claim.Path); {
	case state == wire.FolderMissing && claim.Need == wire.RecordOnly:
		return nil
	case !claim.Need.IsMetBy(state):
		return fmt.Errorf("its data in %s is missing", claim.Path)
	}
	if err := h.Files.MkdirAll(path.Dir(claim.Path), 0o755); err != nil {
		return err
	}
	folder := h.place(claim.DataFolder)
	if err := h.checkClaim(folder); err != nil {
		return err
	}
	if err := h.Files.put(h.path("owners", folder.Owner), []byte(folder.Path+"\n"), 0o600); err != nil {
		return err
	}
	return h.Files.MkdirAll(folder.Path, 0o700)
}

// disposeAll leaves alone the data of a namesake that has taken a removed daemon's place.
func (b *batch) disposeAll(disposals []wire.Disposal) {
	for _, d := range disposals {
		dispose := func() error { return b.disposeData(d) }
		switch {
		case b.namesakes[d.Daemon]:
		case d.Purge:
			b.try(d.Daemon, "delete the data", dispose)
		case d.Aside != "":
			b.try(d.Daemon, "set the data aside", dispose)
		case b.going(d.Daemon):
			_ = dispose() // at worst, an empty folder stays
		}
	}
}

// disposeData leaves alone a folder that was never the member's.
func (h *helper) disposeData(d wire.Disposal) error {
	d.DataFolder = h.place(d.DataFolder)
	if !h.isMembers(d.DataFolder) {
		return nil
	}
	if h.Files.Exists(d.Path) {
		if err := h.disposeFolder(d); err != nil {
			return err
		}
	}
	if h.isRecorded(d.DataFolder) {
		h.Files.RemoveAll(h.path("owners", d.Owner))
	}
	return nil
}

func (h *helper) disposeFolder(d wire.Disposal) error {
	switch {
	case d.Purge:
		if err := h.checkPurge(d.DataFolder); err != nil {
			return err
		}
		h.cfg.OnEvent(Event{Kind: DeletesData, Daemon: d.Daemon, Detail: d.Path})
		h.Files.RemoveAll(d.Path)
	case d.Aside != "":
		if err := h.refuseOthers(d.DataFolder, true); err != nil {
			return err
		}
		h.cfg.OnEvent(Event{Kind: SetsDataAside, Daemon: d.Daemon, Detail: d.Path})
		return h.Files.Rename(d.Path, path.Join(path.Dir(d.Path), d.Aside))
	default:
		if info, err := h.Files.Lstat(d.Path); err == nil && info.IsDir() {
			h.Files.remove(d.Path)
		}
	}
	return nil
}

func (h *helper) inspectData(queries []wire.DataQuery) []wire.Obstacle {
	return hostrules.Obstacles(queries, h.inspect, h.Files.Exists)
}

func (h *helper) inspect(query wire.DataQuery) error {
	switch folder := h.place(query.DataFolder); {
	case !h.Files.Exists(path.Dir(folder.Path)):
	case !query.Purge:
		return h.checkClaim(folder)
	case h.isMembers(folder):
		return h.checkPurge(folder)
	}
	return nil
}
