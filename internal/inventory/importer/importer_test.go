package importer

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
)

// secret stands for any value that must stay in its file.
const secret = "hunter2"

// tree maps paths to contents. The file that is imported is called "hosts".
type tree map[string]string

func (files tree) read(t *testing.T, o Options) (Result, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	result, err := Read("hosts", []byte(files["hosts"]), o)
	assert.NotContains(t, fmt.Sprint(result, err), secret)
	return result, err
}

func (files tree) mustRead(t *testing.T) Result {
	t.Helper()
	result, err := files.read(t, Options{})
	require.NoError(t, err)
	return result
}

// hosts has a line for each entry, with the fields that are set.
func hosts(r Result) (lines []string) {
	for _, e := range r.Entries {
		h := e.Host
		line := h.Name
		for _, f := range [][2]string{
			{"addr", h.Addr}, {"user", h.SSH.User}, {"port", strings.TrimPrefix(fmt.Sprint(h.SSH.Port), "0")},
			{"rack", h.Rack}, {"dc", h.Datacenter}, {"labels", strings.Join(h.Labels.Strings(), ",")},
		} {
			if f[1] != "" {
				line += " " + f[0] + "=" + f[1]
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func problems(r Result) (lines []string) {
	for _, p := range r.Problems {
		lines = append(lines, p.Position+" "+p.Host+": "+p.Message)
	}
	return lines
}

// assertStarts checks that there is one line for each prefix.
func assertStarts(t *testing.T, lines []string, prefixes ...string) {
	t.Helper()
	require.Len(t, lines, len(prefixes), strings.Join(lines, "\n"))
	for i, prefix := range prefixes {
		assert.Equal(t, prefix, lines[i][:min(len(prefix), len(lines[i]))])
	}
}

func TestTheFormatIsToldFromTheContent(t *testing.T) {
	for text, format := range map[string]string{
		"h1":                               List,
		"# hostname\nh1":                   List,
		"# name, ip\nh1":                   List,
		"[mds]\nh1":                        AnsibleINI,
		"h1 ansible_port=22":               AnsibleINI,
		"; name, ip\n[mds]\nh1":            AnsibleINI,
		"h1\n[all:vars]\nshow=id,name,ip":  AnsibleINI,
		"---\nall:\n  hosts:\n    h1:":     AnsibleYAML,
		`{"all": {"hosts": {"h1": null}}}`: AnsibleYAML,
		"all:\n  hosts: h1\n  vars:\n    t: |\n      name,ip\n": AnsibleYAML,
		`{"_meta": {}, "mds": ["h1"]}`:                          AnsibleJSON,
		"name\nh1":                                              CSV,
		"Exported: today\nname,addr\nh1,":                       CSV,
		"[Draft]\nname,addr\nh1,":                               CSV,
		"service_type: host\nhostname: h1":                      Specs,
		`[{"service_type": "host", "hostname": "h1"}]`:          Specs,
	} {
		r := tree{"hosts": text}.mustRead(t)
		assert.Equal(t, format, r.Format, text)
		require.Len(t, r.Entries, 1, text)
		assert.Equal(t, "h1", r.Entries[0].Host.Name, text)
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "hosts: it names no host",
		"name,addr\n":                     "hosts: it names no host",
		"PK\x03\x04\x00":                  "save the sheet as CSV",
		"h\x001\x00":                      "save it as UTF-8",
		"$ANSIBLE_VAULT;1.1;AES256\n6162": "encrypted with Ansible Vault",
		"#!/bin/sh\necho":                 "it is a script",
		"plugin: netbox\ntoken: hunter2":  "inventory plugin",
		"\n```yaml\nall:\n```":            "hosts:2: this line is a Markdown fence",
		"h1,192.0.2.1\nh2,192.0.2.2":      "hosts:1: this is not one name, and no row above it is a header",
		"- hosts: all\n  tasks: []":       "hosts:1: it reads as YAML, but has neither",
		"all:\n  hosts: a\n---\nb: 1":     "hosts:4: an Ansible inventory is one YAML document",
		"name,addr\nh1,\"a\nh2,b\n":       "hosts:2: a quoted cell is not closed",
		"a[1:60000]\nb[1:60000]":          "hosts:2: the file has more than 100000 hosts",
		"name,tags\na[1:90000],\"" + strings.Repeat("t,", 30) + `"`: "hosts:2: the hosts have more than 2000000 labels",
	} {
		_, err := tree{"hosts": text}.read(t, Options{})
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAListHasCommentsRangesPortsAndUsers(t *testing.T) {
	r := tree{"hosts": `# fleet
h1   # the first
ops@h[2:3]:2222
[2001:db8::1]:22
::1
h4.example.com.
h1
two words
ops:hunter2@h5
h6:70000
192.0.2.300
h[7-9]
h2
`}.mustRead(t)
	assert.Equal(t, []string{
		"h1", "h3 user=ops port=2222", "2001-db8--1 addr=2001:db8::1 port=22", "0--1 addr=::1", "h4.example.com addr=h4.example.com.",
	}, hosts(r))
	assert.Equal(t, "hosts:3", r.Entries[1].Position)
	assertStarts(t, problems(r),
		"hosts:8 : the line has several words", "hosts:9 h5: the user before the '@' is not a login name",
		`hosts:10 h6: port "70000" is not`, "hosts:11 192.0.2.300: the name is all digits", "hosts:12 : write a range as",
		"hosts:13 h2: it is also at hosts:3, with other values")
}

func TestSpecsAreSilentWhereTheFileIs(t *testing.T) {
	r := tree{"hosts": `service_type: host
hostname: h1
---
service_type: web
spec: {command: [web], artifacts: [{source: ./web, path: web}]}
---
service_type: host
hostname: h2
addr: h2
ssh: {user: root, port: 22, jump: bastion}
taints: ["a:NoSchedule"]
oob: {password: hunter2}
---
service_type: host
hostname: h3
adr: 192.0.2.3
---
service_type: Host
hostname: h4
---
service_type: host
hostname: h5
status: offline
`}.mustRead(t)
	assert.Equal(t, []string{"h1", "h2 addr=h2 user=root port=22"}, hosts(r))
	assert.Equal(t, "bastion", r.Entries[1].Host.SSH.Jump)
	assert.Equal(t, []inventory.Taint{{Key: "a", Effect: inventory.NoSchedule}}, r.Entries[1].Host.Taints)
	assertStarts(t, problems(r), `hosts:14 h3: hosts:16: unknown key "adr"`, "hosts:18 : the document has a hostname", "hosts:21 h5: status offline")
	assertStarts(t, r.Warnings, `hosts:4: service_type "web" is left out`, "hosts:12: oob of host h2")
}

func TestExpandNamesThePattern(t *testing.T) {
	names, err := Expand("node[09:10]")
	require.NoError(t, err)
	assert.Equal(t, []string{"node09", "node10"}, names)
	_, err = Expand("node[2:1]")
	assert.EqualError(t, err, `host name "node[2:1]" is malformed: a range ends before it starts`)
}

// fuzzRead checks that each entry is a valid host with a name of its own.
func fuzzRead(f *testing.F, start string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Read("-", []byte(start+text), Options{RackFrom: "place.rack"})
		if err != nil {
			require.Empty(t, r.Entries)
		}
		seen := map[string]bool{}
		for _, p := range r.Problems {
			seen[p.Host] = true
		}
		for _, e := range r.Entries {
			h := e.Host
			require.False(t, seen[h.Name], h.Name)
			seen[h.Name] = true
			h.Addr, h.SSH.User, h.SSH.Port = cmp.Or(h.Addr, h.Name), cmp.Or(h.SSH.User, inventory.DefaultUser), cmp.Or(h.SSH.Port, inventory.DefaultPort)
			require.NoError(t, h.Validate())
			_, err := inventory.Labels{}.Edit(h.Labels.Strings())
			require.NoError(t, err)
		}
	})
}

func FuzzINI(f *testing.F) {
	fuzzRead(f, "[a]\n", "h[1:3]:22 rack='r 1' # c\n[b:children]\na\n[b:vars]\nansible_user=\"u\"", `h osd_crush_location="{'rack': 'r'}" x=a\ b`)
}

func FuzzCSV(f *testing.F) {
	fuzzRead(f, "name", ",addr,tags,port\nh 1,192.0.2.1/24,\"a=b,c d\",22.0\n", ";rack;labels\r\nh[a:c];r1;a b\r\n", "\tip\nh\t[::1]:22")
}

func FuzzYAML(f *testing.F) {
	fuzzRead(f, "---\n", "a: &a {hosts: {h: {place: {rack: r}}}, children: {b: {<<: *a}}}", `{_meta: {hostvars: {h: {rack: [r]}}}, a: [h]}`, "service_type: host\nhostname: h")
}

func FuzzList(f *testing.F) { fuzzRead(f, "", "u@h[1:2]:22 # c\n[::1]:22\nfe80::1%eth0\nh.") }
