package specfile

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

var awkward = []string{
	"", " ", "  ", "\n", "\n", "\n\n", "\t", "\r", "\r\n", "a", "word", `"`, "'", `\`, "$HOME", "%s", "`id`", ";", "#", " #", ": ", "- ", "? ",
	"---", "...", "|", ">", "&a", "*a", "!", "<<", "=", "[", "}", ",", "null", "~", "yes", "No", "1.10", "010", "0x1f", "1e3", "1:30", "2024-01-02",
	"é", "日本", "😀", "\u00a0", "\u0085", "\u2028", "\ufeff", "\ufffe", "\x7f", "\x1b", "{{.Name}}",
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) text() string {
	var text strings.Builder
	for range 1 + d.IntN(5) {
		text.WriteString(pick(d, awkward...))
	}
	return text.String()
}

func (d dice) word() string {
	return pick(d, "a", "null", "yes", "n", "1.10", "010", "1e3", "1_000", "2024-01-02")
}

func (d dice) duration() spec.Duration {
	return spec.Duration(time.Duration(1+d.IntN(60)) * pick(d, time.Millisecond, time.Second, time.Minute))
}

func (d dice) service() spec.Service {
	argv := func() []string { return []string{"x", d.text(), d.text()} }
	return spec.Service{
		Type: pick(d, "web", "null", "no"), ID: pick(d, "", d.word()), Revision: 1,
		Placement: pick(d, spec.Placement{}, spec.Placement{Count: new(d.IntN(2))}, spec.Placement{
			CountPerHost: 2, Label: inventory.Label{Key: d.word(), Value: pick(d, "", d.word()), HasValue: true}, Selector: "!a",
			Hosts: []string{d.word()}, Racks: []string{d.word()}, Avoid: []string{"null"}, Prefer: d.word(), SpreadBy: d.word(),
			HostPattern: pick(d, spec.HostPattern{Pattern: "*"}, spec.HostPattern{Pattern: `[a-z]\d`, Type: spec.Regex}),
			Tolerations: []inventory.Toleration{{Operator: inventory.Exists}, {Key: d.word(), Value: d.word(), Effect: inventory.NoExecute}},
			MaxPerHost:  1, MaxPerRack: 2, MaxSkew: 3, Spread: spec.Strict,
		}),
		Config: generic.Config{
			Command: argv(), Env: map[string]string{"A": d.text(), pick(d, "null", "Y", "on"): d.text()}, User: pick(d, "", d.word()),
			Ports:     map[string]int{pick(d, "http", "null", "no"): 1 + d.IntN(65535)},
			Files:     []generic.FileTemplate{{Path: d.word(), Content: d.text() + pick(d, "", "", "\x00"), Mode: pick[spec.Mode](d, 0, 0o640), OnChange: pick(d, "", spec.Nothing)}},
			Artifacts: []spec.Artifact{{SHA256: strings.Repeat("1", 64), Path: " é ", Mode: 0o700}, {SHA256: someHash, Path: ".", Extract: true}},
			Stop:      pick(d, generic.Stop{}, generic.Stop{Stop: spec.Stop{Signal: "INT", Timeout: d.duration()}, Drain: new(spec.Duration(0))}), ReloadSignal: pick(d, "", "USR2"),
			Limits:   spec.Limits{OpenFiles: 1 << 30, Memory: quantity.Bytes(1+d.IntN(4096)) << 20, CPU: spec.Percent(d.IntN(3))},
			Stateful: pick(d, false, true), DataDir: pick(d, "", "/srv/a b"),
			Health: pick(d, generic.Health{}, generic.Health{Check: spec.Check{TCP: "80"}, RestartAfter: d.duration()},
				generic.Health{Check: spec.Check{HTTP: "http://a/#b"}}, generic.Health{Check: spec.Check{Command: argv(), Timeout: 1}}),
			Validate: pick(d, nil, argv()),
			Hooks:    pick(d, generic.Hooks{}, generic.Hooks{BeforeAdd: argv(), BeforeRemove: argv(), OkToStop: argv(), BeforeRollout: argv()}),
		},
		Update: pick(d, spec.Update{}, spec.Update{MaxUnavailable: spec.Portion{Count: 2}, MinReady: new(spec.Duration(0)), Deadline: d.duration(), AutoRollback: new(false)},
			spec.Update{MaxUnavailable: spec.Portion{Percent: 25}, Canary: pick(d, spec.Portion{Count: 1}, spec.Portion{Percent: 10}), Promote: pick(d, spec.Manual, "90")}),
		After:        pick(d, nil, []string{"db", "yes"}),
		ReplaceAfter: pick(d, "", spec.Never, "90"), Unmanaged: pick(d, false, true),
	}
}

func (d dice) builtIn() spec.Service {
	svc := d.service()
	name := func() string { return pick(d, "", "false", d.word()) }
	value := strings.Join(strings.FieldsFunc(d.text(), unicode.IsControl), "")
	common := ceph.Common{
		Networks: pick(d, nil, []string{"::1/128", "127.0.0.0/8"}),
		Options:  pick(d, nil, map[string]string{"debug_ms": value, pick(d, "null", "no"): name()}),
	}
	port := pick(d, 0, 1+d.IntN(65535))
	clients := []string{pick(d, ceph.AnyClient, "::1/128")}
	export := pick(d, ceph.Export{}, ceph.Export{FS: d.word(), Pseudo: pick(d, "", "/a"), Clients: clients, Squash: pick(d, ceph.SquashRoot, ceph.SquashNone)})
	svc.Config = pick[spec.Config](d,
		ceph.MDSConfig{Common: common, Shared: pick(d, false, true)},
		ceph.RGWConfig{Common: common, Port: port, Realm: name(), Zonegroup: name(), Zone: name(), TLSSecret: name()},
		ceph.NFSConfig{Common: common, Port: port, Pool: name(), Namespace: name(), Export: export},
	)
	svc.Type, svc.ID = svc.Config.Driver(), d.word()
	return svc
}

func (d dice) host() inventory.Host {
	return inventory.Host{
		Name: d.word(), Addr: pick(d, "::1", "127.0.0.1", d.word()), Rack: pick(d, "", "Reihe 4: Süd", d.word()), Datacenter: pick(d, "", d.word()),
		Labels: pick(d, nil, inventory.Labels{d.word(): "", "k": d.word()}), Supervisor: pick(d, "", inventory.Process),
		Taints: pick(d, nil, []inventory.Taint{{Key: d.word(), Value: pick(d, "", d.word()), Effect: inventory.NoSchedule}}),
		SSH:    inventory.SSH{User: d.word(), Port: 1 + d.IntN(65535), NoSudo: pick(d, false, true), HostKey: pick(d, "", "ssh-ed25519 AAAA+/=")},
	}
}

func TestWhatIsExportedReadsBackTheSame(t *testing.T) {
	for seed := range uint64(1000) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		svc, host := pick(d, d.service, d.builtIn)(), d.host()
		first, err := yamlfile.Marshal(ForService(svc))
		require.NoError(t, err, "seed %d", seed)
		second, err := yamlfile.Marshal(ForHost(host))
		require.NoError(t, err, "seed %d", seed)
		asJSON, err := json.MarshalIndent([]Document{ForService(svc), ForHost(host)}, "", "\t")
		require.NoError(t, err)

		for _, text := range []string{fmt.Sprintf("%s---\n%s", first, second), string(asJSON)} {
			set, err := read(text)
			require.NoError(t, err, "seed %d:\n%s", seed, text)
			require.Equal(t, svc, set.Services[0].Value, "seed %d:\n%s", seed, text)
			require.Equal(t, host, set.Hosts[0].Value, "seed %d:\n%s", seed, text)
		}
	}
}
