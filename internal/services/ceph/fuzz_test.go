package ceph

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func FuzzConfFile(f *testing.F) {
	f.Add("[global]\n\tmon host = a, \\\n b ; c\nfsid = '1#'\n[osd]\nmon-host=x\n", `[v2:a:1] "b" \`)
	f.Add("[osd]\nx = \\\nmon_host = 1\n", "a")
	f.Add("[osd]\nx = 1\\", "a")
	f.Fuzz(func(t *testing.T, text, value string) {
		if _, err := parseOption("x", value); err != nil {
			return
		}
		// Ceph drops the space around a value, even inside quotes.
		trimmed := strings.TrimSpace(value)
		require.Equal(t, confFile{"a": {"x": trimmed, "y": "1"}}, parseConf("[a]\n"+setting("x", value)+"\ny = 1\n"), "a value stays in its line")

		want := parseConf(text)
		for _, options := range want {
			delete(options, "mon_host")
		}
		maps.DeleteFunc(want, func(_ string, options map[string]string) bool { return len(options) == 0 })
		if want["global"] == nil {
			want["global"] = map[string]string{}
		}
		want["global"]["mon_host"] = trimmed
		edited := withMonHost(text, value)
		require.Equal(t, want, parseConf(edited), "only mon_host changes in %q", edited)
		require.Equal(t, edited, withMonHost(edited, value), "or the file would be written again at each pass")
	})
}

func FuzzVersions(f *testing.F) {
	f.Add("18", "ceph version 16.2.15-1~deb (6b0e988) pacific (stable)", "pacific")
	f.Add("016.2.7", "ceph version 20.0.0 () t", "\xff")
	f.Fuzz(func(t *testing.T, text, banner, required string) {
		to, err := parseVersion(text)
		if err != nil {
			return
		}
		again, err := parseVersion(to.String())
		require.NoError(t, err)
		require.Equal(t, to, again)
		running, release, err := parseBanner(banner)
		if err != nil {
			require.Less(t, len(err.Error()), 1100)
			return
		}
		require.True(t, len(running) == 3 && majorOf(release) <= 26)
		require.Equal(t, to.compare(running), -running.compare(to))
		if checkUpgradePath(to, []daemonVersion{{name: "d", version: running}}, required) == nil {
			require.True(t, to[0] >= running[0] && to[0] <= running[0]+mostReleasesAtOnce)
			require.GreaterOrEqual(t, slices.Compare(to, running[:len(to)]), 0, "no downgrade passes")
		}
	})
}

func FuzzDiskFilter(f *testing.F) {
	f.Add("931.51G", "SSD", "An SSD", int64(1000204886016))
	f.Add(" 1t : 4 TB", "", "", int64(1<<40-1))
	f.Add(":500G", "x", "", int64(math.MaxInt64))
	f.Fuzz(func(t *testing.T, size, model, diskModel string, bytes int64) {
		sizes, err := parseSizeRange(size)
		if err != nil || bytes <= 0 {
			return
		}
		require.True(t, 0 <= sizes.low && sizes.low <= sizes.high, sizes)
		disk := spec.Disk{Path: "/dev/a", Model: diskModel, Size: bytes}
		bySize, byModel := DiskFilter{Size: size}.matches(disk, ""), DiskFilter{Model: model}.matches(disk, "")
		both := DiskFilter{Size: size, Model: model}
		require.Equal(t, bySize && (byModel || model == ""), both.matches(disk, ""))
		require.Equal(t, bySize || byModel, both.matches(disk, logicOr))
		require.False(t, DiskFilter{Limit: 1}.matches(disk, logicOr), "a filter that describes nothing takes no disk")
		require.Equal(t, model == disk.Path, DiskFilter{Paths: []DiskPath{{Path: model}}}.matches(disk, logicOr))
		if low, high, isRange := strings.Cut(size, ":"); isRange && strings.TrimSpace(low) != "" && strings.TrimSpace(high) != "" {
			require.Equal(t, bySize, DiskFilter{Size: low + ":"}.matches(disk, "") && DiskFilter{Size: ":" + high}.matches(disk, ""))
		}
	})
}

// decodeAll reads one text as each of Ceph's answers, whose fields do not clash.
func decodeAll(text string, answers ...any) bool {
	return !slices.ContainsFunc(answers, func(answer any) bool { return json.Unmarshal([]byte(text), answer) != nil })
}

func FuzzCapacity(f *testing.F) {
	const nodes = `"nodes": [{"id": -1, "name": "default", "type": "root", "children": [-2, -3]}, {"id": -2, "name": "a", "type": "host", "children": [0]},
		{"id": -3, "name": "b", "type": "host", "children": [1]},
		{"id": 0, "name": "osd.0", "type": "osd", "crush_weight": 1, "kb": 9, "kb_used": 1}, {"id": 1, "name": "osd.1", "type": "osd", "crush_weight": 1, "kb": 9}]`
	const rules = `[{"steps": [{"op": "take", "item_name": "default"}, {"op": "choose", "num": 0, "type": "host"}, {"op": "choose", "num": 1, "type": "osd"}]}]`
	f.Add(`{"nearfull_ratio": 0.85, "pools": [{"size": 1}], "osds": [{"osd": 0, "up": 1, "in": 1}, {"osd": 1, "up": 1, "in": 1}], `+nodes+`}`, rules)
	f.Add(`{"pools": [{"size": 2}], "osds": [{"osd": 0}], `+nodes+`}`, rules)
	f.Add(`{"pools": [{}], "osds": [{}], "nodes": [{"name": "osd.0", "children": [0]}]}`, `[{"steps": [{"op": "choose"}, {"op": "choose"}]}]`)
	f.Add(`{"pools": [{"size": 3}]}`, `[{"steps": [{"op": "choose"}, {"op": "choose", "num": 4294967296}, {"op": "choose", "num": 4294967296}]}]`)
	f.Fuzz(func(t *testing.T, text, rules string) {
		var c capacity
		if !decodeAll(text, &c.osds, &c.tree, &c.usage) || !decodeAll(rules, &c.rules) {
			return
		}
		needs, err := c.needs()
		if err != nil {
			return
		}
		for _, n := range needs {
			require.True(t, n.needed >= 1 && n.needed <= max(n.pool.Size, 1), "%d for %d copies", n.needed, n.pool.Size)
		}
		require.NoError(t, c.checkDrain(nil), "taking nothing away is never refused")
		require.NoError(t, c.checkMove(&c), "nor is moving nothing")
		var all []int
		for _, o := range c.osds.OSDs {
			all = append(all, o.ID)
			require.LessOrEqual(t, len(c.tree.path(o.name())), len(c.tree.Nodes)+1)
		}
		holdsData := slices.ContainsFunc(needs, func(n need) bool {
			_, concerned := c.spaceByDomain(n, all)
			return concerned
		})
		require.Equal(t, holdsData, c.checkDrain(all) != nil, "data cannot move if every OSD leaves")
	})
}

func FuzzMaps(f *testing.F) {
	f.Add(`{"quorum_names": ["a"], "monmap": {"mons": [{"name": "a", "public_addrs": {"addrvec": [{"type": "v2", "addr": "x"}]}}, {"name": "b"}]},
		"active_name": "m", "osds": [{"osd": 1, "uuid": "u", "in": 1, "up_from": 2, "state": ["exists"]}], "flags": "noout", "last_up_change": "x",
		"health": {"status": "HEALTH_WARN", "checks": {"OSD_DOWN": {"severity": "HEALTH_WARN", "summary": {"message": "1 down"}}}},
		"pgmap": {"num_pgs": 2, "pgs_by_state": [{"state_name": "active+degraded", "count": 2}]}}`)
	f.Add(`{"services": {"rgw": {"daemons": {"summary": "", "1": {"start_epoch": 1, "metadata": {"id": "a"}}, "2": {"start_epoch": 2, "metadata": {"id": "a"}}}}},
		"filesystems": [{"mdsmap": {"fs_name": "f", "max_mds": 1, "info": {"gid_1": {"name": "a", "state": "up:active", "rank": 0}}}}], "standbys": [{"name": "b"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var (
			quorum   quorumStatus
			managers mgrMap
			osds     osdMap
			status   clusterStatus
			gateways serviceMap
			fs       fsMap
		)
		if !decodeAll(text, &quorum, &managers, &osds, &status, &gateways, &fs) {
			return
		}
		// Go ranges over a map in another order each time, and what is stored or shown must not follow that.
		for _, judge := range []func() any{
			func() any { return status.failing() },
			func() any { return whyUnhealthy(status, osds) },
			func() any { return slices.Sorted(slices.Values(namesInMaps(quorum, managers, osds, fs))) },
			func() any { return slices.Sorted(maps.Keys(fs.health())) },
			func() any {
				progress, why := recoveryOf(quorum, osds, status, time.Time{})
				return []any{progress, why}
			},
		} {
			require.Equal(t, judge(), judge())
		}
		for _, o := range osds.OSDs {
			found, exists := osds.byUUID(o.UUID)
			require.True(t, o.destroyed() || exists && found.UUID == o.UUID && !found.destroyed())
		}
		for _, mon := range quorum.MonMap.Mons {
			require.True(t, !quorum.healthOf(mon.Name).Ready || slices.Contains(quorum.Quorum, mon.Name), "a monitor outside the quorum is not ready")
		}
		listed := gateways.gateways()
		for i := 1; i < len(listed); i++ {
			require.Less(t, listed[i-1].ID, listed[i].ID)
		}
	})
}

func FuzzNFSReplies(f *testing.F) {
	var replies xdr
	for call := range 3 {
		record := xdr{}.words(call+1, rpcReply, 0, authNone, 0, 0, nfsOK, 0, 1, 0, nfsOK, 1, 2, 3, 4)
		replies = replies.fixed([]byte{0x80, 0, 0, byte(len(record))}).fixed(record) //nolint:gosec // it is short
	}
	f.Add([]byte(replies))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, replies []byte) {
		session, err := openSession(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(replies), io.Discard})
		if err == nil {
			require.True(t, len(session.clientID) == 8 && len(session.sessionID) == 16 && session.calls <= 4)
			require.True(t, bytes.Contains(replies, session.sessionID))
		}
	})
}
