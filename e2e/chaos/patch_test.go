package chaos

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheHelperCanStillBeTappedAndItsFenceSwitchedOff(t *testing.T) {
	patched, err := Apply("../..", slices.Concat(WithTap, WithoutFence))
	require.NoError(t, err)
	assert.Len(t, patched, 3)

	_, err = Apply("../..", slices.Concat(WithoutFence, WithoutFence))
	assert.ErrorContains(t, err, "cannot patch")
}
