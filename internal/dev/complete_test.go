package dev

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestShellsCompleteLiveNames(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(noting("web", "{count: 2}", "1", quick)).OK(t)
	// The last word says whether the shell may offer files instead.
	const noFiles, files = ":4", ":0"
	offered := func(ctl clitest.Ctl, line string) string {
		return strings.Join(strings.Fields(ctl.Run(append([]string{"__complete"}, strings.Split(line, " ")...)...).OK(t)), " ")
	}
	for line, want := range map[string]string{
		"host show ":               "h1 h2 h3 " + noFiles,
		"host show h1 ":            noFiles,
		"host drain h2 ":           "h1 h3 " + noFiles,
		"host check h1 h":          "h2 h3 " + noFiles,
		"host label rm h3":         "h3 " + noFiles,
		"host add ":                noFiles,
		"host import ":             files,
		"rack maintenance enter ":  "r1 r2 r3 " + noFiles,
		"service update w":         "web " + noFiles,
		"export ":                  "web " + noFiles,
		"daemon logs ":             "web.h1.0 web.h2.1 " + noFiles,
		"daemon add web --host h2": "h2 " + noFiles,
		"ps --service ":            "web " + noFiles,
		"ps -o j":                  "table json yaml " + noFiles,
		"mds rm ":                  noFiles,
		"mds update ":              noFiles,
	} {
		assert.Equal(t, want, offered(f.Ctl, line), line)
	}
	assert.Equal(t, noFiles, offered(clitest.Ctl(f.notebook+"/missing.yaml"), "host show "))
}
