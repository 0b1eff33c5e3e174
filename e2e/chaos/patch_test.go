package chaos

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/e2e/overlay"
)

func TestTheHelperCanStillBeTappedAndItsFenceSwitchedOff(t *testing.T) {
	patched, err := overlay.Apply("../..", slices.Concat(WithTap, overlay.WithoutFence))
	require.NoError(t, err)
	assert.Len(t, patched, 3)

	_, err = overlay.Apply("../..", slices.Concat(overlay.WithoutFence, overlay.WithoutFence))
	assert.ErrorContains(t, err, "cannot patch")
}
