package chaos

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheWantedDaemonsPass(t *testing.T) {
	wanted := map[string]Want{"web": {Count: 2, Hosts: []string{"h1", "h2"}}}
	first, second := Process{"h1", "web", 0, 10}, Process{"h2", "web", 1, 11}
	assert.NoError(t, CheckWanted([]Process{first, second}, wanted))
	for complaint, running := range map[string][]Process{
		"runs 1 daemons and wants 2":         {first},
		"runs 3 daemons and wants 2":         {first, second, {"h2", "web", 2, 12}},
		"web.1 (pid 11 on h3) is not wanted": {first, {"h3", "web", 1, 11}},
		"db.0 (pid 12 on h1) is not wanted":  {first, second, {"h1", "db", 0, 12}},
		"runs beside":                        {first, {"h2", "web", 0, 11}},
	} {
		assert.ErrorContains(t, CheckWanted(running, wanted), complaint)
	}
}

func TestAnAccountHasToMatchBothWays(t *testing.T) {
	one := []Process{{"h1", "web", 0, 10}}
	assert.NoError(t, CheckAccount(one, "the audit logs", one))
	assert.ErrorContains(t, CheckAccount(one, "the audit logs", nil), "is missing from the audit logs")
	assert.ErrorContains(t, CheckAccount(nil, "the audit logs", one), "does not run")
}
