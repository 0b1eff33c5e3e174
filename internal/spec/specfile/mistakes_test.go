package specfile

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each line that is wrong ends in a comment with a part of its message.
const manyMistakes = `service_type: host
hostname: h1
addr: ops@h1 # neither an IP address nor a DNS name
location:
  rak: r1 # (did you mean rack?)
  datacenter: "dc?" # datacenter "dc?" is malformed
lables: [mds] # (did you mean labels?)
ssh:
  user: a b # not a login name
  port: 0 # from 1 to 65535
---
service_type: mds
service_id: my fs # "my fs" is malformed
placement:
  cuont: 3 # (did you mean count?)
  spread: strickt # (did you mean strict?)
---
service_type: web
spec:
  command: [web, "{{.Ports.htp}}"] # (did you mean http?)
  ports: {http: 80}
  files:
    - path: a
      on_change: relaod # (did you mean reload?)
      content: "{{.Host.Rak}}" # (did you mean Rack?)
replace_after: forever # nor never
---
service_typ: web # (did you mean service_type?)
---
service_type: host # host h1 is given twice, first at f:1
hostname: h1
`

func TestEveryMistakeIsReportedAtOnceOnItsLine(t *testing.T) {
	_, err := read(manyMistakes)
	require.Error(t, err)
	reported := map[string]string{}
	for line := range strings.Lines(err.Error()) {
		position, message, _ := strings.Cut(line, ": ")
		reported[position] += message
	}
	for i, line := range strings.Split(manyMistakes, "\n") {
		position := "f:" + strconv.Itoa(i+1)
		if _, want, wrong := strings.Cut(line, " # "); wrong {
			assert.Contains(t, reported[position], want, position)
			delete(reported, position)
		}
	}
	assert.Empty(t, reported, "sound lines were blamed")
}

func TestMistakesInEveryFileAreReported(t *testing.T) {
	const host = "service_type: host\nhostname: h1\n"
	_, err := Read(Source{Name: "a", Text: []byte(host + "x: 1")}, Source{Name: "b", Text: []byte("\n" + host)})
	assert.EqualError(t, err, "a:3: unknown key \"x\"\nb:2: host h1 is given twice, first at a:1")
}

func TestBadDocuments(t *testing.T) {
	const host, mds = "service_type: host, hostname: h1, ", "service_type: mds, service_id: fs, "
	for fields, want := range map[string]string{
		"service_type: host":                                     "hostname is missing",
		"service_type: host, hostname: ''":                       `host name "" is malformed`,
		"service_type: web., spec: {command: x}":                 `"web." ends in a dot; write web`,
		host + "labels: [rack=r1]":                               "write location: {rack: r1}",
		host + "labels: [a=1, a=2]":                              `both "1" and "2"`,
		host + "taints: [a]":                                     "malformed",
		host + "taints: [a-]":                                    "leave it out",
		host + "supervisor: systemd, ssh: {user: ops, sudo: no}": "needs root or sudo",
		"service_type: mds":                                      "needs a service_id",
		"service_type: mds.fs":                                   "put what follows it in service_id",
		"service_type: mdss":                                     "(did you mean mds?) is not built in",
		"service_type: web, spec: {user: ops}":                   "command is missing",
		"service_type: daemon, service: a, host: h":              "ordinal is missing",
		mds + "spec: {command: [x]}":                             `unknown key "command"`,
		mds + "placement: {count: -1}":                           "from 0 to 100000",
		mds + "placement: {count: 1, count_per_host: 1}":         "exclude each other",
		mds + "placement: 'count-per-host:2'":                    "needs a label",
		mds + "placement: '3 lable:mds'":                         "did you mean label?",
		mds + "placement: {selector: 'a in'}":                    "malformed",
		mds + "placement: {tolerations: [{value: x}]}":           "needs the operator Exists",
		mds + "update: {deadline: 0}":                            "above zero",
	} {
		_, err := read("{" + fields + "}")
		assert.ErrorContains(t, err, want, fields)
	}
}

func refusal(fields string) error {
	if !strings.HasPrefix(fields, "command") {
		fields += "\n  command: [x]"
	}
	_, err := read("service_type: web\nspec:\n  " + fields)
	return err
}

func TestBadGenericSpecs(t *testing.T) {
	for fields, want := range map[string]string{
		"command: sleep 60":                                       "no shell splits this",
		"command: [-x]":                                           "not a program",
		"command: [x, {{.Name}}]":                                 "in quotes",
		`command: [x, "a\0"]`:                                     "NUL",
		"env: {A-B: x}":                                           "not a variable's name",
		"env: {ORCH_RACK: x}":                                     "set by orchd",
		"env: {A: '{{.Name'}":                                     "unclosed action",
		"ports: {http: 65536}":                                    "from 1 to 65535",
		"reload_signal: STOP":                                     "not one of",
		"stop: {timeout: 2h}":                                     "at most 1h",
		"data_dir: srv":                                           "not an absolute path",
		"data_dir: /srv/..":                                       "not an absolute path",
		"health: {http: 'localhost/'}":                            "not an http://",
		"health: {tcp: 80, command: [x]}":                         "only one of",
		"health: {timeout: 1s}":                                   "give one of",
		"files: [{content: x}]":                                   "path is missing",
		"files: [{path: a}, {path: ./a}]":                         "clashes",
		"files: [{path: a/b}, {path: a}]":                         "clashes",
		"artifacts: [{path: a}]":                                  "source is missing",
		"artifacts: [{source: a}]":                                "path is missing",
		"artifacts: [{source: '', path: a}]":                      "names no file",
		"artifacts: [{sha256: abc, path: a}]":                     "not a SHA-256",
		"artifacts: [{source: a, extract: true, mode: 644}]":      "mode does not go with extract",
		"files: [{path: a}]\n  artifacts: [{source: a, path: a}]": "clashes",
		"artifacts: [{source: a, path: a, sha256: " + strings.Repeat("0", 64) + "}]": "the source has sha256 " + someHash,
	} {
		assert.ErrorContains(t, refusal(fields), want, fields)
	}
}

func TestPathsStayInTheDaemonsFolder(t *testing.T) {
	for _, form := range []string{"files: [{path: %q}]", "artifacts: [{source: a, path: %q}]", "artifacts: [{source: a, extract: true, path: %q}]"} {
		for path, want := range map[string]string{
			"/etc/passwd": "leaves", "..": "leaves", "../a": "leaves", "a/../../b": "leaves",
			".orchd/run": "orchd's own", "a/../.orchd-data/x": "orchd's own", "a.orchd-new": "orchd's own",
			"a\nb": "control character", "{{.Name}}": "template",
		} {
			assert.ErrorContains(t, refusal(fmt.Sprintf(form, path)), want, "%s in %s", path, form)
		}
		for _, path := range []string{"a/../b", "..a", "é f/$x"} {
			assert.NoError(t, refusal(fmt.Sprintf(form, path)))
		}
	}
}

func TestSecretsGoOnlyInEnvAndFiles(t *testing.T) {
	const call = `'{{secret "a"}}'`
	for _, form := range []string{
		"command: [x, %s]", "health: {command: [x, %s]}", "health: {http: %s}", "health: {tcp: %s}",
		"hooks: {before_add: [x, %s]}", "hooks: {before_remove: [x, %s]}", "hooks: {ok_to_stop: [x, %s]}",
	} {
		assert.ErrorContains(t, refusal(fmt.Sprintf(form, call)), "put it in env or a file", form)
	}
	assert.NoError(t, refusal("env: {A: "+call+"}\n  files: [{path: a, content: "+call+"}]"))
}

func TestASourceNeedsAWayToReadIt(t *testing.T) {
	_, err := Read(Source{Name: "f", Text: []byte("{service_type: web, spec: {command: x, artifacts: {source: a, path: a}}}")})
	assert.ErrorContains(t, err, "give its sha256")
}
