package specfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

const (
	anMDS = "service_type: mds\nservice_id: a\n"
	anRGW = "service_type: rgw\nservice_id: a\n"
	anNFS = "service_type: nfs\nservice_id: a\n"
	aWeb  = "service_type: web\nspec: {command: [x]}\n"
)

func readSkipping(text string) (Set, error) {
	return Read(Source{Name: "f", Text: []byte(text), SkipUnsupported: true})
}

func TestCephFieldsLandInTheirPlace(t *testing.T) {
	set := readFile(t, "testdata/cephadm.yaml")
	assert.Nil(t, set.Skipped)
	assert.Nil(t, set.Secrets)
	require.Len(t, set.Hosts, 1)
	assert.Equal(t, "r1", set.Hosts[0].Value.Rack)
	assert.Equal(t, inventory.Labels{"_admin": "", "_no_schedule": "", "root": "default", "room": "b", "row": "2"}, set.Hosts[0].Value.Labels)

	var services []spec.Service
	for _, svc := range set.Services {
		services = append(services, svc.Value)
	}
	assert.Equal(t, []spec.Service{{
		Type: "mds", ID: "spare", Revision: 1, Placement: spec.Placement{Hosts: []string{"h1", "h2"}}, Unmanaged: true,
		Config: ceph.MDSConfig{Shared: true, Common: ceph.Common{Options: map[string]string{"mds_cache_reservation": "0.10", "debug_mds": "1/5"}}},
	}, {
		Type: "rgw", ID: "east", Revision: 1, Placement: spec.Placement{HostPattern: spec.HostPattern{Pattern: "*"}, CountPerHost: 2},
		Config: ceph.RGWConfig{
			Common: ceph.Common{Networks: []string{"192.0.2.0/24"}, Options: map[string]string{"rgw_exit_timeout_secs": "120"}},
			Port:   8443, Realm: "r", Zonegroup: "g", Zone: "z", TLSSecret: "pem",
		},
	}, {
		Type: "nfs", ID: "home", Revision: 1,
		Config: ceph.NFSConfig{
			Port: 12049, Pool: "p", Namespace: "ns",
			Export: ceph.Export{FS: "myfs", Pseudo: "/home", Clients: []string{"2001:db8::/32"}, Squash: "root"},
		},
	}}, services)
}

func TestCephadmsSpellingsOfOneService(t *testing.T) {
	const zone = "spec: {rgw_realm: r, rgw_zone: z}"
	assertReadAlike(t, map[string][]string{
		anMDS: {
			"service_type: mds\nservice_name: mds.a", anMDS + "service_name: ''\nspec: {}\nplacement: {}\npreview_only: false",
			anMDS + "networks: []\nconfig: {}\nextra_container_args: []\ncustom_configs:", anMDS + "config: {debug_mds: }",
		},
		anRGW: {anRGW + "spec: {ssl: false, rgw_frontend_ssl_certificate: '', generate_cert: false, rgw_frontend_port: '', qat: {}}"},
		aWeb:  {aWeb + "service_name: web\nnetworks: []\nconfig: {}\nstatus: {size: 1}\nevents: [x]"},
		"service_type: rgw\nservice_id: r.z\n" + zone: {"service_type: rgw\n" + zone, "service_type: rgw\nrgw_realm: r\nspec: {rgw_zone: z}"},
		anNFS + "spec: {pool: p, port: 1}":            {anNFS + "pool: p\nport: 1"},
		anRGW + "spec: {tls_secret: s}":               {anRGW + "ssl: true\nspec: {tls_secret: s}"},
		anRGW + "networks: ['::1/128']":               {anRGW + "spec: {networks: ['::1/128'], only_bind_port_on_networks: true}"},
		anMDS + "placement: '*'":                      {anMDS + "placement: {host_pattern: {pattern: '*', pattern_type: fnmatch}}"},
	})
}

func TestWhatIsUnsupportedIsRefusedOrSkippedByName(t *testing.T) {
	const onH1 = anMDS + "placement: {hosts: [h1]}"
	for _, c := range []struct{ text, rest, line, name string }{
		{anMDS + "---\nservice_type: crash\nplacement: {hosts: ['h1:192.0.2.0/24']}\nspec: {crush_locations: {}}", anMDS, "f:4: ", "service crash"},
		{"service_type: iscsi\nservice_id: ssd\npool: p", "", "f:1: ", "service iscsi.ssd"},
		{"service_type: prometheus\nspec: {port: 9095}", "", "f:1: ", "service prometheus"},
		{anMDS + "preview_only: true", "", "f:3: ", "preview_only"},
		{anMDS + "extra_container_args:\n- --cpus=2", anMDS, "f:3: ", "extra_container_args of mds.a"},
		{aWeb + "custom_configs: [{mount_path: /a}]", aWeb, "f:3: ", "custom_configs of web"},
		{anNFS + "spec:\n  virtual_ip: 192.0.2.1", anNFS, "f:4: ", "virtual_ip"},
		{anRGW + "rgw_frontend_extra_args: [tcp_nodelay=1]", anRGW, "f:3: ", "rgw_frontend_extra_args"},
		{anRGW + "rgw_frontend_type: civetweb", anRGW, "f:3: ", "civetweb"},
		{anRGW + "rgw_frontend_ssl_certificate: x", anRGW, "f:3: ", "certificate"},
		{anMDS + "placement: {hosts: [h1=b]}", onH1, "f:3: ", `name "b"`},
		{anMDS + "placement: {hosts: ['h1:[v2:192.0.2.1:3300]']}", onH1, "f:3: ", `network "[v2:192.0.2.1:3300]"`},
		{anMDS + "placement: {hosts: [{hostname: h1, name: '', network: 192.0.2.0/24}]}", onH1, "f:3: ", `network "192.0.2.0/24"`},
		{"service_type: host\nhostname: h1\noob: {username: u}", "service_type: host\nhostname: h1", "f:3: ", "oob of host h1"},
	} {
		_, err := read(c.text)
		require.Error(t, err, c.text)
		assert.Regexp(t, "^"+c.line+".*--skip-unsupported takes the rest$", err.Error(), "one line for %s", c.text)
		assert.ErrorContains(t, err, c.name)

		got, err := readSkipping(c.text)
		require.NoError(t, err, c.text)
		require.Len(t, got.Skipped, 1, c.text)
		assert.True(t, strings.HasPrefix(got.Skipped[0], c.line), got.Skipped[0])
		assert.Contains(t, got.Skipped[0], c.name)
		want, err := read(c.rest)
		require.NoError(t, err)
		got.Skipped = nil
		assert.Equal(t, want, got, c.text)
	}
}

func TestAClustersOwnDaemonsAreSkippedUnlessOrchdLooksAfterIt(t *testing.T) {
	const (
		aMgr    = "service_type: mgr\n"
		aCeph   = "service_type: ceph\n"
		because = ", because there is no service of type ceph"
	)
	for name, c := range map[string]struct {
		files   []string
		tended  bool
		skipped []string
		read    []string
	}{
		"monitors, whatever they hold": {
			files:   []string{anMDS + "---\nservice_type: mon\nplacement: {hosts: ['h1:192.0.2.0/24']}\nspec: {crush_locations: {}}"},
			skipped: []string{"f:4: service mon" + because}, read: []string{"mds.a"},
		},
		"a drive group": {
			files: []string{"service_type: osd\nservice_id: ssd\ndata_devices: {all: true}"}, skipped: []string{"f:1: service osd.ssd" + because},
		},
		"managers":                       {files: []string{aMgr}, skipped: []string{"f:1: service mgr" + because}},
		"the cluster is stored":          {files: []string{aMgr}, tended: true, read: []string{"mgr"}},
		"the cluster is in a later file": {files: []string{aMgr, aCeph}, read: []string{"mgr", "ceph"}},
		"a generic service has its type": {
			files: []string{aMgr, aCeph + "spec: {command: [x]}"}, skipped: []string{"f:1: service mgr" + because}, read: []string{"ceph"},
		},
		"a generic service of that name": {files: []string{aMgr + "spec: {command: [x]}"}, read: []string{"mgr"}},
	} {
		t.Run(name, func(t *testing.T) {
			isTended := func(cluster string) bool { return c.tended && cluster == "ceph" }
			var sources []Source
			for _, text := range c.files {
				sources = append(sources, Source{Name: "f", Text: []byte(text), SkipUnsupported: true, IsTended: isTended})
			}
			set, err := Read(sources...)
			require.NoError(t, err)
			var names []string
			for _, svc := range set.Services {
				names = append(names, svc.Value.Name())
			}
			assert.Equal(t, c.skipped, set.Skipped)
			assert.Equal(t, c.read, names)
		})
	}
}

func TestAGenericServiceMayHaveTheNameOfACephadmType(t *testing.T) {
	set, err := readSkipping("service_type: prometheus\nspec: {command: [prometheus]}")
	require.NoError(t, err)
	assert.Nil(t, set.Skipped)
	require.Len(t, set.Services, 1)
	assert.Equal(t, []string{"prometheus"}, set.Services[0].Value.Config.(generic.Config).Command)
}

func TestSkippingHidesNoMistakeAndWidensNoAccess(t *testing.T) {
	for _, c := range [][2]string{
		{"service_type: mds\nservice_name: a", "^f:1: .*needs a service_id[^\n]*$"},
		{"service_type: rgw\nspec: {rgw_zone: z}", "f:1: .*needs a service_id"},
		{"service_type: nfs", "f:1: .*needs a service_id"},
		{anMDS + "service_name: mds.b", `f:3: .*"mds.b" does not agree`},
		{aWeb + "service_name: db.a", `f:3: .*"db.a" does not agree`},
		{"service_type: grafanna", "did you mean grafana"},
		{"service_type: grafana\nspec: {comand: [x]}", "did you mean command"},
		{anNFS + "virtual_op: x", "f:3: .*did you mean virtual_ip"},
		{anRGW + "spec: {rgw_zome: z}", "f:3: .*did you mean rgw_zone"},
		{anRGW + "rgw_frontend_type: baest", "f:3: .*did you mean beast"},
		{anMDS + "placement: {hosts: [{hostnam: h1}]}", "did you mean hostname"},
		{anMDS + "placement: {hosts: ['a b=c']}", "malformed"},
		{anMDS + "pool: p", `unknown key "pool"`},
		{anNFS + "pool: p\nspec:\n  pool: q", "f:5: .*first at f:3"},
		{anNFS + "spec:\n  port: 1\n  pool: a b", `^f:5: spec.pool: pool "a b" is malformed[^\n]*$`},
		{anNFS + "spec:\n  port: 1\n  pseudo: /a", "^f:5: .*need fs$"},
		{anNFS + "spec:\n  port: 1\n  fs: a", "^f:5: .*an export needs clients.*'\\*' for anyone[^\n]*$"},
		{anNFS + "spec:\n  fs: a\n  clients: []\n  squash: none", "^f:4: .*an export needs clients"},
		{anNFS + "spec:\n  fs: a\n  clients: ['*', 192.0.2.0/24]", "^f:5: .*give one or the other$"},
		{anNFS + "spec:\n  fs: a\n  clients: '*'\n  squash: all", "^f:6: .*not one of root, none$"},
		{anNFS + "spec:\n  port: 1\n  squash: none", "^f:5: .*need fs$"},
		{anNFS + "networks: ['*']", "^f:3: .*not a subnet"},
		{anNFS + "spec:\n  fs: a\n  pseudo: a", "^f:5: .*not an absolute path[^\n]*$"},
		{anRGW + "networks:\n- 192.0.2.0/24\n- lan", "^f:5: .*not a subnet[^\n]*$"},
		{anMDS + "config:\n  a/b: 1", "f:4: .*not the name of a Ceph option"},
		{anMDS + "config:\n  a-b: 1\n  a_b: 2", "f:5: .*a_b is given twice"},
		{aWeb + "networks: [192.0.2.0/24]", "f:3: .*only for ceph, mon, mgr, osd, mds, rgw and nfs services"},
		{aWeb + "config: {a: b}", "f:3: .*only for ceph, mon, mgr, osd, mds, rgw and nfs services"},
		{anRGW + "ssl: true", "f:3: .*needs a certificate"},
		{anRGW + "ssl: true\ncertificate_source: cephadm-signed", "f:3: .*needs a certificate"},
		{anRGW + "ssl: true\nrgw_frontend_ssl_certificate: ['']", "f:3: .*needs a certificate"},
		{anRGW + "ssl: false\ntls_secret: s", "f:3: .*tls_secret"},
		{anRGW + "tls_secret: s\nssl_cert: x", "f:3: .*only one"},
		{anRGW + "generate_cert: true", "f:3: .*cannot be skipped"},
		{anRGW + "rgw_frontend_extra_args: [ssl_port=443]", "f:3: .*cannot be skipped"},
		{anRGW + "rgw_frontend_extra_args: ['a=1 endpoint=127.0.0.1']", "f:3: .*cannot be skipped"},
		{anNFS + "ssl: true", "f:3: .*cannot be skipped"},
		{anNFS + "ip_addrs: {h1: 192.0.2.1}", "f:3: .*cannot be skipped"},
	} {
		for _, read := range []func(string) (Set, error){read, readSkipping} {
			if _, err := read(c[0]); assert.Error(t, err, c[0]) {
				assert.Regexp(t, c[1], err.Error(), c[0])
			}
		}
	}
}

func TestAKeyFromALaterCephadmIsSkippedOnlyIfThatIsSafe(t *testing.T) {
	set, err := readSkipping(anRGW + "spec: {concentrator: haproxy, kmip_host_list: [a], rgw_frontend_port: 81}")
	require.NoError(t, err)
	assert.Equal(t, 81, set.Services[0].Value.Config.(ceph.RGWConfig).Port)
	assert.Equal(t, []string{
		"f:3: concentrator of rgw.a, because orchd does not know that key",
		"f:3: kmip_host_list of rgw.a, because orchd does not know that key",
	}, set.Skipped)

	_, err = read(anRGW + "spec: {concentrator: haproxy}")
	require.ErrorContains(t, err, `unknown key "concentrator"; --skip-unsupported takes the rest`)

	for text, want := range map[string]string{
		anRGW + "spec: {rgw_frontend_prot: 81}":                    "did you mean rgw_frontend_port",
		anRGW + "spec: {kmip_cert: x}":                             "it cannot be skipped",
		anNFS + "spec: {require_kerberos: yes}":                    "it cannot be skipped",
		anMDS + "spec: {count: 3}":                                 `unknown key "count"`,
		anMDS + "spec: {unmanaged: true}":                          `unknown key "unmanaged"`,
		anMDS + "concentrator: x":                                  `unknown key "concentrator"`,
		"service_type: web\nspec: {command: [x], concentrator: x}": `unknown key "concentrator"`,
	} {
		_, err := readSkipping(text)
		assert.ErrorContains(t, err, want, text)
	}
}
