//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

const (
	cephExample = "examples/ceph.yaml"
	cephHosts   = "e2e/testdata/ceph-hosts.sh"
	// recoveryLimit allows for a backfill, with all of Ceph on a small machine.
	recoveryLimit = 6 * time.Minute
)

// freshForCeph is freshBare for a test that builds a cluster. Afterwards it takes that apart as an operator would, and wipes the disks.
func freshForCeph(t *testing.T) {
	t.Helper()
	freshBare(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(ctl("status").Stdout, ctl("ps").Stdout, ctl("osd", "ls").Stdout, ctl("ceph", "status").Stdout)
		}
		for _, h := range ctlJSON[[]apiv1.Host](t, "host", "ls") {
			if h.Status == "maintenance" {
				ctl("host", "maintenance", "exit", h.Name, "--detach").OK(t)
			}
		}
		start("", cephHosts, "reset")().OK(t)
	})
}

// buildCluster applies the example, and gives the cephClient its tools and the admin key.
func buildCluster(t *testing.T) {
	t.Helper()
	ctl("apply", "-f", cephExample, "--yes").OK(t)
	equipClient(t)
}

func equipClient(t *testing.T) {
	t.Helper()
	const keyring = "/etc/ceph/ceph.client.admin.keyring"
	if serversOnHosts {
		sh(cephClient, "cat >/etc/ceph/ceph.conf <<'CONF'\n"+sh("h1", "cat /etc/ceph/ceph.conf").OK(t)+"CONF").OK(t)
	}
	key := sh("h1", "cat "+keyring).OK(t)
	sh(cephClient, fmt.Sprintf("cat >%s <<'KEY'\n%sKEY\ncommand -v s3cmd || apt-get install -qq -y --no-install-recommends s3cmd python3-cephfs", keyring, key)).OK(t)
	// Ceph's defaults spare spinning disks, and would make each drain of a nearly empty OSD take minutes.
	sh(cephClient, "printf 'config set osd %s\\n' 'osd_max_backfills 16' 'osd_recovery_max_active 16' 'osd_recovery_sleep_hdd 0' | ceph").OK(t)
}

// askCeph decodes Ceph's own answer.
func askCeph[T any](t require.TestingT, command string) T {
	return clitest.Decode[T](t, sh(cephClient, "timeout 60 ceph --format json "+command).OK(t))
}

type osdDump struct {
	FSID  string
	OSDs  []osdEntry
	Pools []struct {
		Name string `json:"pool_name"`
		Size int
		Rule int `json:"crush_rule"`
	}
	Flags map[string][]string `json:"crush_node_flags"`
}

type osdEntry struct {
	OSD, Up, In int
	UUID        string
	UpFrom      int `json:"up_from"`
	State       []string
}

type crushNode struct {
	ID       int
	Name     string
	Type     string
	Children []int
	Weight   float64 `json:"crush_weight"`
}

// crushParents has the bucket above each OSD and bucket.
func crushParents(t require.TestingT) map[string]string {
	nodes := askCeph[struct{ Nodes []crushNode }](t, "osd tree").Nodes
	parents := map[string]string{}
	for _, parent := range nodes {
		for _, child := range nodes {
			if slices.Contains(parent.Children, child.ID) {
				parents[child.Name] = parent.Name
			}
		}
	}
	return parents
}

// osdOn returns the ID of the host's only OSD, by Ceph's map.
func osdOn(t *testing.T, host string) string {
	t.Helper()
	ids := askCeph[[]int](t, "osd ls-tree "+host)
	require.Len(t, ids, 1)
	return fmt.Sprint(ids[0])
}

func quorum(t require.TestingT) (inMap, inQuorum []string) {
	status := askCeph[struct {
		Names  []string `json:"quorum_names"`
		MonMap struct{ Mons []struct{ Name string } }
	}](t, "quorum_status")
	for _, m := range status.MonMap.Mons {
		inMap = append(inMap, m.Name)
	}
	return slices.Sorted(slices.Values(inMap)), slices.Sorted(slices.Values(status.Names))
}

// awaitRecovered waits until Ceph finds itself healthy, with every placement group clean.
func awaitRecovered(t *testing.T) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		status := askCeph[struct {
			Health struct {
				Status string
				Checks map[string]any
			}
			PGMap struct {
				States []struct {
					Name string `json:"state_name"`
				} `json:"pgs_by_state"`
			}
		}](c, "status")
		assert.Equal(c, "HEALTH_OK", status.Health.Status, status.Health.Checks)
		for _, state := range status.PGMap.States {
			assert.True(c, strings.HasPrefix(state.Name, "active+clean"), state.Name)
		}
	}, recoveryLimit, 2*time.Second)
}

// requireOneCopyInEachRack checks every placement group.
func requireOneCopyInEachRack(t *testing.T) {
	t.Helper()
	parents := crushParents(t)
	groups := askCeph[struct {
		Stats []struct {
			PGID string
			Up   []int
		} `json:"pg_stats"`
	}](t, "pg ls").Stats
	require.NotEmpty(t, groups)
	for _, pg := range groups {
		var racks []string
		for _, id := range pg.Up {
			racks = append(racks, parents[parents[fmt.Sprint("osd.", id)]])
		}
		require.ElementsMatch(t, []string{"r1", "r2", "r3"}, racks, pg.PGID)
	}
}

// cephPIDs has the process of each of Ceph's daemons, as the hosts list them.
func cephPIDs(t *testing.T) (pids []string) {
	t.Helper()
	for _, host := range hosts {
		for pid := range strings.FieldsSeq(sh(host, "ps -o pid= -C ceph-mon,ceph-mgr,ceph-osd,ceph-mds,radosgw || test $? = 1").OK(t)) {
			pids = append(pids, host+":"+pid)
		}
	}
	return pids
}

// requireS3 writes an object through the gateway, and reads it and all the earlier ones back.
func requireS3(t *testing.T, gateway string, earlier ...string) {
	t.Helper()
	endpoint := gateway + ":8080"
	if len(earlier) == 0 {
		sh(cephClient, "radosgw-admin user create --uid u --display-name u --access-key key --secret secret").OK(t)
		s3(endpoint, "--no-ssl mb s3://bucket --region default").OK(t)
	}
	name := fmt.Sprint("object-", len(earlier))
	sh(cephClient, "echo "+name+" >/tmp/"+name).OK(t)
	s3(endpoint, "--no-ssl --region default put /tmp/"+name+" s3://bucket/").OK(t)
	for _, object := range append(earlier, name) {
		require.Equal(t, object+"\n", s3(endpoint, "--no-ssl --region default -q get s3://bucket/"+object+" -").OK(t))
	}
}
