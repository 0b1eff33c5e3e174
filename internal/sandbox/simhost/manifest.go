package simhost

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// ManifestFile says whose a daemon's folder is.
const ManifestFile = wire.OwnFolder + "/manifest"

// manifest is what the helper needs of a daemon's. Its text is empty for a folder that has none.
type manifest struct {
	text, cluster string
	id            uint64
	inputs        string
	// checkTimeout is set if the daemon has a health command.
	checkTimeout time.Duration
	stopSignal   string
	stopTimeout  time.Duration
}

func parseManifest(text string) manifest {
	m := manifest{text: text}
	// A value that does not parse stays zero, which no assignment has.
	for line := range strings.Lines(text) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "cluster":
			m.cluster = value
		case "id":
			m.id, _ = strconv.ParseUint(value, 10, 64)
		case "inputs":
			m.inputs = value
		case "check":
			m.checkTimeout, _ = time.ParseDuration(value + "s")
		case "limits":
			var openFiles, seconds int
			_, _ = fmt.Sscan(value, &openFiles, &m.stopSignal, &seconds)
			m.stopTimeout = time.Duration(seconds) * time.Second
		}
	}
	return m
}

// AssignmentIn returns the ID of the daemon that has this folder, or 0.
func (f *Files) AssignmentIn(dir string) uint64 {
	return parseManifest(f.Text(dir + "/" + ManifestFile)).id
}
