package helper

import (
	"cmp"
	"crypto/rand"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// A daemon with an image has a root of its own, which it may write to. The folder of the roots is closed to all but root:
//
//	DAEMON          the root that the daemon runs in
//	DAEMON@…        one that is unpacked for a revision, and takes that place at the revision's install
//	.new, .old-…    one that is being unpacked, and those that are being deleted
//
// The helper works only in a root that no daemon has run in, and so never follows a link that a daemon has made.

const (
	unfinishedRoot = ".new"
	discardedRoot  = ".old-"
	// rootNameFile has the name under which a root was unpacked.
	rootNameFile = "name"
)

func (l layout) inRoots(parts ...string) string { return l.path(wire.RootsFolder, path.Join(parts...)) }

func (l layout) runsIn(daemon, root string) bool {
	return readText(l.inRoots(daemon, rootNameFile)) == root && exists(l.inRoots(daemon, wire.RootFS))
}

// unusedRoots lists those that are unpacked for a revision.
func (l layout) unusedRoots() ([]string, error) {
	names, err := listFolder(l.inRoots())
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "@") }), err
}

// rootOf is the folder of the root that the install leaves the daemon with.
func (l layout) rootOf(in *install) string { return l.inRoots(cmp.Or(in.newRoot, in.name)) }

// replaceRoot follows the daemon's stop.
func (b *batch) replaceRoot(in *install) error {
	if err := b.discardRoot(in.name); err != nil || in.newRoot == "" {
		return err
	}
	if err := os.Rename(b.inRoots(in.newRoot), b.inRoots(in.name)); err != nil {
		return err
	}
	in.newRoot = ""
	return syncFolder(b.inRoots())
}

// discardRoot only renames a root, since to delete one takes long.
func (b *batch) discardRoot(name string) error {
	if !exists(b.inRoots(name)) {
		return nil
	}
	roots, err := filepath.EvalSymlinks(b.inRoots())
	mounts, mountsErr := readMounts()
	if err := cmp.Or(err, mountsErr, mounts.refuseAtOrBelow(path.Join(roots, name))); err != nil {
		return err
	}
	return os.Rename(b.inRoots(name), b.inRoots(discardedRoot+rand.Text()))
}

// pruneRoots reports no failure: the leader sees what is still there.
func (b *batch) pruneRoots(names []string) {
	unused, _ := b.unusedRoots()
	for _, name := range names {
		if slices.Contains(unused, name) {
			_ = b.discardRoot(name)
		}
	}
}

// deleteDiscardedRoots works in the background. What it does not get to goes after the next batch.
func (h *host) deleteDiscardedRoots() {
	discarded, _ := filepath.Glob(h.inRoots(discardedRoot + "*")) // orchd's folder may have none
	for _, folder := range discarded {
		go h.deletingRoots.Do(folder, func() (any, error) { return nil, os.RemoveAll(folder) }) //nolint:errcheck // as above
	}
}
