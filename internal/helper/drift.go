package helper

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// Each line of a daemon's sums is a mark, two spaces and an absolute path. The mark is the file's SHA-256, or one of these.
const (
	// An artifact may be large, so it is known by its age.
	artifactMark = "artifact"
	// privateMark is for a file that only its owner may read.
	privateMark = "mode"
	// folderMark is for a folder that only has to be there. It is not watched, since the daemon may write in it all the time.
	folderMark = "folder"
	// rootMark is the same for an image's root.
	rootMark = "root"
)

// maxHashed is far above the size of any file that the leader sends.
const maxHashed = 64 << 20

func (l layout) sumsOf(in *install) (sums []byte) {
	line := func(mark, file string) { sums = fmt.Appendf(sums, "%s  %s\n", mark, file) }
	sum := func(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
	for _, a := range in.Artifacts {
		switch {
		case !a.Extract:
			line(artifactMark, l.inDaemon(in.name, a.Path))
		case a.Path != ".":
			line(folderMark, l.inDaemon(in.name, a.Path))
		}
	}
	if in.OwnData != "" {
		line(folderMark, l.inDaemon(in.name, in.OwnData))
	}
	for _, f := range in.Files {
		line(sum(f.Content), l.inDaemon(in.name, f.Path))
		if f.Mode&0o077 == 0 {
			line(privateMark, l.inDaemon(in.name, f.Path))
		}
	}
	if in.Unit != nil {
		line(sum([]byte(in.Unit.Text)), unitFile(in.name))
	}
	if in.Unit != nil && len(in.Sysctls) > 0 {
		line(sum([]byte(sysctlText(in.Sysctls))), sysctlFile(in.name))
	}
	if in.hasImage() {
		line(rootMark, l.inRoots(in.name, wire.RootFS))
	}
	return sums
}

// findDrift lists the daemon's files that are not as they were written, those in its folder by their path there. It has them all watched.
func (h *host) findDrift(name string) (drift []string) {
	sums := h.inDaemon(name, sumsFile)
	written, err := os.Stat(sums)
	if err != nil {
		return nil
	}
	text, _ := os.ReadFile(sums) // one that has just gone lists nothing
	var last string
	for line := range strings.Lines(string(text)) {
		mark, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if mark == rootMark {
			if !exists(file) {
				drift = append(drift, wire.RootDrift)
			}
			continue
		}
		if mark != folderMark {
			h.watcher.watchFile(file)
		}
		if file != last && !isAsWritten(file, mark, written) {
			drift = append(drift, strings.TrimPrefix(file, h.inDaemon(name)+"/"))
			last = file
		}
	}
	return drift
}

func isAsWritten(file, mark string, sums fs.FileInfo) bool {
	info, err := os.Stat(file)
	switch {
	case mark == folderMark:
		return err == nil
	case err != nil || !info.Mode().IsRegular():
		return false
	case mark == artifactMark:
		return !info.ModTime().After(sums.ModTime())
	case mark == privateMark:
		return info.Mode()&^0o700 == 0
	case info.Size() > maxHashed:
		return false
	}
	return hasHash(file, mark)
}

// hasHash does not hang on a pipe.
func hasHash(file, want string) bool {
	opened, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer opened.Close()
	hash, err := hashOf(opened)
	return err == nil && hash == want
}
