package specfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

func configOf(t *testing.T, fields string) generic.Config {
	t.Helper()
	set, err := read("service_type: web\nspec: {" + fields + "}")
	require.NoError(t, err)
	return set.Services[0].Value.Config.(generic.Config)
}

func TestWhatAServiceNeedsOfItsHostsReadsBackFromAnExportAndTheStore(t *testing.T) {
	for _, fields := range []string{
		"command: [x], requires: {packages: [b, a], users: [app], sysctls: {vm.max_map_count: 262144, net.ipv4.tcp_rmem: '1  2 3'}}",
		"command: [x], requires: {packages: {apt: [g++]}}, resources: {cpu: 0.5, memory: 1Gi}",
		"command: [x], requires: {packages: [], users: []}, capabilities: [], groups: []",
		"command: [x], isolation: strict, capabilities: [cap_net_raw], groups: [ssl-cert, 44]",
		"command: [x], files: [{path: a, source: a.conf}, {path: a, content: b, once: true}]",
		"image: {ref: 'web:1', data: /data}, args: [-v], user: '1:2', working_dir: /, isolation: none, files: [{path: /etc/a, owner: app}]",
		"image: {source: volume.tar, data: /var/lib/db/main}, stateful: true, env: {discovery.type: single}",
	} {
		svc := spec.Service{Type: "web", Revision: 1, Config: configOf(t, fields)}
		text, err := yamlfile.Marshal(ForService(svc))
		require.NoError(t, err)
		set, err := Read(Source{Name: "export", Text: text})
		require.NoError(t, err, string(text))
		assert.Equal(t, svc, set.Services[0].Value, string(text))

		stored, err := services.EncodeConfig(svc.Config, 2, false).Decode(svc.Type)
		require.NoError(t, err)
		assert.Equal(t, svc.Config, stored)
	}
}

func TestOtherWordsForTheSameAreNoNewRevision(t *testing.T) {
	for a, b := range map[string]string{
		"command: [x]":       "command: [x], isolation: none, resources: {cpu: 1}",
		"image: {source: a}": "image: {source: b}, isolation: strict",
		"command: [x], requires: {packages: [a, b]}": "command: [x], requires: {packages: {apt: [b, a, a], dnf: [a, b]}}",
		"command: [x], capabilities: [KILL, CHOWN]":  "command: [x], capabilities: [CAP_CHOWN, kill]",
	} {
		assert.Equal(t, spec.Service{Config: configOf(t, a)}.RevisionConfig(), spec.Service{Config: configOf(t, b)}.RevisionConfig(), b)
	}
}

func TestMistakesInWhatAServiceNeeds(t *testing.T) {
	for fields, want := range map[string]string{
		"command: [x], requires: {packages: [systemd-]}":                "not a package's name",
		"command: [x], requires: {packages: [--purge]}":                 "not a package's name",
		"command: [x], requires: {packages: 'a b'}":                     "in a list",
		"command: [x], requires: {packages: [a=1.2]}":                   "no version",
		"command: [x], requires: {packages: {yum: [a]}}":                `unknown key "yum"`,
		"command: [x], requires: {users: [-r]}":                         "not a name for a system user",
		"command: [x], requires: {sysctls: {a.//.//.etc: 1}}":           "not a sysctl's name",
		"command: [x], requires: {sysctls: {vm.swappiness: ''}}":        "it needs a value",
		"command: [x], resources: {cpu: 50%}":                           "not a number of CPUs",
		"command: [x], resources: {memory: 512}":                        "not a size",
		"command: [x], resources: {memory: 65T}":                        "over the limit of 64T",
		"command: [x], capabilities: [NET_BIND_SERVCE]":                 "did you mean NET_BIND_SERVICE?",
		"command: [x], groups: ['a b']":                                 "not a group's name",
		"command: [x], isolation: true":                                 "strict",
		"command: [x], user: 'a:b'":                                     "not a login name",
		"command: [x], args: [y]":                                       "only for a service with an image",
		"command: [x], files: [{path: /etc/a}]":                         "leaves the daemon's folder",
		"command: [x], files: [{path: a, content: b, source: c}]":       "only one of content and source",
		"command: [x], files: [{path: a, once: true, on_change: none}]": "does not go with once",
		"image: 'web:1'":                                                  "write {ref: web:1}",
		"image: {source: a, ref: b}":                                      "one of source and ref",
		"image: {source: a, arch: x86_64}":                                "not one of amd64",
		"image: {source: a, data: /var/lib}":                              "clashes with /var/lib/orchd-host",
		"image: {source: a, data: /d}, files: [{path: /d/a}]":             "clashes with",
		"image: {source: a}, files: [{path: /etc/hosts}]":                 "which orchd mounts",
		"image: {source: volume.tar, data: /var/lib/dbb}, stateful: true": "the image keeps data in /var/lib/db",
		"image: {source: a}, args: []":                                    "give that as the command",
		"image: {source: a}, entrypoint: [a]":                             "write command",
		"image: {source: a}, files: [{path: /a, once: true}]":             "a file with once is in the data folder",
		"command: [x], env: {a.b: c}":                                     "not a variable's name",
		"command: [x], requires: [curl]":                                  "as in {packages: [curl]}",
		"command: [x], requires: {sysctls: {net.ipv4.ip_forward: true}}":  "takes 1 or 0",
		"image: {source: volume.tar}, stateful: true":                     "the image keeps data in /var/lib/db",
		"image: {platforms: [{arch: amd64, layers: [../etc]}]}":           "not a SHA-256",
	} {
		_, err := read("service_type: web\nspec: {" + fields + "}")
		assert.ErrorContains(t, err, want, fields)
	}
}

func TestAnExportWhoseRefIsEditedIsPulledAnew(t *testing.T) {
	exported := "platforms_of: 'web:1', platforms: [{arch: amd64, layers: [" + someHash + "], cmd: [old]}]"
	assert.Equal(t, "old", configOf(t, "image: {ref: 'web:1', "+exported+"}").Image.Platforms[0].Cmd[0])
	assert.Equal(t, configOf(t, "image: {ref: 'web:2'}"), configOf(t, "image: {ref: 'web:2', "+exported+"}"))
}

func TestAnImageMakesOneOfCephadmsTypesGeneric(t *testing.T) {
	set, err := read("service_type: grafana\nspec: {image: {ref: grafana}}")
	require.NoError(t, err)
	assert.Equal(t, spec.GenericDriver, set.Services[0].Value.DriverName())
	_, err = read("service_type: container\nspec: {image: grafana}")
	assert.ErrorContains(t, err, "not supported")
}

func TestAHostsCapacityAndReserve(t *testing.T) {
	const host = "service_type: host\nhostname: h1\ncapacity: {cpu: 16, memory: 64G}\n"
	set, err := read(host + "reserved: {cpu: 500m, memory: 0}")
	require.NoError(t, err)
	exported := ForHost(set.Hosts[0].Value)
	assert.Equal(t, []quantity.Resources{{CPU: 16_000, Memory: 64 << 30}, {CPU: 500}}, []quantity.Resources{exported.Capacity, exported.Reserved})
	_, err = read(host + "reserved: {memory: 65G}")
	assert.ErrorContains(t, err, "it is more than the capacity")
}
