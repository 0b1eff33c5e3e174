package specfile

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/yamlfile"
)

func exported(set Set) (documents []Document) {
	for _, h := range set.Hosts {
		documents = append(documents, ForHost(h.Value))
	}
	for _, svc := range set.Services {
		documents = append(documents, ForService(svc.Value))
	}
	return documents
}

// A file is refused briefly, or its export reads back as the same.
func FuzzRead(f *testing.F) {
	for _, path := range []string{"testdata/every-field.yaml", "testdata/cephadm.yaml", "../../../examples/etcd.yaml"} {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			f.Add(document)
		}
	}
	f.Add("- &h {service_type: host, hostname: a, labels: {b: c}}\n- {<<: *h, hostname: b}")
	f.Add(`{"service_type": "a", "placement": "2 h*", "spec": {"command": "b"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		set, err := Read(Source{Name: "f", Text: []byte(text), SkipUnsupported: true, Beside: anything{}})
		if err != nil {
			require.Less(t, len(err.Error()), 64<<10)
			return
		}
		written, err := yamlfile.Marshal(exported(set))
		require.NoError(t, err)
		again, err := read(string(written))
		require.NoError(t, err, "%s", written)
		want, err := json.Marshal(exported(set))
		require.NoError(t, err)
		got, err := json.Marshal(exported(again))
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(got))
	})
}
