package sshexec

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
)

func TestAdviceFitsTheRefusal(t *testing.T) {
	h := inventory.Host{Name: "h1", SSH: inventory.SSH{User: "ops"}}
	advice := func(err error) string { return Advise(h, err).Error() }
	assert.Contains(t, advice(&ed25519Error{ErrLogin}), "ssh rotate --type ecdsa")
	assert.NotContains(t, advice(ErrLogin), "FIPS")
	assert.Contains(t, advice(fmt.Errorf("%w: sudo: sorry, you must have a tty to run sudo", ErrShell)), `"Defaults:ops !requiretty"`)
	assert.NotContains(t, advice(fmt.Errorf("%w: sudo-rs: interactive authentication is required", ErrShell)), "Defaults")
}

func TestAPrincipalMayHaveWildcards(t *testing.T) {
	for pattern, want := range map[string]bool{
		"h1.example.com": true, "*.example.com": true, "h?.*": true, "*": true,
		"*.example.org": false, "h1": false, "h[0-9].example.com": false, `h\1.example.com`: false, "": false,
	} {
		assert.Equal(t, want, matchesPrincipal(pattern, "H1.example.com"), pattern)
	}
}
