package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

func TestReasonsToInstall(t *testing.T) {
	const missing = "it is not on its host"
	records := install{why: "orchd's records of it on its host are behind", recordsOnly: true}
	for _, tc := range []struct {
		name  string
		given steps
		want  install
	}{
		{"all is well", nil, install{}},
		{"new", steps{starting, absent}, install{why: missing, unpack: true, start: true}},
		{"new, and yet to join", steps{preparing, absent}, install{why: missing, unpack: true}},
		{"deleted by someone", steps{absent}, install{why: missing, repair: true, unpack: true, start: true}},
		{"someone is stopping it", steps{restarted, changing}, install{}},
		{"a restart has passed the gate", steps{restarted}, install{why: "it is due to restart", stop: true, unpack: true, start: true}},
		{"half written", steps{incomplete}, install{why: "its files are incomplete", repair: true, stop: true, unpack: true, start: true}},
		{"diverged and running", steps{diverged}, install{}},
		{"diverged and down", steps{diverged, stopped},
			install{why: "it is down, with a spec that the state does not have", repair: true, stop: true, unpack: true, start: true}},
		{"diverged in what its driver adds", steps{provisions, foundOther}, install{}},
		{"only its number differs", steps{foundOther}, install{why: "its manifest has another number for the same revision"}},
		{"another try", steps{poll, dies, retried}, install{why: "an operator asked for another try", stop: true, unpack: true, start: true}},
		{"no other try if it is ready", steps{retried}, install{}},
		{"another try with a new secret", steps{poll, dies, poll, secretRotated},
			install{why: "an operator asked for another try", stop: true, unpack: true, start: true}},
		{"files were changed", steps{drift("a", "b", "c", "d")}, install{why: "a, b, c were changed or deleted", repair: true, start: true}},
		{"an artifact was", steps{drift("bin")}, install{why: "bin was changed or deleted", repair: true, unpack: true, start: true}},
		{"its unit was", steps{drift("/unit")}, install{why: "/unit was changed or deleted", repair: true, reread: true, start: true}},
		{"a file was, and it backs off", steps{drift("a"), crashes}, install{why: "a was changed or deleted", repair: true}},
		{"its unit was, and it backs off", steps{drift("/unit"), crashes},
			install{why: "/unit was changed or deleted", repair: true, reread: true, stop: true, ifDown: true, unpack: true, start: true}},
		{"its data is back, and it backs off", steps{dataGone, crashes, poll, dataBack},
			install{why: "an operator asked for another try", stop: true, ifDown: true, unpack: true, start: true}},
		{"its host has started it first", steps{dataGone, crashes, poll, dataBack, comesUpFirst},
			install{why: "an operator asked for another try", start: true}},
		{"a restart stops it whatever its host does", steps{crashes, restarted},
			install{why: "it is due to restart", stop: true, unpack: true, start: true}},
		{"stopped", steps{stopped}, install{why: "it is stopped", repair: true, start: true}},
		{"stopped until it has joined", steps{joining}, install{}},
		{"disabled", steps{disabled}, install{why: "its unit is disabled", repair: true, start: true}},
		{"dead", steps{dies}, install{why: "it has ended", start: true}},
		{"crashed, which its host sees to", steps{crashes}, install{}},
		{"ended well, but meant to run on", steps{endsWell}, install{why: "it has ended", start: true}},
		{"it renders otherwise", steps{filesChanged}, install{why: "its files have changed"}},
		{"it does not render", steps{filesChanged, cannotRender}, install{}},
		{"an old manifest covers its keys too", steps{provisions, filesChanged, recordsBehind}, records},
		{"its cluster's settings changed", steps{settingsChanged}, install{why: "the settings of its cluster have changed"}},
		{"they were read before its last install", steps{settingsChanged, stopped, acts(nil, runsAnew)}, install{}},
		{"an old manifest", steps{recordsBehind}, records},
		{"one with no inputs", steps{func(s *scene) { s.seen.Inputs = "" }}, records},
		{"its data has a newer history", steps{func(s *scene) { s.wanted.DataHistory = spec.DataHeld }}, records},
	} {
		t.Run(tc.name, func(t *testing.T) { assert.Equal(t, tc.want, play(tc.given...).daemon.decided) })
	}
}

func TestInstallMessage(t *testing.T) {
	for _, tc := range []struct {
		name   string
		given  steps
		digest hostapi.Digest
		reload bool
	}{
		{"a plain file", steps{filesChanged}, hostapi.Digest{All: "new", Restart: "restart", Reload: "reload"}, false},
		{"a file that reloads", steps{reloadFileChanged}, hostapi.Digest{All: "new", Restart: "restart", Reload: "new"}, true},
		{"one that is put back", steps{drift("db.conf")}, hostapi.Digest{All: "all", Restart: "restart", Reload: "reload"}, true},
		{"no process to reload", steps{reloadFileChanged, stopped}, hostapi.Digest{All: "new", Restart: "restart", Reload: "new"}, false},
		{"a restart stays owed", steps{restartFileChanged}, hostapi.Digest{All: "new", Restart: "restart", Reload: "reload"}, false},
		{"until the gate allows it", steps{restartFileChanged, restarted}, hostapi.Digest{All: "new", Restart: "new", Reload: "reload"}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			sent := play(after(time.Minute), all(tc.given...)).decision.Host.Install
			assert.Equal(t, tc.digest, sent.Digest)
			assert.Equal(t, tc.reload, sent.Reload)
		})
	}
}

func TestInstallCarriesWhatTheDriverProvisioned(t *testing.T) {
	s := play(provisions, dataBack, absent, provisioned(nil))
	want := hostapi.Install{
		Daemon: s.row, Process: spec.Process{Command: []string{"db", "key"}},
		Digest: s.digest, Inputs: "inputs", Format: 2, Data: spec.DataHeld, Unpack: true, Start: true,
	}
	assert.Equal(t, want, s.decision.Host.Install)
}
