package ceph

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// These are the parts of Ceph's answers that we use.

// quorumStatus is that of "ceph quorum_status".
type quorumStatus struct {
	Quorum []string `json:"quorum_names"`
	Leader string   `json:"quorum_leader_name"`
	MonMap struct {
		Epoch int       `json:"epoch"`
		FSID  string    `json:"fsid"`
		Mons  []monInfo `json:"mons"`
	} `json:"monmap"`
}

type monInfo struct {
	Name  string `json:"name"`
	Addrs struct {
		List []struct {
			Type string `json:"type"`
			Addr string `json:"addr"`
		} `json:"addrvec"`
	} `json:"public_addrs"`
}

func (q quorumStatus) has(name string) bool {
	return slices.ContainsFunc(q.MonMap.Mons, func(m monInfo) bool { return m.Name == name })
}

// addrs is as in mon_host.
func (m monInfo) addrs() string {
	var addrs []string
	for _, a := range m.Addrs.List {
		addrs = append(addrs, a.Type+":"+a.Addr)
	}
	return "[" + strings.Join(addrs, ",") + "]"
}

// mgrMap is that of "ceph mgr dump".
type mgrMap struct {
	Active    string  `json:"active_name"`
	Available bool    `json:"available"`
	Standbys  []named `json:"standbys"`
}

func (m mgrMap) names() (names []string) {
	for _, standby := range m.Standbys {
		names = append(names, standby.Name)
	}
	if m.Active != "" {
		names = append(names, m.Active)
	}
	return names
}

// osdMap is that of "ceph osd dump".
type osdMap struct {
	FSID         string              `json:"fsid"`
	LastUpChange string              `json:"last_up_change"`
	NearFull     float64             `json:"nearfull_ratio"`
	Pools        []poolInfo          `json:"pools"`
	OSDs         []osdInfo           `json:"osds"`
	BucketFlags  map[string][]string `json:"crush_node_flags"`
	// Flags are separated by commas.
	Flags           string `json:"flags"`
	RequiredRelease string `json:"require_osd_release"`
}

type poolInfo struct {
	Name string `json:"pool_name"`
	Size int    `json:"size"`
	Rule int    `json:"crush_rule"`
}

type osdInfo struct {
	ID     int    `json:"osd"`
	UUID   string `json:"uuid"`
	Up     int    `json:"up"`
	In     int    `json:"in"`
	UpFrom int    `json:"up_from"`
	// Reweight is 0 for one that is out, and at most 1.
	Reweight float64  `json:"weight"`
	State    []string `json:"state"`
}

func osdName(id int) string { return fmt.Sprint(TypeOSD, ".", id) }

func (o osdInfo) name() string { return osdName(o.ID) }

func (o osdInfo) destroyed() bool { return slices.Contains(o.State, "destroyed") }

// isMissed reports whether the OSD has booted once, and is down while data is still mapped to it.
func (o osdInfo) isMissed() bool { return o.Up == 0 && o.In == 1 && o.UpFrom > 0 && !o.destroyed() }

func (m osdMap) find(match func(osdInfo) bool) (osdInfo, bool) {
	if i := slices.IndexFunc(m.OSDs, match); i >= 0 {
		return m.OSDs[i], true
	}
	return osdInfo{}, false
}

// byUUID is the only lookup that a destructive step may rely on, since Ceph gives an ID out again.
func (m osdMap) byUUID(uuid string) (osdInfo, bool) {
	return m.find(func(o osdInfo) bool { return o.UUID == uuid && !o.destroyed() })
}

func (m osdMap) byName(daemon string) (osdInfo, bool) {
	return m.find(func(o osdInfo) bool { return o.name() == daemon })
}

// statsLag is how long the statistics of placement groups may take to show that an OSD has come or gone.
const statsLag = 12 * time.Second

// statsMayLag goes by the leader's clock. One that is far from the monitors' makes it false, never true for good.
func (m osdMap) statsMayLag(now time.Time) bool {
	changed, err := time.Parse("2006-01-02T15:04:05.999999-0700", m.LastUpChange)
	return err == nil && now.Sub(changed).Abs() < statsLag
}

// clusterStatus is that of "ceph status".
type clusterStatus struct {
	FSID   string `json:"fsid"`
	Health struct {
		Status string                 `json:"status"`
		Checks map[string]healthCheck `json:"checks"`
	} `json:"health"`
	MgrMap struct {
		Available bool `json:"available"`
	} `json:"mgrmap"`
	PGMap pgMap `json:"pgmap"`
}

type healthCheck struct {
	Severity string `json:"severity"`
	Muted    bool   `json:"muted"`
	Summary  struct {
		Message string `json:"message"`
	} `json:"summary"`
}

// The values of a status, and of a check's severity.
const (
	healthOK    = "HEALTH_OK"
	healthError = "HEALTH_ERR"
)

type pgMap struct {
	States []struct {
		Name  string `json:"state_name"`
		Count int    `json:"count"`
	} `json:"pgs_by_state"`
	PGs     int   `json:"num_pgs"`
	Pools   int   `json:"num_pools"`
	Objects int64 `json:"num_objects"`
	Used    int64 `json:"bytes_used"`
	Total   int64 `json:"bytes_total"`
}

// count is that of the placement groups which are in any of the states.
func (m pgMap) count(states ...string) (count int) {
	for _, group := range m.States {
		if slices.ContainsFunc(strings.Split(group.Name, "+"), func(state string) bool { return slices.Contains(states, state) }) {
			count += group.Count
		}
	}
	return count
}

// lacking counts those that have fewer good copies than they should, or of which that is not known.
func (m pgMap) lacking() int {
	return m.count("degraded", "undersized", "peering", "activating", "stale", "unknown", "down", "incomplete")
}

// catchingUp counts those that are on their way back to all the copies which they can have.
func (m pgMap) catchingUp() int {
	count := m.count("peering", "activating", "recovering", "recovery_wait")
	for _, group := range m.States {
		if strings.Contains(group.Name, "degraded") && strings.Contains(group.Name, "backfill") {
			count += group.Count
		}
	}
	return count
}

// osdUsage is that of "ceph osd df", which only a manager answers.
type osdUsage struct {
	Nodes []usedOSD `json:"nodes"`
}

type usedOSD struct {
	ID      int   `json:"id"`
	KiB     int64 `json:"kb"`
	UsedKiB int64 `json:"kb_used"`
	PGs     int   `json:"pgs"`
}

func (u osdUsage) byID() map[int]usedOSD {
	all := map[int]usedOSD{}
	for _, node := range u.Nodes {
		all[node.ID] = node
	}
	return all
}

// keyList is that of "ceph auth ls".
type keyList struct {
	Keys []struct {
		Entity string `json:"entity"`
		Key    string `json:"key"`
	} `json:"auth_dump"`
}

func (l keyList) byEntity() map[string]string {
	keys := map[string]string{}
	for _, k := range l.Keys {
		keys[k.Entity] = k.Key
	}
	return keys
}

// serviceMap is that of "ceph service dump".
type serviceMap struct {
	Services struct {
		RGW struct {
			Daemons map[string]json.RawMessage `json:"daemons"`
		} `json:"rgw"`
	} `json:"services"`
}

type gatewayMetadata struct {
	ID             string `json:"id"`
	Banner         string `json:"ceph_version"`
	Zone           string `json:"zone_name"`
	Frontend       string `json:"frontend_config#0"`
	SecondFrontend string `json:"frontend_config#1"`
	startEpoch     int
}

// gateways are in order of ID. One that has restarted is listed once, as it is now, though the map has it twice for a while.
func (m serviceMap) gateways() (gateways []gatewayMetadata) {
	for _, entry := range m.Services.RGW.Daemons {
		var daemon struct {
			StartEpoch int             `json:"start_epoch"`
			Metadata   gatewayMetadata `json:"metadata"`
		}
		// One entry is a summary, not a daemon.
		if json.Unmarshal(entry, &daemon) == nil {
			daemon.Metadata.startEpoch = daemon.StartEpoch
			gateways = append(gateways, daemon.Metadata)
		}
	}
	slices.SortFunc(gateways, func(a, b gatewayMetadata) int {
		return cmp.Or(strings.Compare(a.ID, b.ID), cmp.Compare(b.startEpoch, a.startEpoch))
	})
	return slices.CompactFunc(gateways, func(a, b gatewayMetadata) bool { return a.ID == b.ID })
}
