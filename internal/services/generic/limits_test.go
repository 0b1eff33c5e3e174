package generic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADaemonsTemplatesAreLimitedTogether(t *testing.T) {
	for want, c := range map[string]struct {
		content string
		files   int
	}{
		"limit of 8 MiB":         {`{{printf "%1000000d" 1}}`, 9},
		"limit of 8000000 steps": {`{{if eq .Service "db"}}{{$x := printf "%999999d" 1}}{{range 12000}}{{end}}{{end}}`, 3},
		"limit of 1000 services": {`{{range 1001}}{{len (members (print .))}}{{end}}`, 1},
	} {
		var files strings.Builder
		for i := range c.files {
			fmt.Fprintf(&files, "{path: f%d, content: '%s'},", i, c.content)
		}
		f := newFleet(t, "{service_type: db, spec: {command: x, files: ["+files.String()+"]}}")
		f.add("db", 0)
		assert.ErrorContains(t, f.describe(0, nil).Err, want)
	}
}

func TestTryPlanSaysWhenItRunsOutOfSteps(t *testing.T) {
	f := newFleet(t, printing("db", `{{$x := printf "%999999d" 1}}{{range 12000}}{{end}}`))
	for range 20 {
		f.add("db", 0)
	}
	warnings, err := f.trial().Try([]string{"db"})
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "not tried: the limit is 40000000 steps")
}
