package dev

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMemberIsNotStartedEmptyAndAloneWhileOthersKeepTheData(t *testing.T) {
	f := newFleet(t, 2)
	f.apply(`service_type: db
placement: 2
update: {min_ready: 0s}
spec: {stateful: true, command: [sleep, 600], hooks: {before_add: ['true']}}
`).OK(t)
	f.ok("service update db --count 0")
	f.ok("service update db --count 1")
	require.NoError(t, os.RemoveAll(f.path("h1", "data/db.0")))

	const restart = "daemon restart db.h1.0 --accept-data-loss"
	f.fails(restart, 3, "second cluster", "db.h2.1")
	f.ok("daemon rm db.h2.1 --purge --yes")
	f.ok(restart)
}
