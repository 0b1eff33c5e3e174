package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
)

const oneHost = "service_type: host\nhostname: h1\n"

func serviceText(name string) string { return "service_type: " + name + "\nspec: {command: [x]}\n" }

// inFolder makes the files, and has the test run among them.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func runSimulate(t *testing.T, stdin string, args ...string) (code int, daemons []string, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	env := Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &errs, Getenv: func(string) string { return "" }}
	if code = Main(t.Context(), append([]string{"simulate", "-o", "json"}, args...), env); code != exitDone {
		assert.Empty(t, out.String())
		return code, nil, errs.String()
	}
	var plan apiv1.Plan
	require.NoError(t, json.Unmarshal(out.Bytes(), &plan))
	for _, d := range plan.Daemons {
		daemons = append(daemons, d.Name)
	}
	return code, daemons, errs.String()
}

func TestSpecsComeFromFilesFoldersAndStdin(t *testing.T) {
	inFolder(t, map[string]string{
		"hosts.txt": oneHost, "specs/a.yaml": serviceText("a"), "specs/deep/b.YML": serviceText("b"),
		"specs/c.json": `{"service_type": "c", "spec": {"command": ["x"]}}`, "specs/empty.yaml": "",
		"specs/README.md": "prose", "specs/.a.yaml": "hidden", "specs/.git/x.yaml": "hidden",
	})
	require.NoError(t, os.Symlink("specs", "link"))
	all := []string{"a.h1.0", "b.h1.0", "c.h1.0"}
	for args, want := range map[string][]string{
		"-f hosts.txt specs/a.yaml":            all[:1],
		"-f hosts.txt -f specs":                all,
		"-f hosts.txt -f link":                 all,
		"-f - -f ./specs/ -f specs/deep/b.YML": all,
	} {
		code, daemons, stderr := runSimulate(t, "\ufeff"+oneHost, strings.Fields(args)...)
		assert.Equal(t, exitDone, code, stderr)
		assert.Equal(t, want, daemons, args)
	}
}

func TestBadInputIsAllReportedAsUsage(t *testing.T) {
	inFolder(t, map[string]string{"specs/a.yaml": oneHost + "lables: []\n", "empty/a.yaml": "---\n"})
	code, _, stderr := runSimulate(t, "hostname: h2", "-f", "specs", "-f", "absent.yaml", "-f", "-", "-f", "")
	assert.Equal(t, exitUsage, code)
	for _, want := range []string{`specs/a.yaml:3: unknown key "lables"`, "absent.yaml: no such file", "stdin:1: a document needs a service_type", "name is empty"} {
		assert.Contains(t, stderr, want)
	}
	code, _, stderr = runSimulate(t, "", "-f", "empty")
	assert.Equal(t, exitUsage, code)
	assert.Contains(t, stderr, "there is no document in empty")
}

func TestAnArtifactsSourceIsRelativeToItsSpec(t *testing.T) {
	const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	shipping := func(source string) string {
		return "service_type: web\nspec: {command: [x], artifacts: [{path: x, source: " + source + "}]}"
	}
	inFolder(t, map[string]string{"specs/web.yaml": shipping("bin/web"), "specs/bin/web": "abc"})
	local := readingAll(t)
	specs, err := new(app).readSpecs(&specFlags{}, []string{"specs"}, local)
	require.NoError(t, err)
	require.Len(t, local.uploads, 1)
	assert.Equal(t, "specs/bin/web", local.uploads[abc].name)
	assert.Equal(t, map[string]string{"bin/web": abc}, specs.request.Files[0].Sources)

	for source, want := range map[string]string{"bin/web": "stdin:2: spec.artifacts.source: open bin/web", "specs/bin": "ship a folder as a tar archive"} {
		a := &app{Env: Env{Stdin: strings.NewReader(shipping(source))}}
		_, err := a.readSpecs(&specFlags{}, []string{"-"}, readingAll(t))
		assert.ErrorContains(t, err, want)
	}
}

func readingAll(t *testing.T) *localFiles {
	local := newLocalFiles()
	local.ctx = t.Context()
	return local
}

const withSource = "service_type: web\nspec: {command: [x], files: [{path: conf, source: conf.yaml}]}"

func TestAFilesSourceIsTheSameHoweverItWasSaved(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":  "é: {{.Name}}\nb\n",
		"CRLF":   "\ufeffé: {{.Name}}\r\nb\r\n",
		"UTF-16": "\xff\xfe\xe9\x00:\x00 \x00{\x00{\x00.\x00N\x00a\x00m\x00e\x00}\x00}\x00\n\x00b\x00\n\x00",
	} {
		inFolder(t, map[string]string{"specs/web.yaml": withSource, "specs/conf.yaml": saved})
		specs, err := new(app).readSpecs(&specFlags{}, []string{"specs"}, readingAll(t))
		require.NoError(t, err, name)
		require.Len(t, specs.request.Files, 1, "the source is no spec")
		assert.Equal(t, map[string]string{"conf.yaml": "é: {{.Name}}\nb\n"}, specs.request.Files[0].Texts, name)
	}
}

func TestAFilesSourceThatIsNoTemplateIsRefused(t *testing.T) {
	for saved, want := range map[string]string{
		"caf\xe9":                            "specs/conf.yaml is not UTF-8 text",
		"{{.Absent}}":                        "specs/web.yaml:2: spec.files.source: conf.yaml: ",
		strings.Repeat("x", maxSourceText+1): "over the limit of 512 KiB",
	} {
		inFolder(t, map[string]string{"specs/web.yaml": withSource, "specs/conf.yaml": saved})
		_, err := new(app).readSpecs(&specFlags{}, []string{"specs/web.yaml"}, readingAll(t))
		assert.ErrorContains(t, err, want)
	}
}
