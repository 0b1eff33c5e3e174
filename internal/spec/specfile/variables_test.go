package specfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/yamlfile"
)

func readWith(variables yamlfile.Variables, text string) (Set, error) {
	return ReadWith(variables, Source{Name: "f", Text: []byte(text)})
}

func TestAVariablesValueStaysText(t *testing.T) {
	const text = `service_type: web # ${var.unset}
placement: {count: ${var.n}}
spec:
  command: [x, ${var.v}, "${var.v}", '${var.v}', "$${var.v}", "${HOME}"]
`
	for _, value := range []string{"", "null", "a: b", "a, b]", "it's \"x\" \\n", "a\nuser: root", "# no", "${var.n}", "$1", "*a"} {
		set, err := readWith(yamlfile.Variables{"n": "3", "v": value}, text)
		require.NoError(t, err, value)
		svc := set.Services[0].Value
		assert.Equal(t, generic.Config{Command: []string{"x", value, value, value, "${var.v}", "${HOME}"}}, svc.Config)
		assert.Equal(t, new(3), svc.Placement.Count)
	}
}

func TestVariablesAreReplacedOnlyIfAnyAreGiven(t *testing.T) {
	const text = "service_type: web\nspec: {command: [x, '${var.tag}']}"
	set, err := readWith(nil, text)
	require.NoError(t, err)
	assert.Equal(t, generic.Config{Command: []string{"x", "${var.tag}"}}, set.Services[0].Value.Config)

	_, err = readWith(yamlfile.Variables{"tags": "1"}, text)
	assert.EqualError(t, err, `f:2: variable "tag" (did you mean tags?) has no value; give it with --var or --var-file`)
	_, err = readWith(nil, "service_type: web\nplacement: {count: ${var.n}}")
	assert.ErrorContains(t, err, "line 2 has a variable, so give --var")
	_, err = readWith(yamlfile.Variables{"v": strings.Repeat("x", 1<<20)}, "service_type: "+strings.Repeat("${var.v}", 1000))
	assert.ErrorContains(t, err, "expand to more than the limit")
}

func TestMistakesInARelease(t *testing.T) {
	const command = "spec: {command: [x]}\n"
	for text, want := range map[string]string{
		command + "job:":                                    "write job: {}",
		command + "job: {schedule: daily}":                  "is not a schedule",
		command + "job: {time_zone: Mars}":                  "is not a time zone",
		command + "job: {}\nupdate: {canary: 1}":            "no canaries",
		"job: {}\nspec: {command: [x], health: {tcp: 1}}":   "no health check",
		"job: {}\nspec: {command: [x], stateful: true}":     "cannot be stateful",
		command + "after: [web]":                            "cannot come after itself",
		command + "update: {max_unavailable: 101%}":         "from 1% to 100%",
		command + "update: {promote: soon}":                 "nor manual",
		"spec: {command: [x], health: {restart_after: 1m}}": "give one of http, tcp and command",
		`spec: {command: [x], files: [{path: f, on_change: restart, content: '{{ready "db"}}'}]}`: "does not go with ready",
	} {
		_, err := readWith(nil, "service_type: web\n"+text)
		assert.ErrorContains(t, err, want, text)
	}
}
