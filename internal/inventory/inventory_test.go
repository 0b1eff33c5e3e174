package inventory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLabelEditsApplyInOrderToACopy(t *testing.T) {
	before := Labels{"old": "", "disk": "hdd", "zone": "a"}
	after, err := before.Edit([]string{"_admin", "disk=ssd", "old-", "absent-", "zone=b-", "node-role.example.com/app=true"})
	require.NoError(t, err)
	assert.Equal(t, []string{"_admin", "disk=ssd", "node-role.example.com/app=true", "zone=a"}, after.Strings())
	assert.Equal(t, Labels{"old": "", "disk": "hdd", "zone": "a"}, before)
}

func TestMalformedLabelsAreNamed(t *testing.T) {
	for _, text := range []string{"", "=x", "a b", "a=b=c", "a,b", "a/b/c", "a;rm", "a\n", "é", "k=" + strings.Repeat("v", 64), "rack=r1"} {
		_, err := Labels{}.Edit([]string{"fine", text})
		assert.ErrorContains(t, err, fmt.Sprintf("label %q", text))
	}
}

func TestLabelsMatchByKeyValueOrLocation(t *testing.T) {
	host := Host{Rack: "r1", Labels: Labels{"disk": "ssd", "mds": ""}}
	for text, want := range map[string]bool{
		"disk": true, "disk=ssd": true, "disk=hdd": false, "disk=": false,
		"mds=": true, "rgw": false, "rack=r1": true, "rack=r2": false, "datacenter": false,
	} {
		label, err := ParseLabel(text)
		require.NoError(t, err)
		assert.Equal(t, want, label.Matches(host), text)
	}
}

func TestTaintEdits(t *testing.T) {
	start, err := EditTaints(nil, []string{"b=1:NoSchedule", "b:NoExecute", "a:PreferNoSchedule"})
	require.NoError(t, err)
	for edit, want := range map[string]string{
		"b=2:NoSchedule":  "[a:PreferNoSchedule b:NoExecute b=2:NoSchedule]",
		"b-":              "[a:PreferNoSchedule]",
		"b:NoExecute-":    "[a:PreferNoSchedule b=1:NoSchedule]",
		"b=9:NoSchedule-": "[a:PreferNoSchedule b:NoExecute b=1:NoSchedule]",
	} {
		got, err := EditTaints(start, []string{edit})
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(got), edit)
	}
	for _, edit := range []string{"a", "a=b", "a:noschedule", ":NoSchedule", "a b:NoSchedule", "a:Never-"} {
		_, err := EditTaints(start, []string{edit})
		assert.ErrorContains(t, err, fmt.Sprintf("taint %q is malformed", edit))
	}
}

func TestValidateReportsEveryBadField(t *testing.T) {
	err := Host{Name: "-h", Addr: "root@h:22", Rack: "r\n1", SSH: SSH{User: "a b", Port: 70000}}.Validate()
	for _, part := range []string{`host name "-h"`, `address "root@h:22"`, `rack "r\n1"`, `user "a b"`, "port 70000"} {
		assert.ErrorContains(t, err, part)
	}
	host := NewHost("node_1.example.com")
	host.Addr, host.Rack = "::1", "Row 4/A"
	require.NoError(t, host.Validate())
	assert.Equal(t, "[::1]:22", host.Endpoint())
	assert.Equal(t, "node_1", host.ShortName())
}
