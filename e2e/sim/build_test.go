package sim

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/e2e/overlay"
)

const checkout = "../.."

func TestTheRuntimeAndEachSafeguardCanStillBePatched(t *testing.T) {
	goroot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	for _, safeguard := range Safeguards {
		_, err := overlay.Apply(checkout, slices.Concat(runtimePatches(strings.TrimSpace(string(goroot))), safeguard.Patches))
		assert.NoError(t, err, safeguard.Name)
	}
}
