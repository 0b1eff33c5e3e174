package simhost

import (
	"bytes"
	"strings"
	"time"
)

// written is what an install has left at an absolute path.
type written struct {
	path string
	kind writtenKind
	// A file has its content, and isPrivate if only its owner may read it. An artifact is known by its age.
	content   []byte
	isPrivate bool
	at        time.Time
}

type writtenKind int

const (
	writtenFile writtenKind = iota
	writtenArtifact
	// A writtenFolder only has to be there.
	writtenFolder
)

// writtenBy lists all that an install stands for, whether or not this one has had to write it.
func (u *unit) writtenBy(in *install) (all []written) {
	for _, a := range in.Artifacts {
		switch {
		case !a.Extract:
			all = append(all, written{path: u.path(a.Path), kind: writtenArtifact, at: time.Now()})
		case a.Path != ".":
			all = append(all, written{path: u.path(a.Path), kind: writtenFolder})
		}
	}
	if in.OwnData != "" {
		all = append(all, written{path: u.path(in.OwnData), kind: writtenFolder})
	}
	for _, f := range in.Files {
		all = append(all, written{path: u.path(f.Path), content: f.Content, isPrivate: f.Mode&0o077 == 0})
	}
	if in.Unit != nil {
		all = append(all, written{path: u.unitFile(), content: []byte(in.Unit.Text)})
	}
	return all
}

// drift lists the files that are not as they were written, those in the daemon's folder by their path there.
func (u *unit) drift() (drift []string) {
	for _, w := range u.written {
		if found, err := u.machine.Files.describe(w.path, true); err != nil || !w.matches(found) {
			drift = append(drift, strings.TrimPrefix(w.path, u.dir+"/"))
		}
	}
	return drift
}

func (w written) matches(found fileInfo) bool {
	switch {
	case w.kind == writtenFolder:
		return true
	case !found.mode.IsRegular():
		return false
	case w.kind == writtenArtifact:
		return !found.modified.After(w.at)
	case w.isPrivate && found.mode&0o077 != 0:
		return false
	}
	return bytes.Equal(found.data, w.content)
}
