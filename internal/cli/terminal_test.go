package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

func TestJSONAndYAMLEscapeControlCharactersAndKeepTheValue(t *testing.T) {
	hostile := []string{"a\x1b[2J\a\r", "\x7f", "\u009b2J", "left\u202eright", "two\nlines\u200b\n", "\U000e0041", `\` + "\u2066", "é"}
	for kind, decode := range map[format]func([]byte, any) error{formatJSON: json.Unmarshal, formatYAML: yaml.Unmarshal} {
		var out bytes.Buffer
		require.NoError(t, (&app{Env: Env{Stdout: &out}, format: kind}).print(hostile, nil))
		assert.Regexp(t, `^[ -~\né]+$`, out.String(), kind)
		var back []string
		require.NoError(t, decode(out.Bytes(), &back))
		assert.Equal(t, hostile, back, kind)
	}
}

func TestFollowedLogsAreEscapedInEveryFormat(t *testing.T) {
	for _, kind := range []format{formatTable, formatJSON, formatYAML} {
		var out bytes.Buffer
		(&app{Env: Env{Stdout: &out}, format: kind}).printLines([]string{"\x1b]0;title\a\u009b\x7f\u202e"})
		assert.Regexp(t, `^[ -~]*title[ -~]*\n$`, out.String(), kind)
	}
}

func drawn(s screen, hosts []apiv1.Host, daemons []apiv1.Daemon) string {
	var out bytes.Buffer
	t := newTable(&out, s)
	drawRacks(t, racksOf(hosts, daemons))
	t.out.Flush()
	return out.String()
}

func hostIn(name, rack, status, reach string) apiv1.Host {
	return apiv1.Host{Name: name, Rack: rack, Status: status, Reach: reach}
}

func daemonOn(host, service string, ordinal int, state spec.DaemonState) apiv1.Daemon {
	return apiv1.Daemon{Placed: apiv1.Placed{Name: fmt.Sprint(service, ".", ordinal), Host: host, Service: service, Ordinal: ordinal}, State: state}
}

func TestRacksAreDrawnAsColumnsThatFitTheScreen(t *testing.T) {
	hosts := []apiv1.Host{
		hostIn("h10", "r1", "cordoned", "online"), hostIn("h2", "r1", "online", "online"),
		hostIn("h3", "r10", "offline", "offline"), hostIn("h4", "r2", "maintenance", "offline"),
	}
	daemons := []apiv1.Daemon{
		daemonOn("h2", "cache", 0, spec.DaemonFailed), daemonOn("h2", "db", 0, spec.DaemonRunning), daemonOn("h2", "web", 0, spec.DaemonRunning),
		daemonOn("h3", "web", 1, spec.DaemonUnknown),
	}
	want := `r1                       r2
──────────────────────   ──────────────────────
h2   ✗ cache.0  ● db.0   h4  [maintenance]
     ● web.0
h10  [cordoned]

r10
──────────────────────
h3  [offline]  ◇ web.1

✗ 1 Failed   ● 2 Running   ◇ 1 Unknown

SERVICE  r1  r2  r10
cache    1   0   0
db       1   0   0
web      1   0   1
`
	assert.Equal(t, want, drawn(screen{width: 60}, hosts, daemons))
	assert.Contains(t, drawn(screen{width: 60, colours: true}, hosts, daemons), "\x1b[31m✗\x1b[0m cache")
}

func TestTheLiveBlockFitsTheScreenAndLeavesOnlyNotesBehind(t *testing.T) {
	var out bytes.Buffer
	lines := []spans{{{"head", bold}}, {{"\x1b[2J" + strings.Repeat("x", 50), unstyled}}, {{"b", red}}, {{"c", red}}, {{"d", red}}}
	a := &app{live: newLive(&out, func() screen { return screen{width: 20, height: 5} }, lines)}
	a.notef("kept")
	a.endLive()
	const erase = "\r\x1b[3A\x1b[J"
	assert.Contains(t, out.String(), "?[2J"+strings.Repeat("x", 15)+"…\x1b[?7h\n\x1b[?7l  and 3 more")
	assert.Contains(t, out.String(), erase+"kept\n")
	assert.True(t, strings.HasSuffix(out.String(), erase), "%q", out.String())
	assert.NotRegexp(t, `\x1b\[\d+m`, out.String())
}

func TestOnlyATerminalGetsColourAndLiveProgress(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	defer terminal.Close()
	for _, try := range []struct {
		stream           io.Writer
		variable, value  string
		redraws, colours bool
	}{{terminal, "", "", true, true}, {terminal, "NO_COLOR", "1", true, false}, {terminal, "TERM", "dumb", false, false}, {new(bytes.Buffer), "", "", false, false}} {
		a := &app{Env: Env{Getenv: func(name string) string { return map[string]string{try.variable: try.value}[name] }}}
		assert.Equal(t, screen{defaultWidth, defaultHeight, try.redraws, try.colours}, a.screenOf(try.stream), try.variable)
	}
}
