package chaos

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheWantedDaemonsPass(t *testing.T) {
	wanted := map[string]Want{"web": {Count: 2, Hosts: []string{"h1", "h2"}}}
	first, second := Process{"h1", "web", 0, 10, ""}, Process{"h2", "web", 1, 11, ""}
	assert.NoError(t, CheckWanted([]Process{first, second}, wanted))
	for complaint, running := range map[string][]Process{
		"runs 1 daemons and wants 2":         {first},
		"runs 3 daemons and wants 2":         {first, second, {"h2", "web", 2, 12, ""}},
		"web.1 (pid 11 on h3) is not wanted": {first, {"h3", "web", 1, 11, ""}},
		"db.0 (pid 12 on h1) is not wanted":  {first, second, {"h1", "db", 0, 12, ""}},
		"runs beside":                        {first, {"h2", "web", 0, 11, ""}},
	} {
		assert.ErrorContains(t, CheckWanted(running, wanted), complaint)
	}
}

func TestAnAccountHasToMatchBothWays(t *testing.T) {
	one := []Process{{"h1", "web", 0, 10, ""}}
	assert.NoError(t, CheckAccount(one, "the audit logs", one))
	assert.ErrorContains(t, CheckAccount(one, "the audit logs", nil), "is missing from the audit logs")
	assert.ErrorContains(t, CheckAccount(nil, "the audit logs", one), "does not run")
}

func TestADaemonOfAnotherReleaseIsFound(t *testing.T) {
	wanted := map[string]Want{"app": {Count: 1, Hosts: []string{"h1"}, Release: "r2"}}
	assert.NoError(t, CheckWanted([]Process{{"h1", "app", 0, 10, "r2"}}, wanted))
	assert.ErrorContains(t, CheckWanted([]Process{{"h1", "app", 0, 10, "r1"}}, wanted), `runs release "r1", and not "r2"`)
}

func TestOnlyAServicesLastDaemonMayRunInMaintenance(t *testing.T) {
	running := []Process{{"h1", "web", 0, 10, ""}, {"h2", "web", 1, 10, ""}, {"h3", "db", 0, 10, ""}}
	assert.ErrorContains(t, CheckMaintenance(running, []string{"h2"}), "web.1 (pid 10 on h2) runs on a host in maintenance")
	assert.NoError(t, CheckMaintenance(running, []string{"h3", "h4"}))
}
