package importer

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const vault = "$ANSIBLE_VAULT;1.1;AES256\n61626364\n"

func TestTheThreeFormsOfAnInventoryAgree(t *testing.T) {
	for _, text := range []string{`
solo ansible_ssh_host=192.0.2.9 ansible_become_pass='hunter2 #'
[ceph:vars]
ansible_user = "ops" # a literal may have a comment
[ceph:children]
mds
empty
[mds] # metadata
h[1:2]:2222 rack=r1#glued
[2001:db8::3]:22 osd_crush_location="{'datacenter': 'dc1', 'rack': 'r2', 'host': '{{ inventory_hostname }}'}"
[empty]
`, `
ungrouped:
  hosts:
    solo: {ansible_ssh_host: !unsafe 192.0.2.9, ansible_become_pass: !vault hunter2}
ceph:
  vars: {ansible_user: overridden, ansible_user: ops}
  children:
    empty:
    mds:
      hosts:
        h[1:2]:2222: {<<: [{rack: r1}, {rack: weaker}]}
        "[2001:db8::3]:22":
          osd_crush_location: {datacenter: dc1, rack: r2}
`, `{
"_meta": {"hostvars": {
  "solo": {"ansible_ssh_host": {"__ansible_unsafe": "192.0.2.9"}, "ansible_become_pass": {"__ansible_vault": "hunter2"}},
  "h1": {"ansible_port": 2222, "rack": "r1"}, "h2": {"ansible_port": "2222", "rack": "r1"},
  "2001:db8::3": {"ansible_port": 22, "osd_crush_location": {"datacenter": "dc1", "rack": "r2"}}}},
"all": {"children": ["ungrouped", "ceph"]},
"ungrouped": {"hosts": ["solo"]},
"ceph": {"children": ["mds", "empty"], "vars": {"ansible_user": "ops"}},
"mds": {"hosts": ["h1", {"__ansible_unsafe": "h2"}, "2001:db8::3"]}
}`} {
		r := tree{"hosts": text}.mustRead(t)
		assert.Equal(t, []string{
			"solo addr=192.0.2.9",
			"h1 user=ops port=2222 rack=r1 labels=ceph,mds",
			"h2 user=ops port=2222 rack=r1 labels=ceph,mds",
			"2001-db8--3 addr=2001:db8::3 user=ops port=22 rack=r2 dc=dc1 labels=ceph,mds",
		}, hosts(r), r.Format)
		assert.Empty(t, r.Problems)
		assert.Empty(t, r.Warnings)
	}
}

func TestEachSourceOfAVariableBeatsThoseBeforeIt(t *testing.T) {
	files := tree{"hosts": "[child]\nh1\n[parent:children]\nchild\n"}
	for i, source := range [][2]string{
		{"hosts", "[all:vars]\nrack="},
		{"hosts", "[parent:vars]\nrack="},
		{"hosts", "[child:vars]\nrack="},
		{"group_vars/all.yml", "rack: "},
		{"group_vars/parent.json", "rack: "},
		{"group_vars/child.yaml", "rack: "},
		{"group_vars/child/a", "rack: "},
		{"group_vars/child/b/c.yml", "rack: "},
		{"hosts", "[child]\nh1 rack="},
		{"host_vars/h1.yml", "rack: "},
		{"host_vars/h1", "rack: "},
	} {
		rack := fmt.Sprint("r", i)
		files[source[0]] += source[1] + rack + "\n"
		assert.Equal(t, rack, files.mustRead(t).Entries[0].Host.Rack, source)
	}
}

func TestPrecedenceInItsCorners(t *testing.T) {
	const two = "[b]\nh\n[a]\nh\n[b:vars]\nrack=b\n[a:vars]\nrack=a\n"
	for name, c := range map[string]struct {
		files tree
		want  string
	}{
		"the last name":            {tree{"hosts": two}, "h rack=b labels=a,b"},
		"priority before name":     {tree{"hosts": two + "ansible_group_priority=2"}, "h rack=a labels=a,b"},
		"depth before priority":    {tree{"hosts": two + "ansible_group_priority=2\n[p:children]\nb"}, "h rack=b labels=a,b,p"},
		"the longest chain counts": {tree{"hosts": two + "[p:children]\na\nb\nq\n[q:children]\na"}, "h rack=a labels=a,b,p,q"},
		"no priority from a file":  {tree{"hosts": two, "group_vars/a": "ansible_group_priority: 9"}, "h rack=b labels=a,b"},
		"null overrides":           {tree{"hosts": two, "host_vars/h": "rack:"}, "h labels=a,b"},
		"None is null":             {tree{"hosts": two + "[a]\nh rack=None"}, "h labels=a,b"},
		"the long name wins":       {tree{"hosts": "h ansible_user=a\n[all:vars]\nansible_ssh_user=b"}, "h user=b"},
		"ungrouped":                {tree{"hosts": "[all]\nh\n[ungrouped:vars]\nrack=u"}, "h rack=u"},
		"no longer ungrouped":      {tree{"hosts": "h\n[a]\nh\n[ungrouped:vars]\nrack=u"}, "h labels=a"},
		"only the first extension": {tree{"hosts": "[a]\nh", "group_vars/a.yml": "rack: y", "group_vars/a.json": `{"ansible_port": 2}`}, "h rack=y labels=a"},
		"no backups or notes":      {tree{"hosts": "[a]\nh", "host_vars/h/.a.yml": "rack: a", "host_vars/h/b~": "rack: b", "host_vars/h/c.md": "rack: c"}, "h labels=a"},
		"a list beside group_vars": {tree{"hosts": "h", "group_vars/all": "ansible_user: ops"}, "h user=ops"},
		"a listing is complete":    {tree{"hosts": `{"_meta": {"hostvars": {"h": {}}}}`, "group_vars/all": "ansible_user: ops"}, "h"},
		"no path from a name":      {tree{"hosts": "[../x]\nh", "group_vars/all": "", "x": "rack: r"}, "h labels=x"},
		"numbers stay as typed":    {tree{"hosts": "all: {hosts: {h: {rack: 1.10}}}"}, "h rack=1.10"},
		"Ceph's location string":   {tree{"hosts": `h osd_crush_location="root=default rack=r1 host={{ x }}"`}, "h rack=r1"},
	} {
		assert.Equal(t, []string{c.want}, hosts(c.files.mustRead(t)), name)
	}
}

func TestStandardInputHasNoVarsBesideIt(t *testing.T) {
	tree{"hosts": "[a]\nh", "group_vars/all": "rack: r1"}.mustRead(t)
	r, err := Read("-", []byte("[a]\nh"), Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"h labels=a"}, hosts(r))
}

func TestRackFromComesFirst(t *testing.T) {
	files := tree{"hosts": "all:\n  vars: {rack: usual}\n  hosts:\n    h1: {cab: c1, racks: [n1], place: {row: w1}}\n    h2:"}
	for variable, rack := range map[string]string{"cab": "c1", "racks": "n1", "place.row": "w1", "absent": "usual"} {
		r, err := files.read(t, Options{RackFrom: variable})
		require.NoError(t, err)
		assert.Equal(t, []string{"h1 rack=" + rack, "h2 rack=usual"}, hosts(r))
		assert.Equal(t, variable == "absent", len(r.Warnings) == 1, variable)
	}
}

func TestABadHostDoesNotKeepTheOthersOut(t *testing.T) {
	r := tree{
		"hosts": `good other="{{ x }}" ansible_connection=ansible.builtin.ssh
a ansible_connection=local
b ansible_host="{{ x | default('hunter2') }}"
c osd_crush_location="{{ where }}"
d osd_crush_location={'rack':'r1'}
e ansible_port=ssh
f
g
h
i
[j]
j
[k]
k
[j:vars]
ansible_user=ops ansible_password=hunter2
[k:vars]
ansible_user=ops # hunter2
`,
		"host_vars/f": "ansible_user: !vault |\n  hunter2",
		"host_vars/g": "rack: [a, b]",
		"host_vars/h": "password: *hunter2",
		"host_vars/i": "ansible_host: {{ x }}",
	}.mustRead(t)
	assert.Equal(t, []string{"good"}, hosts(r))
	assertStarts(t, problems(r),
		"hosts:2 a: ansible_connection at hosts:2 is local, and orchd reaches hosts only over SSH",
		"hosts:3 b: ansible_host at hosts:3 is a Jinja template",
		"hosts:4 c: osd_crush_location at hosts:4 is a Jinja template",
		"hosts:5 d: osd_crush_location at hosts:5 is not a map",
		"hosts:6 e: ansible_port at hosts:6 is not a whole number",
		"hosts:7 f: ansible_user at host_vars/f:1 is encrypted",
		"hosts:8 g: rack at host_vars/g:1 is a list or a map",
		"hosts:9 h: host_vars/h:1: not valid YAML: an alias",
		"hosts:10 i: ansible_host at host_vars/i:1 is a Jinja template",
		"hosts:12 j: ansible_user at hosts:16 is not a login name",
		"hosts:14 k: ansible_user at hosts:18 has a comment after it")
}

func TestWhatIsNotCopiedGetsOneWarning(t *testing.T) {
	r := tree{
		"hosts": `[web+db]
h[1:5] datacenter=hunter2 ANSIBLE_USER=hunter2
h1:2222
[日本]
h1
[all:vars]
ansible_ssh_common_args='-o ProxyCommand="sshpass -p hunter2 ssh -W %h:%p bastion"'
`,
		"group_vars/all/vault.yml": vault,
		"group_vars/unused":        vault,
	}.mustRead(t)
	assert.Len(t, r.Entries, 5)
	assert.Equal(t, "h1 labels=web-db", hosts(r)[0])
	assert.Contains(t, r.Entries[0].Fallback.UnknownWay, "the ProxyCommand in ansible_ssh_common_args at hosts:7")
	assertStarts(t, r.Warnings,
		"hosts:3: the port after the name is not used",
		"group_vars/all/vault.yml: encrypted with Ansible Vault",
		"hosts:2: the variable datacenter is not copied",
		"hosts:2: ANSIBLE_USER is not read",
		`hosts:2: group "web+db" is not a valid label, and becomes web-db`,
		`hosts:2: group "日本" is left out`)
}

func TestAMalformedInventoryNamesTheLineAndNoValue(t *testing.T) {
	bomb := "g0: &g0 {hosts: {h: }}\n"
	for i := range 40 {
		bomb += fmt.Sprintf("g%d: &g%[1]d {children: {a%[1]d: *g%d, b%[1]d: *g%d}}\n", i+1, i)
	}
	for text, want := range map[string]string{ //nolint:gosec // the password is made up
		"[a]\nh password='hunter2":                      "hosts:2: a quote is not closed",
		"[a]\nh password=a hunter2":                     "hosts:2: word 3 is not NAME=VALUE",
		"[a]\npassword=hunter2":                         "hosts:2: a variable stands where a host is expected",
		"[a]\n[a:vars]\npassword: hunter2":              "hosts:3: expected NAME=VALUE",
		"[a:children]\npassword=hunter2":                "hosts:2: this group has no section",
		"[a]\nh\n[b:vars]":                              "hosts:3: this group has no section",
		"[a]\n[a:var]\npassword=hunter2":                "hosts:2: only vars or children",
		"[a b]\nh":                                      "hosts:1: a section is",
		"[a]\nh[1:x]\nh[2:1]":                           "hosts:3: a range ends before it starts",
		"[a]\n[a:vars]\nansible_group_priority=high":    "hosts:3: ansible_group_priority is not",
		"[a:children]\nb\n[b:children]\na":              `hosts:1: group "a" is among its own children`,
		"[a:children]\nall":                             "among its own children",
		"[a]\n" + strings.Repeat("h[1:99999]\n", 1000):  "too many groups for its hosts",
		"all:\n  hosts:\n    h:\n    password: hunter2": "hosts:4: expected a host",
		"all:\n  hosts:\n    - h: {password: hunter2}":  "hosts:3: write hosts as NAME:",
		"all:\n  vars:\n    password:hunter2":           "hosts:3: write vars as NAME: VALUE",
		"all:\n  vars:\n    password: *hunter2":         "hosts:3: not valid YAML",
		"all: {password:hunter2, host: {h: }}":          `hosts:1: "host" (did you mean`,
		"a: &a {children: {b: *a}}":                     "an alias contains itself",
		"a: &a {hosts: h, <<: *a}":                      "an alias contains itself",
		bomb:                                            "limit of 3000000 values",
	} {
		_, err := tree{"hosts": text}.read(t, Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestBrokenGroupVarsRefuseTheFile(t *testing.T) {
	_, err := tree{"hosts": "[a]\nh", "group_vars/a": "password=hunter2"}.read(t, Options{})
	require.ErrorContains(t, err, "group_vars/a:1: expected one YAML document")

	require.NoError(t, os.Symlink(".", "group_vars/all"))
	require.NoError(t, os.Remove("group_vars/a"))
	_, err = Read("hosts", []byte("[b]\nh"), Options{})
	require.ErrorContains(t, err, "this link leads back")
}
