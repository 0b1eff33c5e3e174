package inventory

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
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
