package importer

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoRowColumnOrTitleIsTakenForSomethingElse(t *testing.T) {
	for name, c := range map[string]struct {
		text                      string
		hosts, problems, warnings []string
	}{
		"other titles": {text: "Hostname,Mgmt IP,Rack No\nh1,192.0.2.1,r1", hosts: []string{"h1 addr=192.0.2.1 rack=r1"}},
		"unknown titles": {
			text: "name,iDRAC,Cabinet\nh1,192.0.2.1,c1", hosts: []string{"h1"},
			warnings: []string{`hosts:1: column "iDRAC" has addresses and is not read`, `hosts:1: column "Cabinet" is not read; if it has the racks`},
		},
		"short rows": {
			text: "name,addr,rack,user\nh1,r1,ops\nh2,r1\nh3,192.0.2.3,ops\nh4,192.0.2.4\nh5", hosts: []string{"h4 addr=192.0.2.4", "h5"},
			problems: []string{"hosts:2 : the row has 3 cells and the header 4", "hosts:3 : the row has 2 cells", "hosts:4 : the row has 3 cells"},
		},
		"merged cells": {
			text: "rack,name\nr1,h1\n,h2\n-,h3", hosts: []string{"h1 rack=r1", "h3"},
			problems: []string{`hosts:3 h2: its rack is empty, below rack "r1"`},
		},
		"a host in no rack": {
			text: "rack,name\nr1,h1\nr1,h2\n,h3", hosts: []string{"h1 rack=r1", "h2 rack=r1", "h3"},
			warnings: []string{`hosts:4: "h3" has no rack`},
		},
		"a title":          {text: "Servers\nh1\nh2", hosts: []string{"h1", "h2"}, warnings: []string{`hosts:1: "Servers" is taken for a title`}},
		"a possible title": {text: "Production\nh1\nh2", hosts: []string{"h1", "h2"}, problems: []string{"hosts:1 Production: it looks like a title"}},
		"proper names":     {text: "Zeus\nHera", hosts: []string{"Zeus", "Hera"}},
		"a rack in two spellings": {
			text:     "name,rack,dc\nh1,R1,a\nh2,r1,a\nh3,R-01,a\nh4,R1,\nh5,r1,b\nh6,1.10,a\nh7,11.0,a",
			hosts:    []string{"h1 rack=R1 dc=a", "h5 rack=r1 dc=b", "h6 rack=1.10 dc=a", "h7 rack=11.0 dc=a"},
			problems: []string{`hosts:3 h2: its rack "a/r1" and the rack "a/R1" may be one`, `hosts:4 h3: its rack "a/R-01"`, `hosts:5 h4: its rack "R1"`},
		},
		"a host in two spellings": {text: "h1\nH1\nh2", hosts: []string{"h2"}, problems: []string{"hosts:2 H1: it is also at hosts:1, spelt h1"}},
		"with and without a domain": {
			text: "h1\nh1.example.com", hosts: []string{"h1", "h1.example.com"}, warnings: []string{"hosts:2: h1.example.com and h1, at hosts:1, may be one host"},
		},
		"a location that is a height": {text: "name,rack,location\nh1,r1,U12\nh2,r1,14", hosts: []string{"h1 rack=r1", "h2 rack=r1"}},
		"a device with no address": {
			text: "name,role,ip\nh1,Server,192.0.2.1\nh2,Server,\ns1,Access Switch,192.0.2.9", hosts: []string{"h1 addr=192.0.2.1"},
			problems: []string{"hosts:3 h2: it has no address"}, warnings: []string{`hosts:4: "s1" is left out`},
		},
		"Windows-1250": {
			text: "name,rack,notes,tags\nh1,r1,\xb3adny,\nh2,Szafa \xa31,,\nh\xb33,r1,,\nh4,r1,,\xb3", hosts: []string{"h1 rack=r1"},
			problems: []string{`hosts:3 h2: rack "Szafa \xa31" is not UTF-8; save`, "hosts:4 : the name is not UTF-8", `hosts:5 h4: tag "\xb3" is not UTF-8`},
		},
		"cephadm's list in YAML": {text: "addr: 192.0.2.1\nhostname: h1\nlabels: [mon]\nstatus: ''\n---\nhostname: h2", hosts: []string{"h1 addr=192.0.2.1 labels=mon", "h2"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := tree{"hosts": c.text}.mustRead(t)
			assert.Equal(t, c.hosts, hosts(r))
			assertStarts(t, problems(r), c.problems...)
			assertStarts(t, r.Warnings, c.warnings...)
		})
	}
}

func TestACommentInJSONIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"// fleet\n{\"all\": {}}":                              "hosts:1: this line is a comment",
		"{\"all\": {\n  // fleet\n  \"hosts\": {\"h1\": {}}}}": "hosts:2: this is a comment",
		"[{\"hostname\": \"h1\"\n/* the first */}]":            "hosts:2: this is a comment",
	} {
		_, err := tree{"hosts": text}.read(t, Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestSSHArgumentsCountInTheOrderThatAnsibleGivesThem(t *testing.T) {
	for line, c := range map[string]struct {
		host     string
		fallback Fallback
	}{
		`ansible_user=a ansible_ssh_args="-l b -p2"`:                                      {"h user=b port=2", Fallback{User: "b", Port: 2}},
		`ansible_user=a ansible_ssh_common_args="-o 'User b'"`:                            {"h user=a", Fallback{User: "b"}},
		`ansible_ssh_extra_args="-J a" ansible_ssh_common_args="-oProxyJump=b,c"`:         {"h", Fallback{Jump: "b,c"}},
		`ansible_host=a ansible_ssh_common_args="-o HostName=b -F /dev/null"`:             {"h addr=b", Fallback{SSHConfig: "none"}},
		`ansible_ssh_common_args="-o ProxyCommand='ssh %r@a nc %h %p' -J b"`:              {"h", Fallback{Jump: "a"}},
		`ansible_ssh_common_args="-o ControlPath={{ x | default('y') }} -o ProxyJump=a"`:  {"h", Fallback{Jump: "a"}},
		`ansible_ssh_common_args="-F {{ inventory_dir }}/ssh.cfg"`:                        {"h", Fallback{SSHConfig: "./ssh.cfg"}},
		`ansible_connection=paramiko ansible_paramiko_proxy_command="ssh -W %h:%p ops@a"`: {"h", Fallback{Jump: "ops@a"}},
		`ansible_ssh_executable=tsh`:                                                      {"h", Fallback{UnknownWay: "ansible_ssh_executable at hosts:1 names a program other than ssh"}},
		`ansible_ssh_args="-J {{ bastion }}"`:                                             {"h", Fallback{UnknownWay: "the jump host in ansible_ssh_args at hosts:1 is a Jinja template, which orchd does not evaluate"}},
	} {
		r := tree{"hosts": "h " + line, "ssh.cfg": ""}.mustRead(t)
		require.Equal(t, []string{c.host}, hosts(r), line)
		assert.Equal(t, c.fallback, r.Entries[0].Fallback, line)
	}
}

func TestSSHArgumentsThatCannotBeReadKeepTheHostOut(t *testing.T) {
	for args, want := range map[string]string{
		"{{ more }}":        "is a Jinja template",
		"-l {{ who }}":      "is a Jinja template",
		"-F gone.cfg":       `has -F "gone.cfg", which is not there`,
		"hunter2":           "has a word that is no option of ssh",
		"-J ops:hunter2@a":  "is not [USER@]HOST[:PORT]",
		"-o Port=hunter2":   "is not a whole number",
		"-o 'User=hunter2 ": "a quote is not closed",
	} {
		r := tree{"hosts": `h ansible_ssh_common_args="` + args + `"`}.mustRead(t)
		require.Len(t, r.Problems, 1, args)
		assert.Contains(t, r.Problems[0].Message, want)
	}
}

func TestAnsiblesConfigurationIsTheWeakestSource(t *testing.T) {
	files := tree{
		"hosts":       "h1\nh2 ansible_ssh_common_args=''",
		"ansible.cfg": "[defaults]\r\nremote_user=a\rremote_port=2\n[ssh_connection]\rssh_common_args=-J gate\n[galaxy]\ntoken=hunter2",
	}
	env := map[string]string{"ANSIBLE_REMOTE_PORT": "3"}
	options := Options{Getenv: func(name string) string { return env[name] }}
	r, err := files.read(t, options)
	require.NoError(t, err)
	assert.Equal(t, Fallback{User: "a", Port: 3, Jump: "gate"}, r.Entries[0].Fallback)
	assert.Equal(t, Fallback{User: "a", Port: 3}, r.Entries[1].Fallback)

	require.NoError(t, os.Chmod(".", 0o777)) //nolint:gosec // that is what is tested
	r, err = Read("-", []byte("[a]\nh1"), options)
	require.NoError(t, err)
	assert.Equal(t, Fallback{Port: 3}, r.Entries[0].Fallback)
	assertStarts(t, r.Warnings, "ansible.cfg is not read")
}

func TestAFolderThatLeadsBackToItselfIsRefused(t *testing.T) {
	tree{"hosts": "h1"}.mustRead(t)
	require.NoError(t, os.Symlink(".", "again"))
	_, err := ReadFolder(".", os.ReadFile, Options{})
	assert.ErrorContains(t, err, "see whether a link leads back")
}
