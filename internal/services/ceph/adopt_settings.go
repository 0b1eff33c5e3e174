package ceph

import (
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec"
)

// An adopted daemon reads orchd's ceph.conf in place of its host's. These keep what only the host's had.

// orchdsOwn are the settings that orchd writes itself, or that mean nothing once a cluster exists.
var orchdsOwn = []string{"mon_initial_members", "host", "rgw_frontends"}

// effectiveSettings are those that a ceph.conf gives a daemon, where the narrowest section wins.
func effectiveSettings(conf confFile, daemon string) map[string]string {
	settings := maps.Clone(conf["global"])
	if settings == nil {
		settings = map[string]string{}
	}
	kind, _, _ := strings.Cut(entity(daemon), ".")
	maps.Copy(settings, conf[kind])
	maps.Copy(settings, conf[entity(daemon)])
	return settings
}

func isOrchdsOwn(name string) bool {
	return ownOptions[name] != "" && name != "mds_join_fs" || slices.Contains(orchdsOwn, name)
}

// takeCommon returns the value that all the daemons of a type agree on, and takes it from them. An empty type means any.
func takeCommon(daemons []*adoptedRecord, kind, name string) string {
	value, agreed := commonValue(daemons, kind, name)
	if !agreed {
		return ""
	}
	for _, d := range daemons {
		delete(d.Settings, name)
	}
	return value
}

func commonValue(daemons []*adoptedRecord, kind, name string) (value string, agreed bool) {
	for _, d := range daemons {
		if kind != "" && spec.TypeOf(d.Daemon) != kind {
			continue
		}
		own, has := d.Settings[name]
		if !has || agreed && own != value {
			return "", false
		}
		value, agreed = own, true
	}
	return value, agreed
}

// takeConnection returns the connectionOptions that every daemon of the cluster is going to get.
func takeConnection(daemons []*adoptedRecord) map[string]string {
	connection := map[string]string{}
	for _, name := range connectionOptions {
		if value := takeCommon(daemons, "", name); value != "" {
			connection[name] = value
		}
	}
	return connection
}

// sharedSettings is a ceph.conf with what all the daemons, or all of one type, agree on, for the monitors to hold. Daemons that
// come later then get it too. It leaves out an option that the monitors have anywhere, where it could lose to that or overrule it.
func sharedSettings(daemons []*adoptedRecord, stored []option) string {
	var names []string
	for _, d := range daemons {
		maps.DeleteFunc(d.Settings, func(name, _ string) bool { return isOrchdsOwn(name) })
		names = slices.AppendSeq(names, maps.Keys(d.Settings))
	}
	shared := confFile{"global": {}, TypeMon: {}, TypeMgr: {}, TypeOSD: {}, TypeMDS: {}}
	hasMonitor := slices.ContainsFunc(daemons, func(d *adoptedRecord) bool { return d.Service == TypeMon })
	for _, name := range spec.SortedSet(names) {
		// Without the monitors, these daemons are only a part of the cluster.
		if !hasMonitor || isOfOneHost(name) || slices.ContainsFunc(stored, func(o option) bool { return o.Name == name }) {
			continue
		}
		if value, agreed := commonValue(daemons, "", name); agreed {
			shared["global"][name] = value
			continue
		}
		for _, kind := range []string{TypeMon, TypeMgr, TypeOSD, TypeMDS} {
			if value, agreed := commonValue(daemons, kind, name); agreed {
				shared[kind][name] = value
			}
		}
	}
	return shared.text()
}

// isOfOneHost is true of a setting that would be wrong for another daemon, even if the only one of a type has it.
func isOfOneHost(name string) bool {
	return strings.Contains(name, "_addr") || name == "crush_location"
}

func (f confFile) text() (text string) {
	for _, section := range slices.Sorted(maps.Keys(f)) {
		if lines := settingsOf(f[section]); len(lines) > 0 {
			text += "[" + section + "]\n\t" + strings.Join(lines, "\n\t") + "\n"
		}
	}
	return text
}

func settingNames(conf string) map[string]bool {
	names := map[string]bool{}
	for _, section := range parseConf(conf) {
		for name := range section {
			names[name] = true
		}
	}
	return names
}

// dropStored takes from a daemon the settings that were offered to the monitors for it, and that they now hold.
func (a *adoptedRecord) dropStored(offered confFile, stored []option) {
	maps.DeleteFunc(a.Settings, func(name, _ string) bool {
		return slices.ContainsFunc(stored, func(o option) bool {
			_, wasOffered := offered[o.Section][name]
			return o.Name == name && wasOffered && o.Mask == "" && (o.Section == "global" || o.Section == spec.TypeOf(a.Daemon))
		})
	})
}
