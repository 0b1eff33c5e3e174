package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

func TestOnlyALaterWriteThatTakesBackAClaimSupersedesIt(t *testing.T) {
	web := func(revision int, placement string, failed int) (svc apiv1.ServiceDetail) {
		svc.Name, svc.Revision, svc.Placement = "web", revision, placement
		svc.Daemons = []apiv1.Daemon{{Placed: apiv1.Placed{Name: "web.h1.0"}}}
		if failed != 0 {
			svc.RolledBack = &spec.Rollback{Revision: failed}
		}
		return svc
	}
	two := new("count:2")
	for name, c := range map[string]struct {
		claim      apiv1.Claim
		now        apiv1.ServiceDetail
		superseded bool
	}{
		"as applied":                       {apiv1.Claim{Revision: 2, Placement: two}, web(2, "count:2", 0), false},
		"rolled back by orchd":             {apiv1.Claim{Revision: 2}, web(1, "count:2", 2), false},
		"a later revision was rolled back": {apiv1.Claim{Revision: 2}, web(1, "count:2", 3), true},
		"a count, and then a new revision": {apiv1.Claim{Placement: two}, web(3, "count:2", 0), false},
		"a rollback, and then a new count": {apiv1.Claim{Revision: 1}, web(1, "count:5", 0), false},
		"a daemon added, and then another": {apiv1.Claim{Daemon: "web.h1.0", Placement: two}, web(1, "count:3", 0), false},
		"a daemon added, and then removed": {apiv1.Claim{Daemon: "web.h2.1", Placement: two}, web(1, "count:1", 0), true},
		"restarted, and then deleted":      {apiv1.Claim{}, apiv1.ServiceDetail{}, true},
		"deleted":                          {apiv1.Claim{Deleted: true}, apiv1.ServiceDetail{}, false},
		"deleted, and then created afresh": {apiv1.Claim{Deleted: true}, web(1, "count:2", 0), true},
	} {
		assert.Equal(t, c.superseded, whySuperseded(c.claim, c.now) != "", name)
	}
}
