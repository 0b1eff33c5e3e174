package api

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

func TestASessionHasToBeGenuineAndInTime(t *testing.T) {
	key := pki.NewSealingKey()
	now, a := time.Now(), &API{cfg: Config{Sealing: key}}
	var state store.State
	state.Tokens.Put(store.Token{Hash: "h", ID: "id", Role: store.RoleAdmin, Expires: now.Add(time.Hour)})
	admit := func(secret string, after time.Duration) error {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, sessionsPath, nil)
		r.Header.Set("Authorization", "Bearer "+secret)
		_, err := a.admitSession(state, r, store.RoleViewer, now.Add(after))
		return err
	}
	link := session{loginLink, "id", now.Add(linkTTL), now.Add(sessionTTL)}
	signed := link.sign(key)
	require.NoError(t, admit(signed, 0))
	assert.ErrorContains(t, admit(signed, linkTTL+time.Second), "the login expired")
	assert.ErrorContains(t, admit(link.sign(pki.NewSealingKey()), 0), "another cluster")
	for i := range signed {
		assert.Error(t, admit(signed[:i], 0))
		assert.Error(t, admit(signed[:i]+"9"+signed[i:], 0))
	}
	link.until = link.browserUntil
	assert.ErrorContains(t, admit(link.sign(key), 2*time.Hour), "the token behind this login has expired")
}
