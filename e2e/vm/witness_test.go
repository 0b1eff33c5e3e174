//go:build e2e && full

package vm

import (
	"archive/tar"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

var (
	//go:embed testdata/witness.sh
	witnessScript string
	//go:embed testdata/look.sh
	lookScript string
)

const (
	// leastOpenFiles plus the revision's number is the limit in its unit.
	leastOpenFiles = 1000
	dataFiles      = 12
)

// witness is one revision of a stateful service whose daemon notes what it was started with. Each of its parts names the revision.
type witness struct {
	service string
	// number is that of all parts but the files that reload, which have config.
	number, config int
	// hasData is set once the test has filled its data folder.
	hasData bool
}

func (w witness) restarted() witness {
	w.number++
	return w.reloaded()
}

func (w witness) reloaded() witness {
	w.config++
	return w
}

// part has names and their content.
type part map[string]string

func (w witness) part(revision, size int, names ...string) part {
	files := part{}
	for _, name := range names {
		files[name] = filler(fmt.Sprint(w.service, " ", name, " ", revision), size)
	}
	return files
}

func (w witness) files() part {
	files := w.part(w.config, 100, "cert", "key", "conf.d/a", "conf.d/b")
	maps.Copy(files, w.part(w.number, 100, fmt.Sprint("conf.d/only-", w.number)))
	return files
}

func (w witness) program() string { return w.part(w.number, 256<<10, "program")["program"] }

func (w witness) site() part {
	return w.part(w.number, 8<<10, "site/index", "site/css/main", fmt.Sprint("site/only-", w.number))
}

func (w witness) data() part {
	var names []string
	for i := range dataFiles {
		names = append(names, fmt.Sprintf("/srv/data/%s.0/table-%d", w.service, i))
	}
	return w.part(0, 100, names...)
}

// sums has the lines that sha256sum would print, in order.
func (p part) sums(prefix string) (lines []string) {
	for name, content := range p {
		lines = append(lines, hashOf(content)+"  "+prefix+name)
	}
	return slices.Sorted(slices.Values(lines))
}

// notes are those of a daemon that has all of the revision and nothing else, in order.
func (w witness) notes() []string {
	lines := []string{fmt.Sprint("command ", w.number), fmt.Sprint("environment ", w.number), fmt.Sprint("unit ", leastOpenFiles+w.number)}
	lines = slices.Concat(lines, w.files().sums("./"), w.site().sums("./"), part{"program": w.program()}.sums("./"))
	if w.hasData {
		lines = append(lines, w.data().sums("")...)
	}
	return slices.Sorted(slices.Values(lines))
}

// writeSpec returns the path of a spec file, which has its artifacts beside it.
func (w witness) writeSpec(t *testing.T) string {
	t.Helper()
	quote := func(text string) []byte {
		quoted, _ := json.Marshal(text) // every string has a form in JSON
		return quoted
	}
	text := fmt.Sprintf(`service_type: %s
placement: 1
update: {min_ready: 0s, deadline: 15m}
spec:
  command: [sh, -c, %s, witness, "%[3]d"]
  env: {REVISION: "%[3]d"}
  limits: {open_files: %d}
  stateful: true
  data_dir: /srv/data
  artifacts: [{source: program, path: program}, {source: site.tar, extract: true}]
  files:
`, w.service, quote(witnessScript), w.number, leastOpenFiles+w.number)
	files := w.files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text += fmt.Sprintf("    - {path: %s, content: %s, on_change: reload}\n", name, quote(files[name]))
	}

	site := fstest.MapFS{}
	for name, content := range w.site() {
		site[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	var archive strings.Builder
	packer := tar.NewWriter(&archive)
	require.NoError(t, packer.AddFS(site))
	require.NoError(t, packer.Close())

	folder := t.TempDir()
	for name, content := range (part{"spec.yaml": text, "program": w.program(), "site.tar": archive.String()}) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return filepath.Join(folder, "spec.yaml")
}

// fillScript writes the data, and syncs only that.
func (w witness) fillScript() string {
	script := "set -e\n"
	for name, content := range w.data() {
		script += fmt.Sprintf("printf %%s '%s' >%s\n", content, name)
	}
	return script + "sync --file-system /srv\n"
}

// hostState is what testdata/look.sh has found. The lists are in order.
type hostState struct {
	fence wire.Fence
	// db and keeper are those daemons' notes. One that is not started has none.
	db, keeper []string
	// traces are the units, folders and records of db.
	traces []string
	// hasDataFolder is for db, and data has the sums of the files in it.
	hasDataFolder bool
	data          []string
}

func look(t require.TestingT, m *leanMachine) (found hostState) {
	var fence string
	for _, line := range slices.Sorted(strings.Lines(m.sh(lookScript).OK(t))) {
		switch tag, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); {
		case tag == "fence":
			fence = rest
		case tag == "db":
			found.db = append(found.db, rest)
		case tag == "keeper":
			found.keeper = append(found.keeper, rest)
		case tag == "trace":
			found.traces = append(found.traces, rest)
		case rest == "folder":
			found.hasDataFolder = true
		default:
			found.data = append(found.data, rest)
		}
	}
	found.fence = parseFence(t, fence)
	return found
}

func parseFence(t require.TestingT, text string) (fence wire.Fence) {
	var cluster string
	_, err := fmt.Sscan(text, &cluster, &fence.Generation, &fence.Term, &fence.Seq)
	require.NoError(t, err, "the fence is %q", text)
	return fence
}
