package sshconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tree maps paths below a home folder to contents. The system's files are in etc.
type tree map[string]string

func (files tree) write(t testing.TB) (home string) {
	t.Helper()
	home = t.TempDir()
	for path, text := range files {
		path = filepath.Join(home, path)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return home
}

func (files tree) load(t testing.TB) (*Files, error) {
	t.Helper()
	home := files.write(t)
	return load(Options{Home: home}, filepath.Join(home, "etc"))
}

func (files tree) mustLoad(t testing.TB) *Files {
	t.Helper()
	f, err := files.load(t)
	require.NoError(t, err)
	return f
}

func resolve(t *testing.T, f *Files, alias string) Settings {
	t.Helper()
	s, err := f.Resolve(alias)
	require.NoError(t, err)
	return s
}

func TestTheFirstValueThatAppliesWins(t *testing.T) {
	f := tree{
		".ssh/config": "\ufeff" + strings.ReplaceAll(`Host web? !web9
  HostName %h.Example.COM
  PORT=2201 # comment
  Include conf.d/* ~/more absent
  FutureOption "unclosed
Host "db"
  user = 'ops'
  HostName fe80::1%%Eth0
Match host *.example.com !user nobody
  User matched
Match originalhost old*,!older
  Port 2203
Match final host late.example.org
  User final
  HostName too.late
Host late
  HostName late.example.org
Host late.example.org
  Port 2204
Host tagged
  Tag blue
Match tagged blue
  Port 2205
`, "\n", "\r\n"),
		".ssh/conf.d/.hidden": "User hidden",
		".ssh/conf.d/a":       "Host web1 other\nUser included",
		"more":                "Host web2\nUser more",
		"etc/ssh_config":      "Include d/*.conf",
		"etc/d/a.conf":        "Host db\nUser system\nPort 2202",
	}.mustLoad(t)
	for alias, want := range map[string]Settings{
		"web1":   {HostName: "web1.example.com", User: "included", Port: 2201},
		"web2":   {HostName: "web2.example.com", User: "more", Port: 2201},
		"web3":   {HostName: "web3.example.com", User: "matched", Port: 2201},
		"db":     {HostName: "fe80::1%Eth0", User: "ops", Port: 2202},
		"late":   {HostName: "late.example.org", User: "final", Port: 2204},
		"old":    {Port: 2203},
		"tagged": {Port: 2205},
		"web9":   {}, "other": {}, "older": {},
	} {
		assert.Equal(t, want, resolve(t, f, alias), alias)
	}
}

func TestMatchExecIsNotRunAndWarnsOnlyWhereItMatters(t *testing.T) {
	ran := filepath.Join(t.TempDir(), "ran")
	f := tree{".ssh/inner": "Port 2", ".ssh/config": `Host set
  User first
Match exec "touch ` + ran + `"
  ForwardAgent yes
Match host a,set !exec false
  User vpn
Match exec true host b
  Include inner
`}.mustLoad(t)
	assert.Equal(t, Settings{}, resolve(t, f, "other"))
	assert.Equal(t, Settings{User: "first"}, resolve(t, f, "set"))
	for alias, want := range map[string]string{"a": `config:6: User is not used, because the Match at \S+config:5 `, "b": `inner:1: Port .*config:7 `} {
		s := resolve(t, f, alias)
		require.Len(t, s.Warnings, 1)
		assert.Regexp(t, want, s.Warnings[0])
		assert.Equal(t, Settings{Warnings: s.Warnings}, s)
	}
	assert.NoFileExists(t, ran)
}

func TestJumpsAreResolvedBackToTheFirstHop(t *testing.T) {
	f := tree{".ssh/config": `Host edge
  HostName 2001:db8::1
  Port 2200
  ProxyJump none
Host inner
  HostName 192.0.2.2
  User gate
Host tokens
  User ops
  ProxyJump %r@gw.%h
Host gw.* plain
  ProxyCommand none
Host loop1
  ProxyJump loop2
Host loop2
  ProxyJump loop1
Host *
  ProxyJump edge
`}.mustLoad(t)
	for jump, want := range map[string]string{
		"none":                       "",
		"inner":                      "[2001:db8::1]:2200,gate@192.0.2.2",
		"plain, me@inner:23":         "plain,me@192.0.2.2:23",
		"ssh://me%40corp@edge:24":    "me@corp@[2001:db8::1]:24",
		"plain,[2001:db8::2]:22,::3": "plain,[2001:db8::2]:22,[::3]",
	} {
		got, err := f.ResolveJump(jump)
		require.NoError(t, err, jump)
		assert.Equal(t, want, got)
	}
	assert.Equal(t, "[2001:db8::1]:2200", resolve(t, f, "h1").ProxyJump)
	assert.Equal(t, "ops@gw.tokens", resolve(t, f, "tokens").ProxyJump)
	assert.Empty(t, resolve(t, f, "plain").ProxyJump)

	_, err := f.Resolve("loop1")
	require.ErrorContains(t, err, "config:14: jump hosts form a loop, loop2 via loop1 via loop2")
	for _, jump := range []string{"a,,b", "a:0", "-oX", "me@"} {
		_, err := f.ResolveJump(jump)
		assert.ErrorContains(t, err, "is not [USER@]HOST[:PORT]", jump)
	}
}

func TestAProxyCommandIsAJumpOnlyInItsCommonForms(t *testing.T) {
	for command, want := range map[string]string{
		"ssh -W %h:%p b": "192.0.2.1",
		"exec /usr/bin/ssh me@b -qW '[%h]:%p' -p23": "me@192.0.2.1:23",
		"ssh -i key -o User=me -J a -W %h:%p b":     "a,me@192.0.2.1",
		"ssh -l me b nc %h %p":                      "me@192.0.2.1",
		"ssh -W other:22 b":                         "",
		"ssh -F other -W %h:%p b":                   "",
		"ssh -o HostName=c -W %h:%p b":              "",
		"ssh -W %h:%p $GATE":                        "",
		"corkscrew proxy 8080 %h %p":                "",
	} {
		s := resolve(t, tree{".ssh/config": "Host b\nHostName 192.0.2.1\nHost h\nProxyCommand " + command + "\nProxyJump later"}.mustLoad(t), "h")
		assert.Equal(t, want, s.ProxyJump, command)
		assert.Equal(t, want == "", strings.Contains(strings.Join(s.Warnings, ""), "config:4: ProxyCommand is not used"), command)
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nPort ssh":     `config:2: Port "ssh" is not a number`,
		"User":           "config:1: User needs a value",
		"User a b":       "config:1: User takes one value",
		`Host "a`:        "config:1: Host has a quote that is not closed",
		"Match host":     `config:1: Match "host" needs a value`,
		"Include config": "config:1: Include goes more than 16 files deep",
	} {
		_, err := tree{".ssh/config": text}.load(t)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhichFilesAreRead(t *testing.T) {
	key := newKey(t)
	home := tree{".ssh/config": "User own", "etc/ssh_config": "Port 2", "named": "User named", "etc/ssh_known_hosts": "h " + key}.write(t)
	system, named, absent := filepath.Join(home, "etc"), filepath.Join(home, "named"), filepath.Join(home, "absent")
	for _, c := range []struct {
		options Options
		want    Settings
		keys    []string
	}{
		{Options{Home: home}, Settings{User: "own", Port: 2}, []string{key}},
		{Options{Home: absent}, Settings{Port: 2}, []string{key}},
		{Options{Home: home, ConfigFile: named}, Settings{User: "named"}, []string{key}},
		{Options{Home: home, ConfigFile: "none", KnownHosts: []string{}}, Settings{}, nil},
		{Options{}, Settings{}, nil},
	} {
		f, err := load(c.options, system)
		require.NoError(t, err)
		assert.Equal(t, c.want, resolve(t, f, "h"), c.options)
		assert.Equal(t, c.keys, known(t, f, "", "h", 22).Keys, c.options)
	}
	for _, o := range []Options{{ConfigFile: absent}, {KnownHosts: []string{absent}}} {
		_, err := Load(o)
		assert.ErrorIs(t, err, os.ErrNotExist)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("Host h !b\n HostName=\"%h.x\"\n ProxyJump u@b:2,ssh://c\nMatch final !exec x host *\n Port 2", "h")
	f.Add("Host h\nProxyCommand ssh -qp 2 -oUser=u -W [%h]:%p b\nHost b\nProxyJump %h.x", "h")
	f.Fuzz(func(t *testing.T, text, alias string) {
		if strings.Contains(strings.ToLower(text), "include") {
			t.Skip("it would read this machine's files")
		}
		files := &Files{}
		config, err := (&parser{files: files}).parse("config", []byte(text), 0)
		if err != nil {
			require.Regexp(t, `^config:\d+: `, err.Error())
			return
		}
		files.configs = [][]directive{config}
		if s, err := files.Resolve(alias); err != nil {
			require.Regexp(t, `^config:\d+: `, err.Error())
		} else {
			require.True(t, s.Port >= 0 && s.Port <= 65535)
		}
	})
}
