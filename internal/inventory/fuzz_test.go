package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzLabelsAndTaints(f *testing.F) {
	for _, seed := range []string{"_admin a=b a=c-", "example.com/disk=ssd rack=", "a=b:NoExecute a:NoSchedule a-", "a=:PreferNoSchedule", "a\n", "=:-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		edits := strings.Split(text, " ")
		if label, err := ParseLabel(text); err == nil {
			require.Equal(t, text, label.String())
			require.True(t, len(label.Key) <= maxKey && len(label.Value) <= maxWord)
		}
		if labels, err := Labels(nil).Edit(edits); err == nil {
			again, err := Labels(nil).Edit(labels.Strings())
			require.NoError(t, err)
			require.Equal(t, labels, again)
		}
		taints, _ := EditTaints(nil, edits)
		for _, taint := range taints {
			again, err := EditTaints(taints, []string{taint.String()})
			require.NoError(t, err)
			require.Equal(t, taints, again)
			fewer, err := EditTaints(taints, []string{taint.String() + "-"})
			require.NoError(t, err)
			require.Len(t, fewer, len(taints)-1)
		}
	})
}
