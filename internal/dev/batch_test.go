package dev

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// together runs the commands at once.
func (f *fleet) together(commands ...string) []clitest.Result {
	results := make([]clitest.Result, len(commands))
	var running sync.WaitGroup
	for i, command := range commands {
		running.Go(func() { results[i] = f.Run(strings.Fields(command)...) })
	}
	running.Wait()
	return results
}

func TestEachEditOfABatchKeepsItsOwnOutcome(t *testing.T) {
	f := newFleet(t, 3)
	f.ok("host label h1 web")
	f.apply(noting("web", "{label: web}", "1", quick)).OK(t)
	before := len(clitest.JSON[[]apiv1.AuditEntry](t, f.Ctl, "audit"))
	commands := []string{"host label h1 web-", "host label h9 a"}
	for i := range 30 {
		commands = append(commands, fmt.Sprintf("host label h%d k%d", i%3+1, i))
	}
	results := f.together(commands...)
	results[0].Fails(t, 2, "this would leave web with 0 of its 1 daemons")
	results[1].Fails(t, 2, "unknown host")
	for i, result := range results[2:] {
		assert.Contains(t, result.OK(t), fmt.Sprint("h", i%3+1, ": "))
		assert.Contains(t, clitest.JSON[apiv1.Host](t, f.Ctl, "host", "show", fmt.Sprint("h", i%3+1)).Labels, fmt.Sprint("k", i))
	}
	assert.Len(t, clitest.JSON[[]apiv1.AuditEntry](t, f.Ctl, "audit"), before+30)

	for _, result := range f.together("host label h2 web", "host label h3 web") {
		result.OK(t)
	}
	assert.Len(t, f.pids(t, "web"), 3, "each waits for what it has set going")
}

func TestRefreshFindsDriftAtOnce(t *testing.T) {
	f := newFleet(t, 1)
	f.apply(noting("web", "{count: 1}", "1", "  files: [{path: conf, content: right}]\n"+quick)).OK(t)
	f.ok("pause")
	require.NoError(t, os.WriteFile(f.path("h1", "daemons/web.h1.0/conf"), nil, 0o600))
	assert.Contains(t, f.ok("ps --refresh"), "conf was changed")
}
