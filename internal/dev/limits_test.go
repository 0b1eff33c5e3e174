package dev

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/sandbox"
)

// noisy restarts a host, and returns a function that sets shell for it to run near the end of each report.
func (f *fleet) noisy(i int) (say func(script string)) {
	stat, err := exec.LookPath("stat")
	require.NoError(f.t, err)
	bin := f.t.TempDir()
	// The search for drift ends in a stat whose output goes straight into the report.
	wrapper := fmt.Sprintf("#!/bin/sh\n%s \"$@\" || exit\ncase $* in *mode*) . \"${0%%/*}/noise\" ;; esac\n", stat)
	require.NoError(f.t, os.WriteFile(filepath.Join(bin, "stat"), []byte(wrapper), 0o700)) //nolint:gosec // it has to be executable
	say = func(script string) {
		require.NoError(f.t, os.WriteFile(filepath.Join(bin, "noise"), []byte(script), 0o600))
	}
	say("")
	keys, err := f.server.SSHKeys()
	require.NoError(f.t, err)
	f.hosts[i].Close()
	f.hosts[i], err = sandbox.StartHost(sandbox.HostConfig{
		Listen: netip.AddrPortFrom(f.hosts[i].Addr().Addr(), 0), Home: f.home(i), Authorized: keys[0].PublicKey(),
		Env: []string{"HOME=" + f.home(i), "PATH=" + bin + ":" + os.Getenv("PATH")},
	})
	require.NoError(f.t, err)
	require.NoError(f.t, f.enrol(f.t.Context(), i, fmt.Sprint("r", i%f.cfg.Racks+1)))
	clitest.Eventually(f.t, func(c *assert.CollectT) { assert.NotRegexp(c, "(?i)unknown|offline", f.ok("host ls")) })
	return say
}

func TestAHostThatPrintsGarbageHarmsOnlyItself(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"without end":      {"yes", "more than 8 MiB"},
		"made-up daemons":  {`seq 100000 | awk '{print "daemon\tweb.h3." $1 "\t" $1 + 999 "\tyes\tservice=web\tordinal=" $1}'`, "limit of 1000 daemons"},
		"made-up failures": {`seq 100000 | awk '{print "fail\tweb.h3." $1 "\tstart\tno"}'`, "limit of 1000 daemons"},
		// The ids are those of the other hosts' daemons. The last line shows that the report has been taken in.
		"lies and binary": {`head -c 4000000 /dev/urandom; echo
			for id in 2 3; do for d in web.h1.0 web.h2.1; do
				printf 'daemon\t%s\t%s\tyes\tservice=web\tstateful=false\nstate\t%s\tdead\t0\t9\t1\nfail\t%s\tstart\tno\n' $d $id $d $d
			done; done
			seq 100000 | awk '{print "drift\t/orchd-web.h1.0.service"; print "lacks\tp" $1}' | head -c 3900000; echo
			printf 'daemon\tother.h3.0\t999\tyes\tservice=other\n'`, "other.h3.0"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 3)
			say := f.noisy(2)
			web := func(count int) string {
				return noting("web", fmt.Sprintf("{count: %d, hosts: [h1, h2]}", count), "v1", quick)
			}
			f.apply(noting("own", "h3", "v1", quick)).OK(t)
			f.apply(web(2)).OK(t)
			before, own, events := f.pids(t, "web"), f.pids(t, "own"), strings.Count(f.ok("events"), "\n")

			say(c.script)
			clitest.Eventually(t, func(collect *assert.CollectT) {
				f.Run("ps", "--refresh")
				assert.Contains(collect, f.Run("status").Stdout+f.Run("host", "ls").Stdout, c.want)
			})
			f.apply(web(4)).OK(t)
			assert.Subset(t, f.pids(t, "web"), before)
			assert.Equal(t, []string{"web.h1.0", "web.h2.1", "web.h1.2", "web.h2.3"}, f.names("web"))
			assert.Less(t, strings.Count(f.ok("events"), "\n")-events, 20)

			say("")
			clitest.Eventually(t, func(collect *assert.CollectT) {
				f.Run("ps", "--refresh")
				assert.Equal(collect, own, f.pids(collect, "own"))
			})
		})
	}
}
