package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func stateWithDaemon(fields string) []byte {
	return []byte(`{"format":1,"version":0,"cluster":{"id":"","generation":0,"ssh_keys":null},` +
		`"daemons":{"put":[{"id":1,"name":"a","service":"a","ordinal":0,"host":"h","revision":0,` + fields + `}]}}`)
}

func TestEachStageKeepsItsSpellingOfFormat1(t *testing.T) {
	for fields, want := range map[string][2]spec.Stage{
		`"phase":"assigned","member":"planned"`:                {spec.StagePlanned},
		`"phase":"assigned","member":"preparing"`:              {spec.StagePreparing},
		`"phase":"assigned","member":"joining"`:                {spec.StageJoining},
		`"phase":"assigned"`:                                   {spec.StageStarting},
		`"phase":"assigned","restarting":true`:                 {spec.StageRetrying},
		`"phase":"deployed"`:                                   {spec.StageDeployed},
		`"phase":"deployed","restarting":true`:                 {spec.StageRestarting},
		`"phase":"assigned","member":"joining","leaving":true`: {spec.StageLeaving, spec.StageJoining},
		`"phase":"assigned","leaving":true`:                    {spec.StageLeaving, spec.StageStarting},
		`"phase":"deployed","restarting":true,"leaving":true`:  {spec.StageLeaving, spec.StageRestarting},
		`"phase":"removing"`:                                   {spec.StageRemoving, spec.StageDeployed},
		`"phase":"removing","member":"planned"`:                {spec.StageRemoving, spec.StagePlanned},
		`"phase":"removing","restarting":true`:                 {spec.StageRemoving, spec.StageRestarting},
	} {
		state, err := Decode(stateWithDaemon(fields))
		require.NoError(t, err, fields)
		d, _ := state.Daemons.Get(spec.DaemonID(1).Key())
		assert.Equal(t, want, [2]spec.Stage{d.Stage, d.Before}, fields)
		encoded, err := state.Encode()
		require.NoError(t, err)
		assert.JSONEq(t, string(stateWithDaemon(fields)), string(encoded))
	}
}

func TestAnUnknownStageIsRefused(t *testing.T) {
	for _, fields := range []string{`"phase":"paused"`, `"phase":"assigned","member":"deployed"`} {
		_, err := Decode(stateWithDaemon(fields))
		assert.ErrorContains(t, err, "daemon a has the unknown", fields)
	}
}
