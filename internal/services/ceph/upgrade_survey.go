package ceph

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/services"
)

// daemonVersion is what a daemon ran when it last told the monitors. One that is down is still listed.
type daemonVersion struct {
	name    string
	version version
	release string
}

// versionSurvey is the cluster's daemons by their versions.
type versionSurvey struct {
	osds    osdMap
	running []daemonVersion
	// unknown names the daemons of the maps whose version Ceph does not give.
	unknown []string
}

// surveyVersions goes by the maps, since the monitors keep the metadata of some daemons that are gone.
func surveyVersions(ctx context.Context, fleet services.Fleet) (s versionSurvey, err error) {
	var quorum quorumStatus
	var managers mgrMap
	var fs fsMap
	var gateways serviceMap
	var mons, mgrs, osds, mdss []daemonMetadata
	commands := []command{
		{"quorum_status"}, {"mgr", "dump"}, {"osd", "dump"}, {"fs", "dump"},
		{"mon", "metadata"}, {"mgr", "metadata"}, {"osd", "metadata"}, {"mds", "metadata"}, {"service", "dump"},
	}
	if err := askCeph(ctx, fleet, commands, &quorum, &managers, &s.osds, &fs, &mons, &mgrs, &osds, &mdss, &gateways); err != nil {
		return s, unavailable{err}
	}
	cluster, err := readCluster(fleet)
	if err != nil {
		return s, err
	}
	if err := cluster.checkFSID(s.osds.FSID); err != nil {
		return s, err
	}
	banners := map[string]string{}
	for kind, all := range map[string][]daemonMetadata{TypeMon: mons, TypeMgr: mgrs, TypeMDS: mdss} {
		for _, m := range all {
			banners[kind+"."+m.Name] = m.Banner
		}
	}
	for _, m := range osds {
		banners[osdName(m.ID)] = m.Banner
	}
	for _, name := range namesInMaps(quorum, managers, s.osds, fs) {
		s.add(name, banners[name])
	}
	for _, gateway := range gateways.gateways() {
		s.add(TypeRGW+"."+gateway.ID, gateway.Banner)
	}
	return s, nil
}

// namesInMaps leaves out an OSD that has been destroyed or has never run, since that has no data of any version.
func namesInMaps(quorum quorumStatus, managers mgrMap, osds osdMap, fs fsMap) (names []string) {
	for _, m := range quorum.MonMap.Mons {
		names = append(names, TypeMon+"."+m.Name)
	}
	for _, name := range managers.names() {
		names = append(names, TypeMgr+"."+name)
	}
	for _, info := range osds.OSDs {
		if !info.destroyed() && info.UpFrom > 0 {
			names = append(names, info.name())
		}
	}
	return append(names, slices.Sorted(maps.Keys(fs.health()))...)
}

func (s *versionSurvey) add(name, banner string) {
	if v, release, err := parseBanner(banner); err == nil {
		s.running = append(s.running, daemonVersion{name: name, version: v, release: release})
	} else {
		s.unknown = append(s.unknown, name)
	}
}

func (s versionSurvey) check(daemon string, wanted version) error {
	i := slices.IndexFunc(s.running, func(d daemonVersion) bool { return d.name == daemon })
	switch {
	case i < 0:
		return fmt.Errorf("the monitors do not say which version %s runs", daemon)
	case s.running[i].version.compare(wanted) != 0:
		return fmt.Errorf("%s runs %v, not %v", daemon, s.running[i].version, wanted)
	}
	return nil
}

func (s versionSurvey) names() []string {
	names := slices.Clone(s.unknown)
	for _, d := range s.running {
		names = append(names, d.name)
	}
	return names
}
