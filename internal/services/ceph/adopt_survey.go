package ceph

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
)

//go:embed adopt.sh
var adoptScript string

// unitPrefixes are what Ceph's own units start with, and what takes that place in the name of a daemon.
var unitPrefixes = map[string]string{
	"ceph-mon@": TypeMon + ".", "ceph-mgr@": TypeMgr + ".", "ceph-osd@": TypeOSD + ".", "ceph-mds@": TypeMDS + ".", "ceph-radosgw@rgw.": TypeRGW + ".",
}

// hostSurvey is what one host has of Ceph.
type hostSurvey struct {
	host string
	conf confFile
	// units has those that run, by the name of their daemon.
	units map[string]string
	// own has the service of each OSD that runs from a unit of orchd's.
	own map[string]string
	// stores names the monitors that have one in the usual place.
	stores map[string]bool
	// volumes are by the UUID of their OSD.
	volumes map[string][]foundVolume
	err     error
}

type foundVolume struct {
	volume
	// kind is lsblk's type of the device, or unlabelled.
	kind string
}

// surveyHosts asks every host on which orchd is root.
func surveyHosts(ctx context.Context, fleet services.Fleet) (surveys []*hostSurvey) {
	for _, h := range fleet.Hosts() {
		if h.SSH.Root() {
			surveys = append(surveys, &hostSurvey{host: h.Name})
		}
	}
	parallel.For(len(surveys), func(i int) {
		s := surveys[i]
		var out string
		out, s.err = onHost(ctx, fleet.Read, s.host, volumesScript+adoptScript, sshexec.Call("survey"), toolTimeout)
		s.read(out)
	})
	return surveys
}

func (s *hostSurvey) read(out string) {
	s.units, s.stores, s.volumes = map[string]string{}, map[string]bool{}, map[string][]foundVolume{}
	s.own = map[string]string{}
	var conf strings.Builder
	for line := range strings.Lines(out) {
		kind, rest, _ := strings.Cut(line, " ")
		switch fields := strings.Fields(rest); {
		case kind == "conf":
			conf.WriteString(rest)
		case kind == "store" && len(fields) == 1:
			s.stores[fields[0]] = true
		case kind == "unit" && len(fields) == 1:
			s.readUnit(fields[0])
		case kind == "own" && len(fields) == 2:
			s.own[strings.TrimSuffix(strings.TrimPrefix(fields[0], "orchd-"), ".service")] = fields[1]
		case kind == "volume" && len(fields) == 7:
			size, _ := strconv.ParseInt(fields[2], 10, 64) // it is only shown
			v := volume{Role: fields[1], Size: size, Group: strings.TrimPrefix(fields[4], "-"), Path: fields[5], LUKS: strings.TrimPrefix(fields[6], "-")}
			s.volumes[fields[0]] = append(s.volumes[fields[0]], foundVolume{volume: v, kind: fields[3]})
		}
	}
	s.conf = parseConf(conf.String())
}

func (s *hostSurvey) readUnit(unit string) {
	for prefix, kind := range unitPrefixes {
		if instance, found := strings.CutPrefix(strings.TrimSuffix(unit, ".service"), prefix); found {
			s.units[kind+instance] = unit
		}
	}
}

// daemonMetadata is an entry of "ceph mon metadata" and its kin.
type daemonMetadata struct {
	// An OSD has an ID in place of a name.
	Name     string `json:"name"`
	ID       int    `json:"id"`
	Hostname string `json:"hostname"`
	Banner   string `json:"ceph_version"`
	// Image is set for a daemon in a container.
	Image string `json:"container_image"`
}

func (m daemonMetadata) shortHostname() string {
	short, _, _ := strings.Cut(m.Hostname, ".")
	return short
}

// foreignCluster is what Ceph says of a cluster that is about to be adopted.
type foreignCluster struct {
	observation
	managers mgrMap
	fsMap    fsMap
	options  []option
	keys     map[string]string
	gateways []gatewayMetadata
}

// readForeignCluster refuses one that has daemons in containers.
func readForeignCluster(ctx context.Context, fleet services.Fleet) (c foreignCluster, err error) {
	if c.observation, err = observe(ctx, fleet, false); err != nil {
		return c, err
	}
	var keys keyList
	var monKey []struct {
		Key string `json:"key"`
	}
	var monitors, managers []daemonMetadata
	var osds []daemonMetadata
	var gateways serviceMap
	commands := []command{
		{"mgr", "dump"}, {"fs", "dump"}, {"config", "dump"}, {"auth", "ls"}, {"auth", "get", monEntity},
		{"mon", "metadata"}, {"mgr", "metadata"}, {"osd", "metadata"},
	}
	if c.status.MgrMap.Available {
		commands = append(commands, command{"service", "dump"})
	}
	answers := []any{&c.managers, &c.fsMap, &c.options, &keys, &monKey, &monitors, &managers, &osds, &gateways}
	if err := askCeph(ctx, fleet, commands, answers[:len(commands)]...); err != nil {
		return c, err
	}
	c.keys, c.gateways = keys.byEntity(), gateways.gateways()
	for _, entry := range monKey {
		c.keys[monEntity] = entry.Key
	}
	if other := orchestratorIn(c.options); other != "" && other != orchModule {
		return c, fmt.Errorf("%s manages this cluster, and orchd adopts only daemons that run from packages", other)
	}
	for _, list := range [][]daemonMetadata{monitors, managers, osds} {
		for _, m := range list {
			if m.Image != "" {
				return c, fmt.Errorf("a daemon on %s runs in a container, as cephadm's do, and orchd adopts only daemons that run from packages", m.Hostname)
			}
		}
	}
	return c, nil
}
