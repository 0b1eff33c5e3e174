//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// cephClient is the container from which tests use Ceph. On a bare testbed it is a host, which no test stops.
var cephClient = clientOr(map[bool]string{false: "ceph", true: "h6"}[isBare])

// mds is one MDS as Ceph and its host see it. A restart changes its GID and PID.
type mds struct {
	GID    int    `json:"gid"`
	Name   string `json:"name"`
	State  string `json:"state"`
	JoinFS int    `json:"join_fscid"`
	Host   string `json:"-"`
	PID    int    `json:"-"`
}

// mdsMap is "ceph fs dump", by daemon name.
func mdsMap(t require.TestingT) map[string]mds {
	dump := clitest.Decode[struct {
		Standbys    []mds
		Filesystems []struct {
			MDSMap struct{ Info map[string]mds }
		}
	}](t, sh(cephClient, "ceph fs dump --format json").OK(t))
	all := dump.Standbys
	for _, fs := range dump.Filesystems {
		all = slices.AppendSeq(all, maps.Values(fs.MDSMap.Info))
	}
	byName := map[string]mds{}
	for _, m := range all {
		require.NotContains(t, byName, "mds."+m.Name, "listed twice")
		byName["mds."+m.Name] = m
	}
	return byName
}

func mdsKeys(t *testing.T) (names []string) {
	t.Helper()
	type entry struct {
		Entity string
		Caps   map[string]string
	}
	for _, e := range clitest.Decode[struct {
		Dump []entry `json:"auth_dump"`
	}](t, sh("ceph", "ceph auth ls --format json").OK(t)).Dump {
		if strings.HasPrefix(e.Entity, "mds.") {
			assert.Equal(t, map[string]string{"mon": "profile mds", "osd": "allow rw tag cephfs *=*", "mds": "allow"}, e.Caps)
			names = append(names, e.Entity)
		}
	}
	return names
}

// requireMDS checks that Ceph's map, Ceph's keys, the hosts' processes, units
// and folders, and orchctl ps all have the same count daemons and nothing else.
func requireMDS(t *testing.T, count int) map[string]mds {
	t.Helper()
	found := mdsMap(t)
	names := slices.Collect(maps.Keys(found))
	require.Len(t, names, count)
	require.ElementsMatch(t, names, mdsKeys(t), "keys")

	onHosts := map[string][]string{}
	for _, host := range append([]string{"ceph"}, hosts...) {
		for line := range strings.Lines(sh(host, `
			pgrep -ax ceph-mds | while read -r pid _ _ _ id _; do echo process "mds.$id" "$pid"; done
			ls `+hostRoot+`/daemons | sed 's/^/folder /'
			cd /etc/systemd/system
			ls | sed -n 's/^orchd-\(.*\)\.service.*/unit \1/p'
			ls multi-user.target.wants | sed -n 's/^orchd-\(.*\)\.service/link \1/p'`).OK(t)) {
			fields := strings.Fields(line)
			onHosts[fields[0]] = append(onHosts[fields[0]], fields[1])
			if m, ok := found[fields[1]]; ok && fields[0] == "process" {
				m.Host = host
				m.PID, _ = strconv.Atoi(fields[2])
				found[fields[1]] = m
			}
		}
	}
	for _, kind := range []string{"process", "folder", "unit", "link"} {
		require.ElementsMatch(t, names, onHosts[kind], kind)
	}

	listed := ctlJSON[[]apiv1.Daemon](t, "ps")
	require.Len(t, listed, count)
	for _, d := range listed {
		m := found[d.Name]
		require.Equal(t, fmt.Sprint("Running", m.Host, rackOf[m.Host], m.PID), fmt.Sprint(string(d.State), d.Host, d.Rack, d.PID), d.Name)
		require.Positive(t, m.JoinFS, "mds_join_fs of %s", d.Name)
	}
	return found
}

func activeOf(t *testing.T, daemons map[string]mds) mds {
	t.Helper()
	active := slices.DeleteFunc(slices.Collect(maps.Values(daemons)), func(m mds) bool { return m.State != "up:active" })
	require.Len(t, active, 1)
	return active[0]
}

func perRack(daemons map[string]mds) []int {
	counts := make([]int, 3)
	for _, m := range daemons {
		counts[rackOf[m.Host][1]-'1']++
	}
	return counts
}

// requireUntouched checks that each daemon that is in both is the same process in the same role.
func requireUntouched(t *testing.T, before, after map[string]mds) {
	t.Helper()
	survivors := 0
	for name, m := range after {
		if old, survived := before[name]; survived {
			survivors++
			require.Equal(t, old, m)
		}
	}
	require.Equal(t, min(len(before), len(after)), survivors)
}

// cephFS runs Python with fs mounted by a real client.
func cephFS(t *testing.T, code string) string {
	t.Helper()
	return sh(cephClient, `timeout 100 /usr/bin/python3 - <<'PY'
import cephfs
fs = cephfs.LibCephFS(conffile="/etc/ceph/ceph.conf")
fs.mount(filesystem_name="myfs")
`+code+`
fs.shutdown()
PY`).OK(t)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	cephFS(t, fmt.Sprintf("f = fs.open(%q, 'w', 0o644); fs.write(f, b%q, 0); fs.fsync(f, False); fs.close(f)", path, text))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	return cephFS(t, fmt.Sprintf("f = fs.open(%q, 'r'); print(fs.read(f, 0, 4096).decode(), end=''); fs.close(f)", path))
}

func fsEpoch(t *testing.T) int {
	t.Helper()
	return clitest.Decode[struct{ Epoch int }](t, sh("ceph", "ceph fs dump --format json").OK(t)).Epoch
}

// rankHolders has the GID of each MDS that has held a rank in any of Ceph's maps since the epoch.
func rankHolders(t *testing.T, since int) map[int]bool {
	t.Helper()
	holders := map[int]bool{}
	dumps := sh("ceph", fmt.Sprintf("seq -f 'fs dump %%g' %d %d | ceph --format json", since, fsEpoch(t))).OK(t)
	for dump := range strings.FieldsFuncSeq(dumps, func(r rune) bool { return r == '\n' }) {
		for _, fs := range clitest.Decode[struct {
			Filesystems []struct{ MDSMap struct{ Up map[string]int } }
		}](t, dump).Filesystems {
			for _, gid := range fs.MDSMap.Up {
				holders[gid] = true
			}
		}
	}
	return holders
}

// keepWriting has a client write files in a new folder until verify is called, which reads them all back.
func keepWriting(t *testing.T, folder string) (verify func()) {
	t.Helper()
	path := `"` + folder + `/%d" % n`
	stop := python(t, `
import cephfs
fs = cephfs.LibCephFS(conffile="/etc/ceph/ceph.conf")
fs.mount(filesystem_name="myfs")
fs.mkdir("`+folder+`", 0o755)
n = 0
print("writing")
while going():
    f = fs.open(`+path+`, "w", 0o644); fs.write(f, b"%d" % n, 0); fs.fsync(f, False); fs.close(f)
    n += 1
    time.sleep(0.1)
fs.shutdown()
print(n)`)
	return func() {
		written := clitest.Decode[int](t, stop())
		require.Greater(t, written, 10)
		cephFS(t, fmt.Sprintf("for n in range(%d): f = fs.open(%s, 'r'); assert fs.read(f, 0, 99) == b'%%d' %% n; fs.close(f)", written, path))
	}
}
