package ceph

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/words"
)

const (
	rgwAdmin    = "radosgw-admin"
	rgwRootPool = ".rgw.root"
	defaultZone = "default"
	// unfinishedKey names the zone that orchd is making, so that a try which was cut short is taken up again.
	unfinishedKey = "orchd/unfinished-zone"
)

// site is a zone and what it belongs to. An old one may have no realm.
type site struct {
	realm, zonegroup, zone string
	// missing is set for the first zone of a cluster, which has yet to be made.
	missing bool
}

type zoneList struct {
	Default string   `json:"default_info"`
	Names   []string `json:"zones"`
}

type zonegroup struct {
	Name    string `json:"name"`
	RealmID string `json:"realm_id"`
	Zones   []struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	} `json:"zones"`
}

func askRGW[T any](ctx context.Context, fleet services.Fleet, args ...string) (answer T, err error) {
	out, err := runTool(ctx, fleet, fleet.Read, sshexec.Call("tool", append([]string{toolSeconds, rgwAdmin}, args...)...))
	if err == nil {
		err = json.Unmarshal([]byte(out), &answer)
	}
	if err != nil {
		err = fmt.Errorf("%s %s: %w", rgwAdmin, strings.Join(args, " "), err)
	}
	return answer, err
}

// findSite changes nothing. Where a cluster has zones already, a new one could be meant
// to mirror another or to stand alone, so only the first is one that orchd will make.
func findSite(ctx context.Context, fleet services.Fleet, want RGWConfig) (s site, err error) {
	// radosgw-admin would make the pool just to look in it.
	var pools []string
	var records map[string]string
	var zones zoneList
	err = askCeph(ctx, fleet, []command{{"osd", "pool", "ls"}, {"config-key", "dump", unfinishedKey}}, &pools, &records)
	if err == nil && slices.Contains(pools, rgwRootPool) && records[unfinishedKey] != cmp.Or(want.Zone, defaultZone) {
		zones, err = askRGW[zoneList](ctx, fleet, "zone", "list")
	}
	if err != nil {
		return s, err
	}
	switch {
	case len(zones.Names) == 0:
		zone := cmp.Or(want.Zone, defaultZone)
		return site{realm: cmp.Or(want.Realm, zone), zonegroup: cmp.Or(want.Zonegroup, zone), zone: zone, missing: true}, nil
	case want.Zone == "" && len(zones.Names) == 1:
		want.Zone = zones.Names[0]
	case want.Zone != "" && !slices.Contains(zones.Names, want.Zone):
		alone := site{realm: cmp.Or(want.Realm, want.Zone), zonegroup: cmp.Or(want.Zonegroup, want.Zone), zone: want.Zone}
		return s, fmt.Errorf("there is no zone %s%s: Ceph has %s. To make one that stands alone, run:\n  %s\nTo mirror another, see %s zone create --help",
			want.Zone, words.DidYouMean(want.Zone, zones.Names), strings.Join(zones.Names, ", "), alone.recipe(), rgwAdmin)
	}
	if s, err = locate(ctx, fleet, want.Zone, zones.Default); err != nil {
		return s, err
	}
	if want.Zonegroup != "" && want.Zonegroup != s.zonegroup || want.Realm != "" && want.Realm != s.realm {
		return s, fmt.Errorf("zone %s is in zonegroup %s and realm %s, which is not what was given", s.zone, s.zonegroup, cmp.Or(s.realm, "(none)"))
	}
	return s, nil
}

// locate finds the zone with the name, or without one, with the ID.
func locate(ctx context.Context, fleet services.Fleet, name, id string) (s site, err error) {
	groups, err := askRGW[struct {
		Names []string `json:"zonegroups"`
	}](ctx, fleet, "zonegroup", "list")
	if err != nil {
		return s, err
	}
	for _, groupName := range groups.Names {
		group, err := askRGW[zonegroup](ctx, fleet, "zonegroup", "get", "--rgw-zonegroup="+groupName)
		if err != nil {
			return s, err
		}
		for _, zone := range group.Zones {
			if zone.Name != name && (name != "" || zone.ID != id) {
				continue
			}
			var realm named
			if group.RealmID != "" {
				realm, err = askRGW[named](ctx, fleet, "realm", "get", "--realm-id="+group.RealmID)
			}
			return site{realm: realm.Name, zonegroup: group.Name, zone: zone.Name}, err
		}
	}
	if name == "" {
		return s, fmt.Errorf("none of Ceph's zones is the default; give rgw_zone")
	}
	return s, fmt.Errorf("zone %s is in no zonegroup; run %s zonegroup add --rgw-zonegroup=GROUP --rgw-zone=%[1]s", name, rgwAdmin)
}

type named struct {
	Name string `json:"name"`
}

// steps are the commands that make the site, in order.
func (s site) steps(flags ...string) [][]string {
	realm := "--rgw-realm=" + s.realm
	group := "--rgw-zonegroup=" + s.zonegroup
	zone := "--rgw-zone=" + s.zone
	return [][]string{
		append([]string{rgwAdmin, "realm", "create", realm}, flags...),
		append([]string{rgwAdmin, "zonegroup", "create", realm, group, "--master"}, flags...),
		append([]string{rgwAdmin, "zone", "create", realm, group, zone, "--master"}, flags...),
		{rgwAdmin, "period", "update", "--commit", realm, group, zone},
	}
}

func (s site) recipe() string {
	var lines []string
	for _, step := range s.steps() {
		lines = append(lines, strings.Join(step, " "))
	}
	return strings.Join(lines, "\n  ")
}

// create uses whatever exists already. Only the last step has to succeed, and it needs all the others.
func (s site) create(ctx context.Context, fleet services.Fleet) error {
	var calls string
	for _, step := range s.steps("--default") {
		calls += sshexec.Call("tool", append([]string{toolSeconds}, step...)...)
	}
	_, err := runCeph(ctx, fleet, fleet.Change, command{"config-key", "set", unfinishedKey, s.zone})
	if err == nil {
		_, err = runTool(ctx, fleet, fleet.Change, calls)
	}
	if err == nil {
		_, err = runCeph(ctx, fleet, fleet.Change, command{"config-key", "rm", unfinishedKey})
	}
	if err != nil {
		return fmt.Errorf("cannot make zone %s: %w", s.zone, err)
	}
	return nil
}

func (s site) settings() []string {
	settings := []string{"rgw_zone = " + s.zone, "rgw_zonegroup = " + s.zonegroup}
	if s.realm != "" {
		settings = append(settings, "rgw_realm = "+s.realm)
	}
	return settings
}
