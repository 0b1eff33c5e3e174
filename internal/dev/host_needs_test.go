package dev

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestAOnceFileIsTheDaemonsFromThenOn(t *testing.T) {
	f := newFleet(t, 1)
	seeded := func(version string) string {
		return noting("web", "{count: 1}", version, "  files: [{path: conf/own, once: true, content: from "+version+"}]\n"+quick)
	}
	file := f.path("h1", "daemons/web.h1.0/.orchd-data/conf/own")
	requireText := func(want string) {
		t.Helper()
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, want, string(text))
	}
	f.apply(seeded("1")).OK(t)
	requireText("from 1")
	require.NoError(t, os.WriteFile(file, []byte("its own"), 0o600))
	f.apply(seeded("2")).OK(t)
	requireText("its own")

	// A daemon may leave a link in its data folder.
	elsewhere := t.TempDir()
	require.NoError(t, errors.Join(os.RemoveAll(filepath.Dir(file)), os.Symlink(elsewhere, filepath.Dir(file))))
	f.apply(seeded("3")).Fails(t, 1, "cannot write conf/own in the data folder")
	assert.NoFileExists(t, filepath.Join(elsewhere, "own"))
}

func TestASandboxHostIsOnlyChecked(t *testing.T) {
	f := newFleet(t, 1)
	requiring := func(service, requires string) clitest.Result {
		return f.apply(noting(service, "{count: 1}", "1", "  requires: "+requires+"\n"+quick))
	}
	requiring("has", "{users: [root], sysctls: {kernel.ostype: Linux}}").OK(t)
	requiring("user", "{users: [orchd-absent]}").Fails(t, 1, "h1: make the user orchd-absent yourself")
	requiring("sysctl", "{sysctls: {kernel.osrelease: other}}").Fails(t, 1, "cannot set kernel.osrelease to other", "set it yourself")
}

func TestARevisionThatItsHostsCannotRunIsRefused(t *testing.T) {
	f := newFleet(t, 1)
	f.apply(noting("db", "{count: 1}", "1", "  requires: {sysctls: {kernel.ostype: Linux}}\n"+quick)).OK(t)
	f.apply(noting("web", "{count: 1}", "1", quick)).OK(t)
	for fields, want := range map[string]string{
		"isolation: strict":                           "isolation: strict needs systemd",
		"requires: {sysctls: {kernel.ostype: Other}}": "db.h1.0 there has kernel.ostype = Linux",
	} {
		f.apply(noting("web", "{count: 1}", "1", "  "+fields+"\n"+quick)).Fails(t, 2, "web.h1.0 cannot run the new spec on h1", want)
	}
}

func TestAPendingDaemonTakesTheRoomThatAnotherGivesUp(t *testing.T) {
	f := newFleet(t, 1)
	all := fmt.Sprintf("  resources: {cpu: %d}\n", clitest.JSON[apiv1.Host](t, f.Ctl, "host", "show", "h1").Facts.CPUs)
	f.apply(noting("first", "{count: 1}", "1", all+quick)).OK(t)
	f.apply(noting("second", "{count: 1}", "1", all+quick)).Fails(t, 3, "1 is short of CPU; h1 is the nearest, short by")
	before := f.pids(t, "first")
	f.apply(noting("first", "{count: 1}", "1", quick)).OK(t)
	assert.Len(t, f.pids(t, "second"), 1)
	assert.Equal(t, before, f.pids(t, "first"), "other resources are no new revision")
}
