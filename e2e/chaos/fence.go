package chaos

import (
	"fmt"
	"regexp"
)

// FenceScript is the host's side of the fence, from the top of the checkout.
const FenceScript = "internal/supervisor/scripts/fence.sh"

// refusals is how many that script has: one in check_fence and one in raise_fence.
const refusals = 2

var refusal = regexp.MustCompile(`die "fenced: [^"]*"`)

// WithoutFence returns the text of FenceScript with its refusals of late commands taken out.
func WithoutFence(script []byte) ([]byte, error) {
	if found := len(refusal.FindAll(script, -1)); found != refusals {
		return nil, fmt.Errorf("cannot switch the fence off: %s matches %s %d times, not %d", FenceScript, refusal, found, refusals)
	}
	return refusal.ReplaceAll(script, []byte("true")), nil
}
