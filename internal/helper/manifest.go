package helper

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// manifest is what the helper needs of a daemon's. The leader writes it, and reads the rest.
type manifest struct {
	// found is false for a folder that orchd did not make, or that is not there.
	found    bool
	text     string
	cluster  string
	id       uint64
	user     string
	inputs   string
	confined bool
	// checkTimeout is set if the daemon has a health command.
	checkTimeout time.Duration
	openFiles    int
	stopSignal   string
	stopSeconds  int
}

// readManifest fails for one that cannot be read, since its daemon would otherwise count as absent.
func (l layout) readManifest(name string) (m manifest, err error) {
	text, err := os.ReadFile(l.inDaemon(name, manifestFile))
	if errors.Is(err, syscall.ENOTDIR) {
		return m, nil
	}
	if err != nil {
		return m, unlessMissing(err)
	}
	m.found, m.text = true, string(text)
	// A value that does not parse stays zero, which no assignment has.
	for line := range strings.Lines(m.text) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "cluster":
			m.cluster = value
		case "id":
			m.id, _ = strconv.ParseUint(value, 10, 64)
		case "user":
			m.user = value
		case "inputs":
			m.inputs = value
		case "confined":
			m.confined = true
		case "check":
			m.checkTimeout, _ = time.ParseDuration(value + "s")
		case "limits":
			_, _ = fmt.Sscan(value, &m.openFiles, &m.stopSignal, &m.stopSeconds)
		}
	}
	return m, nil
}

func (m manifest) isOf(cluster string, id uint64) bool { return m.cluster == cluster && m.id == id }
