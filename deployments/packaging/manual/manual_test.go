package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	kept, err := os.ReadFile("../../../docs/cli.md")
	require.NoError(t, err)
	assert.Equal(t, reference(), string(kept), "run make generate")
}

func TestHelpStaysText(t *testing.T) {
	p := program{name: "x", commands: []command{{usage: "x y", about: "one\n.so two\n'three", options: []option{{"--on a|b", `"h*" \fB <b>`}}}}}
	assert.Contains(t, roff(p, "1"), "\\&one\n\\&.so two\n\\&\\(aqthree\n.TP\n\\fB\\-\\-on a|b\\fR\n\\&\"h*\" \\efB <b>\n")
	assert.Contains(t, markdown(p), "| `--on a\\|b` | \"h\\*\" \\\\fB \\<b> |")
}
