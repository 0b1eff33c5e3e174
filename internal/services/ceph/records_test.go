package ceph

import (
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services"
)

// everyRecord has each kind, with every field set.
func everyRecord() []record {
	return []record{
		&clusterRecord{
			FSID: "f", MonKey: "m", AdminKey: "a", BootstrapKey: "b", Adopted: true, Connection: map[string]string{"ms_bind_ipv6": "true"},
			Formed: true, HasStorage: true, Built: true, Monitors: []monitor{{Name: "a", Host: "h1", Addrs: "[v2:192.0.2.1:3300]"}}, MonEpoch: 3,
			FailureDomain: bucketRack, NoOut: []string{"h1"}, ConfHosts: []string{"h2"}, KeyHosts: []string{"h3"},
			Removals: 4,
			Orch:     orchState{Wanted: true, Token: "t", CA: "c", Enabled: true},
			Adoption: &adoption{Daemons: []string{"mon.a"}, Services: []string{"mon"}, AcceptDowntime: true, Settings: "[global]\n"},
		},
		&osdRecord{
			UUID: "u", Service: "osd.a", Host: "h1", State: osdDraining, ID: 7, Reuses: true,
			Volumes:   []volume{{Role: roleData, Disk: "d", Serial: "s", Path: "/dev/sdb", Size: 1, Group: "g", LUKS: "l"}},
			Encrypted: true, Class: "hdd", Place: &crushPlace{Datacenter: "east", Rack: "r1", Host: "h1"},
			Key: "k", LockboxKey: "l", Passphrase: "p", Attempts: 2, Failure: "why",
			Removal: &removal{Replace: true, Zap: true, ByDrain: true, Weight: 0.5, Reweight: 1}, Destroying: true, KeptID: true, Wiped: true,
			Restart: &restart{Of: "1/2/3", UpFrom: 5, At: time.Unix(0, 0).UTC()},
		},
		&disksRecord{Host: "h1", Plans: 2, Held: []string{"d"}},
		&adoptedRecord{Daemon: "osd.7", Service: "osd", Ordinal: 7, Host: "h1", Unit: "ceph-osd@7.service", UUID: "u", Settings: map[string]string{"a": "1"}},
	}
}

func assertEveryFieldSet(t *testing.T, name string, v reflect.Value) {
	t.Helper()
	if !assert.False(t, v.IsZero(), "%s is missing from everyRecord", name) {
		return
	}
	if v.Kind() == reflect.Slice {
		v = v.Index(0)
	}
	if v = reflect.Indirect(v); v.Kind() == reflect.Struct {
		for field, value := range v.Fields() {
			if field.IsExported() {
				assertEveryFieldSet(t, name+"."+field.Name, value)
			}
		}
	}
}

// Servers of other versions read these texts, so a change to the golden file is a change of format.
func TestTheRecordsAreStoredAsTheyAlwaysWere(t *testing.T) {
	stored := map[string]any{
		"states": []osdState{osdPlanned, osdPreparing, osdActive, osdDraining, osdReturning, osdStopping, osdClearing, osdRemoved},
		"roles":  []string{roleData, roleDB, roleWAL},
	}
	for _, r := range everyRecord() {
		assertEveryFieldSet(t, r.key(), reflect.ValueOf(r))
		stored[r.key()] = r
	}
	golden, err := os.ReadFile("testdata/records.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(golden), string(services.EncodeJSON(stored)))
}

func TestARecordOfANewerVersionIsRefusedAndLeftAsItIs(t *testing.T) {
	s := builtCluster(t)
	s.records[osdKeys+"u"] = []byte(`{"uuid":"u","novelty":1}`)
	assert.Contains(t, s.pass().Services[TypeCluster].Reason, "written by a newer orchd")
	assert.Empty(t, s.written)
}
