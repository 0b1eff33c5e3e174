package overlay

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePatchesForPowerCutsStillApply(t *testing.T) {
	_, err := Apply("../..", slices.Concat(WithoutHostSyncs, WithoutServerSyncs, WithFrequentSnapshots))
	require.NoError(t, err)
}
