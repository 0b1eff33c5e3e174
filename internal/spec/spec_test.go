package spec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
)

func TestPlacementStrings(t *testing.T) {
	for text, want := range map[string]string{
		"3":                          "count:3",
		"0":                          "count:0",
		" 3  label:mds ":             "count:3 label:mds",
		"label:disk=ssd;count:2":     "count:2 label:disk=ssd",
		"h2,h1, h2":                  "h1,h2",
		"2 h1 h2 label:_admin":       "count:2 label:_admin h1,h2",
		"count_per_host:2 label:rgw": "count-per-host:2 label:rgw",
		"3,h[1-4]*":                  "count:3 h[1-4]*",
		"2,regex:h[0-9]{1,2}":        "count:2 regex:h[0-9]{1,2}",
		"10.0.0.1 h1.example.com":    "10.0.0.1,h1.example.com",
	} {
		p, err := ParsePlacement(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, p.String())
		again, err := ParsePlacement(want)
		require.NoError(t, err, want)
		assert.Equal(t, p, again)
	}
}

func TestBadPlacementStringsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "empty",
		"-1":                   "count -1 is negative",
		"100001":               "over the limit",
		"99999999999999999999": "not a whole number",
		"2 3":                  "more than one count",
		"label:a label:b":      "more than one label",
		"label:":               "malformed",
		"lable:mds":            "did you mean label?",
		"label=mds":            "did you mean label?",
		"3 cuont:2":            "did you mean count?",
		"3.0":                  `count "3.0" is not a whole number`,
		"count-per-host:0":     "from 1 to",
		"h* regex:h":           "more than one host pattern",
		"regex:":               "empty",
		"regex:(":              "missing closing )",
		"h[":                   "syntax error",
		"h1 $(reboot)":         `host name "$(reboot)"`,
	} {
		_, err := ParsePlacement(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestNames(t *testing.T) {
	svc, err := NewService("mds.my.fs")
	require.NoError(t, err)
	assert.Equal(t, Service{Type: "mds", ID: "my.fs", Revision: 1}, svc)
	for _, name := range []string{"", "mds.", "mds.a b", "mds.a/b", "mds..a", "mds.%i", "mds.a\n"} {
		_, err := NewService(name)
		assert.ErrorContains(t, err, "malformed", name)
	}
	_, err = NewService("web.")
	assert.ErrorContains(t, err, `"web." is malformed: it ends in a dot`)

	host := inventory.NewHost("h1.example.com")
	assert.Equal(t, "mds.fs.h1.4", NewDaemon("mds.fs", 4, host, "").Name)
	assert.Equal(t, "mds.fs.spare", NewDaemon("mds.fs", 4, host, "spare").Name)
	assert.Error(t, ValidateGivenName("h1.4"))
}

func TestTowardFollowsTheLifecycle(t *testing.T) {
	assert.Equal(t, ServiceUpdating, ServiceRunning.Toward(ServiceUpdating))
	assert.Equal(t, ServiceCreating, ServiceNew.Toward(ServiceRunning))
	assert.Equal(t, ServiceUpdating, ServiceDegraded.Toward(ServicePending))
	assert.Equal(t, ServiceDeleting, ServiceDeleting.Toward(ServiceRunning))
	for from := range leadsTo {
		assert.Equal(t, ServiceDeleting, from.Toward(ServiceDeleting))
		for target := range leadsTo {
			if next := from.Toward(target); next != from {
				assert.Contains(t, leadsTo[from], next)
			}
		}
	}
}
