package simhost

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

var errOccupied = errors.New("has files that orchd did not make; move them away, or apply again to be asked whether to use them")

// StateOf says what a data folder holds. A new file system comes with lost+found, which is no data.
func (f *Files) StateOf(folder string) wire.FolderState {
	if info, err := f.Stat(folder); err != nil || !info.IsDir() {
		return wire.FolderMissing
	}
	if slices.ContainsFunc(f.List(folder), func(name string) bool { return name != "lost+found" }) {
		return wire.FolderFilled
	}
	return wire.FolderEmpty
}

func (h *helper) isRecorded(folder wire.DataFolder) bool {
	return h.Files.Text(h.path("owners", folder.Owner)) == folder.Path+"\n"
}

func (h *helper) isMembers(folder wire.DataFolder) bool { return folder.Known || h.isRecorded(folder) }

func (h *helper) refuseOthers(folder wire.DataFolder) error {
	for _, other := range h.Files.List(h.path("owners")) {
		if other != folder.Owner && h.isRecorded(wire.DataFolder{Owner: other, Path: folder.Path}) {
			return fmt.Errorf("%s is the data of %s", folder.Path, other)
		}
	}
	return nil
}

// checkClaim passes a folder that is the member's, or has nothing in it.
func (h *helper) checkClaim(folder wire.DataFolder) error {
	if err := h.refuseOthers(folder); err != nil {
		return err
	}
	if !h.isMembers(folder) && h.Files.StateOf(folder.Path) == wire.FolderFilled {
		return fmt.Errorf("%s %w", folder.Path, errOccupied)
	}
	return nil
}

// claimData records the folder as the member's, and makes it.
func (h *helper) claimData(claim wire.DataClaim) error {
	switch state := h.Files.StateOf(claim.Path); {
	case state == wire.FolderMissing && claim.Need == wire.RecordOnly:
		return nil
	case !claim.Need.IsMetBy(state):
		return fmt.Errorf("its data in %s is missing", claim.Path)
	}
	if err := h.checkClaim(claim.DataFolder); err != nil {
		return err
	}
	if err := h.Files.put(h.path("owners", claim.Owner), []byte(claim.Path+"\n"), 0o600); err != nil {
		return err
	}
	return h.Files.MkdirAll(claim.Path, 0o700)
}

// disposeAll leaves alone the data of a namesake that has taken a removed daemon's place.
func (b *batch) disposeAll(disposals []wire.Disposal) {
	for _, d := range disposals {
		dispose := func() error { return b.disposeData(d) }
		switch {
		case b.namesakes[d.Daemon]:
		case d.Purge:
			b.try(d.Daemon, "delete the data", dispose)
		default:
			b.try(d.Daemon, "set the data aside", dispose)
		}
	}
}

// disposeData leaves alone a folder that was never the member's.
func (h *helper) disposeData(d wire.Disposal) error {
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
	if !d.Purge && d.Aside == "" {
		if len(h.Files.List(d.Path)) == 0 {
			h.Files.RemoveAll(d.Path)
		}
		return nil
	}
	if err := h.refuseOthers(d.DataFolder); err != nil {
		return err
	}
	if d.Purge {
		h.cfg.OnEvent(Event{Kind: DeletesData, Daemon: d.Daemon, Detail: d.Path})
		h.Files.RemoveAll(d.Path)
		return nil
	}
	h.cfg.OnEvent(Event{Kind: SetsDataAside, Daemon: d.Daemon, Detail: d.Path})
	return h.Files.Rename(d.Path, resolve(d.Path, "../"+d.Aside))
}

func (h *helper) inspectData(queries []wire.DataQuery) []wire.Obstacle {
	obstacles := make([]wire.Obstacle, len(queries))
	for i, query := range queries {
		var err error
		if !query.Purge {
			err = h.checkClaim(query.DataFolder)
		} else if h.isMembers(query.DataFolder) {
			err = h.refuseOthers(query.DataFolder)
		}
		switch {
		case errors.Is(err, errOccupied):
			obstacles[i].Occupied = true
		case err != nil:
			obstacles[i].Refusal = err.Error()
		case query.Purge:
			obstacles[i].Missing = !h.Files.Exists(query.Path)
		}
	}
	return obstacles
}
