package chaos

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFenceCanStillBeSwitchedOff(t *testing.T) {
	script, err := os.ReadFile("../../" + FenceScript)
	require.NoError(t, err)
	patched, err := WithoutFence(script)
	require.NoError(t, err)
	assert.NotContains(t, string(patched), "fenced:")

	_, err = WithoutFence(patched)
	assert.ErrorContains(t, err, "cannot switch the fence off")
}
