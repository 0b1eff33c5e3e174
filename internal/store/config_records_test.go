package store

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// laterDriver is one that format 1 lacks.
type laterDriver struct{ services.Driver }

func (laterDriver) ZeroConfig() spec.Config { return laterConfig{} }

type laterConfig struct {
	Size int `json:"size,omitempty"`
}

func (laterConfig) Driver() string { return "later" }

func (laterConfig) Traits() spec.Traits { return spec.Traits{} }

func init() { services.Register(laterDriver{}) }

// format1Rows has a service of each kind, with the keys that commit 7084707 stores for its config and for its revision's.
var format1Rows = []struct {
	kind              string
	config            spec.Config
	service, revision string
}{
	{
		"web", generic.Config{Command: []string{"a<b"}, Hooks: generic.Hooks{OkToStop: []string{"ask"}}},
		`"spec":{"command":["a<b"],"hooks":{"ok_to_stop":["ask"]}},`, `"spec":{"command":["a<b"]},`,
	},
	{"later", generic.Config{Command: []string{"a"}}, `"spec":{"command":["a"]},`, `"spec":{"command":["a"]},`},
	{"mds", ceph.MDSConfig{}, ``, `"spec":{"command":null},`},
	{
		"mds", ceph.MDSConfig{Shared: true, Common: ceph.Common{Options: map[string]string{"debug_mds": "5"}}},
		`"ceph":{"shared":true},"config":{"debug_mds":"5"},`, `"spec":{"command":null},"ceph":{"shared":true},`,
	},
	{
		"rgw", ceph.RGWConfig{Zone: "z", TLSSecret: "pem", Common: ceph.Common{Networks: []string{"::1/128"}}},
		`"ceph":{"networks":["::1/128"],"zone":"z","tls_secret":"pem"},`,
		`"spec":{"command":null,"ports":{"http":443}},"ceph":{"networks":["::1/128"],"zone":"z","tls_secret":"pem"},`,
	},
	{
		"nfs", ceph.NFSConfig{Pool: "p", Export: ceph.Export{FS: "f"}},
		`"ceph":{"pool":"p","fs":"f"},`, `"spec":{"command":null,"ports":{"nfs":2049}},"ceph":{"pool":"p","fs":"f"},`,
	},
}

func snapshotWith(format int, kind, serviceKeys, revisionKeys string) string {
	return fmt.Sprintf(`{"format":%d,"version":0,
		"services":{"put":[{%s"type":%q,"id":"a","placement":{},"revision":1}]},
		"revisions":{"put":[{%s"service":"%[3]s.a","number":1,"created":"0001-01-01T00:00:00Z","by":""}]}}`, format, serviceKeys, kind, revisionKeys)
}

func stateWith(format int, kind string, config spec.Config) State {
	var state State
	if format > 1 {
		state.Cluster.Format = format
	}
	state.Services.Put(state.Revise(time.Time{}, spec.Service{Type: kind, ID: "a", Config: config}, ""))
	return state
}

func encodeRows(t *testing.T, state State) string {
	rows := state.snapshot()
	rows.Cluster = nil
	encoded, err := json.Marshal(rows)
	require.NoError(t, err)
	return string(encoded)
}

func decodeRows(t *testing.T, rows string) (State, spec.Service) {
	c, err := decodeChange([]byte(rows))
	require.NoError(t, err)
	state := State{}.with(c)
	return state, c.Services.Put[0].Service
}

func TestFormat1IsWrittenAsItsReleaseWroteIt(t *testing.T) {
	for _, row := range format1Rows {
		state := stateWith(1, row.kind, row.config)
		assert.NoError(t, state.CheckFormat(), row.kind)
		assert.JSONEq(t, snapshotWith(1, row.kind, row.service, row.revision), encodeRows(t, state))
	}
}

func TestAConfigOfFormat1KeepsItsDriverAndItsRevision(t *testing.T) {
	for _, row := range format1Rows {
		state, svc := decodeRows(t, snapshotWith(1, row.kind, row.service, row.revision))
		assert.Equal(t, row.config, svc.Config)
		assert.Equal(t, 1, state.Revise(time.Now(), svc, "").Revision, row.kind)

		state.Upgrade(time.Now())
		upgradedRows := encodeRows(t, state)
		assert.Contains(t, upgradedRows, fmt.Sprintf(`"driver":%q`, row.config.Driver()))
		state, svc = decodeRows(t, upgradedRows)
		assert.Equal(t, upgraded(row.config), svc.Config)
		assert.Equal(t, 1, state.Revise(time.Now(), svc, "").Revision, row.kind)
	}
}

func TestANewDriverWaitsForFormat2(t *testing.T) {
	assert.Equal(t, &FormatError{Field: "services.driver", Needs: 2}, stateWith(1, "later", laterConfig{}).CheckFormat())

	const keys = `"driver":"later","driver_config":{"size":3},`
	rows := encodeRows(t, stateWith(2, "later", laterConfig{Size: 3}))
	assert.JSONEq(t, snapshotWith(2, "later", keys, keys), rows)
	_, svc := decodeRows(t, rows)
	assert.Equal(t, laterConfig{Size: 3}, svc.Config)
}

func TestNothingInAStoredConfigIsDropped(t *testing.T) {
	for _, c := range []struct{ kind, keys, refusal string }{
		{"iscsi", `"driver":"iscsi","driver_config":{},`, `unknown driver "iscsi"`},
		{"later", `"driver_config":{},`, `unknown driver ""`},
		{"later", `"driver":"later","driver_config":{"colour":1},`, `unknown field "colour"`},
		{"later", `"driver":"later","spec":{"command":["a"]},`, "two forms"},
		{"web", `"spec":{"command":["a"],"colour":1},`, `unknown field "colour"`},
		{"web", `"spec":{"command":["a"]},"ceph":{"port":1},`, "it is generic"},
		{"mds", `"ceph":{"zone":"z"},`, `unknown field "zone"`},
		{"mds", `"ceph":{"options":{"a":"b"}},`, `unknown field "options"`},
		{"mds", `"spec":{"command":["a"]},`, "command"},
	} {
		for _, rows := range []string{snapshotWith(2, c.kind, c.keys, ""), snapshotWith(2, c.kind, "", c.keys)} {
			_, err := decodeChange([]byte(rows))
			assert.ErrorContains(t, err, c.refusal, rows)
		}
	}
}
