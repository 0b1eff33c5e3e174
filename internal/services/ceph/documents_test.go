package ceph_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/ceph"
	_ "github.com/orchd/orchd/internal/services/drivers"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
)

const groupStart = "service_type: osd\nservice_id: a\nplacement: {label: osd}\n"

func readSet(text string, skipUnsupported bool) (specfile.Set, error) {
	return specfile.Read(specfile.Source{Name: "f", Text: []byte(text), SkipUnsupported: skipUnsupported, IsTended: func(string) bool { return true }})
}

func readService(t *testing.T, text string) spec.Service {
	t.Helper()
	set, err := readSet(text, false)
	require.NoError(t, err)
	require.Len(t, set.Services, 1)
	return set.Services[0].Value
}

func TestADocumentIsReadAndExportedAsItself(t *testing.T) {
	all := ceph.DiskFilter{All: true}
	for name, c := range map[string]struct {
		text string
		want spec.Config
	}{
		"a bare cluster": {"service_type: ceph", ceph.ClusterConfig{}},
		"a whole cluster": {
			`service_type: ceph
config: {osd pool default size: 2}
spec:
  public_network: "192.0.2.0/24, 2001:db8::/32"
  cluster_network: [198.51.100.0/24, 203.0.113.0/24]
  failure_domain: rack
  filesystems: [b, a, b]`,
			ceph.ClusterConfig{
				Common:        ceph.Common{Options: map[string]string{"osd_pool_default_size": "2"}},
				PublicNetwork: "192.0.2.0/24,2001:db8::/32", ClusterNetwork: "198.51.100.0/24,203.0.113.0/24", FailureDomain: "rack", FileSystems: []string{"a", "b"},
			},
		},
		"monitors": {
			"service_type: mon\nservice_name: mon\nplacement: {count: 5}\nnetworks: [192.0.2.0/24]",
			ceph.MonConfig{Common: ceph.Common{Networks: []string{"192.0.2.0/24"}}},
		},
		"managers": {
			"service_type: mgr\nplacement: {label: mgr}\nconfig: {mgr-stats-period: 2}",
			ceph.MgrConfig{Common: ceph.Common{Options: map[string]string{"mgr_stats_period": "2"}}},
		},
		"a group with no disks":   {"service_type: osd", ceph.OSDConfig{}},
		"fields at the top":       {groupStart + "data_devices: {all: true}\nencrypted: true", ceph.OSDConfig{Data: all, Encrypted: true}},
		"cephadm's defaults":      {groupStart + "spec: {data_devices: {all: true}, filter_logic: AND, objectstore: bluestore, method: lvm}", ceph.OSDConfig{Data: all}},
		"raw, and with new disks": {groupStart + "spec: {data_devices: {all: true}, method: raw, use_new_disks: true}", ceph.OSDConfig{Data: all, Method: "raw", UseNewDisks: true}},
		"paths with classes": {
			groupStart + "spec: {data_devices: {paths: [/dev/sdb, {path: /dev/sdc, crush_device_class: fast}]}}",
			ceph.OSDConfig{Data: ceph.DiskFilter{Paths: []ceph.DiskPath{{Path: "/dev/sdb"}, {Path: "/dev/sdc", Class: "fast"}}}},
		},
		"shared disks": {
			groupStart + `config: {osd_memory_target: 4G}
spec:
  data_devices: {rotational: 1, size: "2T:", limit: 8}
  db_devices: {rotational: 0, vendor: Acme}
  wal_devices: {rotational: false, model: Quick}
  filter_logic: OR
  osds_per_device: 2
  crush_device_class: slow
  block_db_size: 64424509440
  db_slots: 4
  block_wal_size: 2147483648
  wal_slots: 8`,
			ceph.OSDConfig{
				Common: ceph.Common{Options: map[string]string{"osd_memory_target": "4G"}},
				Data:   ceph.DiskFilter{Rotational: new(true), Size: "2T:", Limit: 8},
				DB:     ceph.DiskFilter{Rotational: new(false), Vendor: "Acme"}, WAL: ceph.DiskFilter{Rotational: new(false), Model: "Quick"},
				FilterLogic: "OR", PerDevice: 2, Class: "slow", DBSize: 60 << 30, DBSlots: 4, WALSize: 2 << 30, WALSlots: 8,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			svc := readService(t, c.text)
			assert.Equal(t, c.want, svc.Config)
			exported, err := json.Marshal(specfile.ForService(svc))
			require.NoError(t, err)
			assert.Equal(t, svc, readService(t, string(exported)))
		})
	}
}

func TestAMistakeInADocumentIsNamedWithItsLine(t *testing.T) {
	const allDisks = groupStart + "data_devices: {all: true}\n"
	for text, want := range map[string]string{
		"service_type: ceph\nservice_id: a":                           "takes no service_id",
		"service_type: mon\nservice_id: a":                            "takes no service_id",
		"service_type: mgr\nservice_id: a":                            "takes no service_id",
		"service_type: ceph\nplacement: {count: 3}":                   "has no daemons",
		"service_type: ceph\nnetworks: [192.0.2.0/24]":                "write spec.public_network",
		"service_type: ceph\nconfig: {public_network: 192.0.2.0/24}":  "public_network goes under spec",
		"service_type: ceph\nconfig: {mon_host: a}":                   "orchd sets mon_host",
		"service_type: ceph\npublic_network: 192.0.2.1":               "is not a subnet",
		"service_type: ceph\nfailure_domain: room":                    "rack",
		"service_type: ceph\nfilesystems: [9lives]":                   "start with a letter",
		"service_type: mon\nspec: {crush_locations: {h1: [rack=r1]}}": "stretch mode",

		"service_type: osd\ndata_devices: {all: true}":                                  "needs a placement that names its hosts",
		"service_type: osd\nplacement: {label: a, count: 2}\ndata_devices: {all: true}": "the disks decide",

		groupStart + "data_devices: {limit: 2}":                    "it selects no disk",
		groupStart + "data_devices: {all: true, model: a}":         "all excludes",
		groupStart + "data_devices: {paths: [/dev/sdb], size: 1T}": "paths excludes",
		groupStart + "data_devices: {paths: [sdb]}":                "is not the path of a disk",
		groupStart + "data_devices: {paths: [/dev/../etc/a]}":      "is not the path of a disk",
		groupStart + "data_devices: {size: '4T:1T'}":               "is not a size or a range",
		groupStart + "data_devices: {rotationl: 1}":                "rotational",
		groupStart + "db_devices: {rotational: 0}":                 "data_devices is missing",
		allDisks + "spec: {data_devices: {all: true}}":             "given twice",
		allDisks + "db_devices: {all: true}":                       "only for data_devices",
		allDisks + "method: raw\nosds_per_device: 2":               "need method lvm",
		allDisks + "db_slots: 2":                                   "need db_devices",
		allDisks + "wal_slots: 2":                                  "need wal_devices",
		allDisks + "objectstore: filestore":                        "bluestore",
		allDisks + "networks: [192.0.2.0/24]":                      "has no networks",
	} {
		_, err := readSet(text, false)
		if assert.ErrorContains(t, err, want, text) {
			assert.Regexp(t, `^f:\d+`, err.Error())
		}
	}
}

func TestAFieldThatNarrowsOrProtectsDisksCannotBeSkipped(t *testing.T) {
	for fields, skippable := range map[string]bool{
		"data_devices: {all: true}\nosd_id_claims: {h1: ['1']}":  true,
		"data_devices: {all: true}\nencrypted: true\ntpm2: true": false,
		"data_devices: {rotational: 1, actuators: 2}":            false,
	} {
		_, err := readSet(groupStart+fields, false)
		require.Error(t, err, fields)
		_, err = readSet(groupStart+fields, true)
		assert.Equal(t, skippable, err == nil, fields)
	}
}
