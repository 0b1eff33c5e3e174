package supervisor

import (
	_ "embed"
	"regexp"
)

var (
	// startScript runs once for each session.
	//go:embed scripts/start.sh
	startScript string

	// These stay in a daemon's folder, and work while orchd is not there.
	//go:embed scripts/keeper.sh
	keeperScript string
	//go:embed scripts/pace.sh
	paceScript string
	//go:embed scripts/ended.sh
	endedScript string
	//go:embed scripts/probe.sh
	probeScript string
)

var commentOrBlank = regexp.MustCompile(`(?m)^\t*(#.*)?\n`)

func withoutComments(script string) string { return commentOrBlank.ReplaceAllString(script, "") }
