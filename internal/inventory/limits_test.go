package inventory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHostThatIsPastALimitCanBeEditedButGainsNothing(t *testing.T) {
	labels, taints := Labels{}, []Taint(nil)
	for i := range 300 {
		labels[fmt.Sprint("k", i)], taints = "", append(taints, Taint{Key: fmt.Sprint("k", i), Effect: NoExecute})
	}
	_, err := labels.Edit([]string{"k1=v", "k2-"})
	assert.NoError(t, err)
	_, err = labels.Edit([]string{"new"})
	assert.ErrorContains(t, err, "limit of 256 labels")
	_, err = EditTaints(taints, []string{"k1=v:NoExecute", "k2-"})
	assert.NoError(t, err)
	_, err = EditTaints(taints, []string{"new:NoExecute"})
	assert.ErrorContains(t, err, "limit of 64 taints")
}

func TestALabelKeyIsAsLongAsKubernetesAllows(t *testing.T) {
	key := strings.Repeat("p", 253) + "/" + strings.Repeat("n", 63)
	_, err := ParseLabel(key + "=v")
	require.NoError(t, err)
	_, err = ParseLabel(key + "n")
	require.ErrorContains(t, err, "a key is 1 to 317")
}
