package yamlfile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// scalarsOf has a file's keys and values in order, with brackets around each list or map.
func scalarsOf(text string, variables Variables) (scalars []string, err error) {
	var walk func(*yaml.Node)
	walk = func(node *yaml.Node) {
		if node.Kind == yaml.ScalarNode {
			scalars = append(scalars, node.ShortTag()+" "+node.Value)
			return
		}
		scalars = append(scalars, "[")
		for _, child := range node.Content {
			walk(child)
		}
		scalars = append(scalars, "]")
	}
	file := (&Batch{Variables: variables}).Read("f", []byte(text), func(document Node) { walk(document.node) })
	return scalars, file.Err()
}

func FuzzVariables(f *testing.F) {
	f.Add("a: ${var.v}\nb: [x${var.v}, '${var.v}', \"$${var.v}\"]\n${var.v}: |\n  ${var.v}\n", "x: \"y\"\n- ${var.v} #")
	f.Add(`{"a": "${var.v}"}`, "null")
	f.Add("a: ${var.v #x}", "")
	f.Add("a: \ue000v\ue001\nb: \"\\ue000w\\ue001\"", "x")
	f.Fuzz(func(t *testing.T, text, value string) {
		// No file can spell this, since a file is UTF-8.
		const placeholder = "\xff"
		if !utf8.ValidString(text) || len(text)*len(value) > maxVariableText {
			return
		}
		shape, shapeErr := scalarsOf(text, Variables{"v": placeholder})
		filled, err := scalarsOf(text, Variables{"v": value})
		if !strings.Contains(text, "${var.") {
			plain, plainErr := scalarsOf(text, nil)
			require.Equal(t, plainErr, err, "variables change nothing in a file that has no reference")
			require.Equal(t, plain, filled)
		}
		if shapeErr != nil || err != nil {
			return
		}
		for i, scalar := range shape {
			if !strings.ContainsAny(text, "\ue000\ue001\\%") {
				require.False(t, strings.ContainsAny(scalar, "\ue000\ue001"), "part of a hidden reference is left in %q", scalar)
			}
			shape[i] = strings.ReplaceAll(scalar, placeholder, value)
		}
		require.Equal(t, shape, filled, "a value is text, and changes no structure")
	})
}
