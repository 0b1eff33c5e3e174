package dev

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnImportThroughAnAliasCanBeRepeated(t *testing.T) {
	f := newFleet(t, 1)
	before, at := f.ok("export"), f.hosts[0].Addr()
	config, inventory := filepath.Join(f.notebook, "config"), filepath.Join(f.notebook, "inventory")
	// Without the config, the alias leads to a closed port of this machine.
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "Host localhost\n  HostName %s\n", at.Addr()), 0o600))
	require.NoError(t, os.WriteFile(inventory, []byte("h1 ansible_host=localhost\n"), 0o600))
	f.ok("host import " + inventory + " --ssh-config " + config)
	f.ok("host add h1 localhost --ssh-config " + config)
	assert.Equal(t, before, f.ok("export"))
}
