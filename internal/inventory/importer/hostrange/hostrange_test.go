package hostrange

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"h1":              "h1",
		"h[9:11].lan":     "h9.lan h10.lan h11.lan",
		"h[008:012:2]":    "h008 h010 h012",
		"h[:1]":           "h0 h1",
		"h[y:B]":          "hy hz hA hB",
		"r[1:2]-[a:d:3]":  "r1-a r1-d r2-a r2-d",
		"2001:db8::[1:2]": "2001:db8::1 2001:db8::2",
	} {
		names, err := Expand(pattern)
		require.NoError(t, err, pattern)
		assert.Equal(t, want, strings.Join(names, " "))
	}
}

func TestExpandRefuses(t *testing.T) {
	for pattern, want := range map[string]string{
		"h[1-3]":                     "write a range as",
		"h[a:3]":                     "write a range as",
		"h[1:]":                      "write a range as",
		"h[1:3":                      "lacks its ']'",
		"h[3:1]":                     "ends before it starts",
		"h[1:3:0]":                   "step is 0",
		"h[01:100]":                  "same number of digits",
		"h[0:100000]":                "more than 100000 names",
		"h[0:9223372036854775807]":   "more than 100000 names",
		strings.Repeat("[0:9]", 40):  "more than 100000 names",
		strings.Repeat("[0:0]", 100): "at most 300 characters",
	} {
		_, err := Expand(pattern)
		assert.ErrorContains(t, err, want, pattern)
	}
}

func TestSplitPort(t *testing.T) {
	for pattern, want := range map[string][2]string{
		"h:22":                 {"h", "22"},
		"h[1:2]":               {"h[1:2]", ""},
		"[a:c]x[1:2]:22":       {"[a:c]x[1:2]", "22"},
		"[1:9:2]":              {"[1:9:2]", ""},
		"[h]:22":               {"h", "22"},
		"h:ssh":                {"h:ssh", ""},
		"2001:db8::22":         {"2001:db8::22", ""},
		"[::1]":                {"::1", ""},
		"[2001:db8::[1:2]]:22": {"2001:db8::[1:2]", "22"},
	} {
		host, port := SplitPort(pattern)
		assert.Equal(t, want, [2]string{host, port}, pattern)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("r[01:10:3]-[a:c]:22")
	f.Add("[2001:db8::[:2]]:22")
	f.Fuzz(func(t *testing.T, pattern string) {
		host, _ := SplitPort(pattern)
		names, err := Expand(host)
		require.Equal(t, err != nil, len(names) == 0)
		require.LessOrEqual(t, len(names), MaxNames)
		require.NotContains(t, strings.Join(names, ""), "[")
	})
}
