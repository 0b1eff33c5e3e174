package specfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// repeated replaces each # with the item's number.
func repeated(item string, count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(item, "#", fmt.Sprint(i)))
	}
	return text.String()
}

func TestASpecAtALimitIsReadAndOnePastItIsRefused(t *testing.T) {
	const (
		host   = "{service_type: host, hostname: h, %s}"
		placed = "{service_type: mds, service_id: a, placement: {%s}}"
		own    = "{service_type: a, spec: {command: a, %s}}"
	)
	for _, c := range []struct {
		document, field, item string
		limit                 int
	}{
		{host, "labels: [%s]", "l#,", inventory.MaxLabels},
		{host, "location: {%s}", "l#: a,", inventory.MaxLabels},
		{host, "taints: [%s]", "'t#:NoExecute',", inventory.MaxTaints},
		{host, "labels: [%s]", "k", 317},
		{host, "labels: [k=%s]", "v", 63},
		{host, "location: {rack: %s}", "r", 63},
		{placed, "hosts: [%s]", "h#,", maxHosts},
		{placed, "racks: [%s]", "r#,", maxNames},
		{placed, "avoid: [%s]", "s#,", maxNames},
		{placed, "tolerations: [%s]", "{key: k#},", maxTolerations},
		{placed, "host_pattern: %s", "h", 1024},
		{own, "ports: {%s}", "p#: 1,", 64},
		{own, "files: [%s]", "{path: f#},", 256},
		{own, "artifacts: [%s]", "{source: a, path: f#},", 64},
		{own, "files: [{path: %s}]", "p", 1024},
		{"%s", "{service_type: mds, service_id: %s}", "a", 100},
		{"%s", "%s", "--- {service_type: mds, service_id: a#}\n", maxServices},
		{"%s", "%s", "--- {service_type: host, hostname: h#}\n", maxHosts},
	} {
		with := func(count int) error {
			_, err := read(fmt.Sprintf(c.document, fmt.Sprintf(c.field, repeated(c.item, count))))
			return err
		}
		assert.NoError(t, with(c.limit), c)
		assert.Regexp(t, fmt.Sprintf(`(limit is|limit of|at most|1 to) %d\b`, c.limit), with(c.limit+1), c)
	}
}

func TestWhatAddsUpIsRefused(t *testing.T) {
	const mds = "--- {service_type: mds, service_id: a#, placement: {%s}}\n"
	for want, text := range map[string]string{
		"limit of 300000":         repeated(fmt.Sprintf(mds, "count: 100000"), 4),
		"from 0 to 100000":        repeated(fmt.Sprintf(mds, "count: 100001"), 1),
		"from 1 to 100000":        repeated(fmt.Sprintf(mds, "label: a, count_per_host: 100001"), 1),
		"limit of 4096 bytes":     repeated(fmt.Sprintf(mds, "selector: '"+strings.Repeat("a,", 2048)+"a'"), 1),
		"limit is 4000 steps":     repeated(fmt.Sprintf(mds, "host_pattern: 'regex:"+strings.Repeat("a{999}", 5)+"'"), 1),
		"limit of 50000 things":   repeated("--- {service_type: mon}\n", maxSkipped+1),
		"limit of 20000000 steps": repeated(`--- {service_type: a#, spec: {command: [a, '{{$x := printf "%999999d" 1}}{{range 12000}}{{end}}']}}`+"\n", 20),
	} {
		_, err := Read(Source{Name: "f", Text: []byte(text), SkipUnsupported: true})
		assert.ErrorContains(t, err, want)
	}
	_, err := Read(make([]Source, maxSources+1)...)
	assert.ErrorContains(t, err, "10001 files, and the limit is 10000")
	_, err = read(repeated("--- {service_type: daemon, service: a, ordinal: 1, host: h}\n", maxDocuments+1))
	assert.EqualError(t, err, "f:250001: the files are over the limit of 250000 documents")
}

func TestALargeFleetFitsInOneJSONList(t *testing.T) {
	hosts := repeated(`{"service_type": "host", "hostname": "h#", "location": {"rack": "r"}, "labels": ["a", "b=c"]},`, 10_000)
	daemons := repeated(`{"service_type": "daemon", "service": "mds.a", "ordinal": #, "host": "h1", "state": "Running"},`, spec.MaxCount)
	set, err := read("[" + hosts + daemons + `{"service_type": "mds", "service_id": "a", "placement": {"count": 100000}}]`)
	require.NoError(t, err)
	assert.Equal(t, []int{10_000, spec.MaxCount, 1}, []int{len(set.Hosts), len(set.Daemons), len(set.Services)})
}
