package pki

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newCredentials(t testing.TB, serial int) Credentials {
	t.Helper()
	keys, err := NewKeys("cluster", serial, time.Now())
	require.NoError(t, err)
	return credentialsFor(t, keys)
}

func credentialsFor(t testing.TB, keys Keys) Credentials {
	t.Helper()
	credentials, err := NewCredentials(keys)
	require.NoError(t, err)
	return credentials
}

func identityWith(t *testing.T, current Credentials, offered ...Credentials) *Identity {
	t.Helper()
	id, err := NewIdentity(current, "s1", "", nil, time.Now)
	require.NoError(t, err)
	require.NoError(t, id.Use(current, offered...))
	return id
}

func TestServersOneStepApartInARotationReachEachOther(t *testing.T) {
	old, next := newCredentials(t, 0), newCredentials(t, 1)
	steps := []*Identity{identityWith(t, old), identityWith(t, old, next), identityWith(t, next)}
	for i, server := range steps {
		for j, caller := range steps {
			err := handshake(t, server.ServerTLS(), caller.PeerTLS())
			require.Equal(t, max(i-j, j-i) == 2, err != nil, "from step %d to step %d: %v", j, i, err)
		}
	}

	trustsAnyone := steps[0].PeerTLS()
	trustsAnyone.VerifyConnection = nil
	require.Error(t, handshake(t, steps[2].ServerTLS(), trustsAnyone), "the old CA's certificate is refused")
}

func TestAServersOwnKeyTellsItFromAnotherHolderOfTheCA(t *testing.T) {
	own := newCredentials(t, 0)
	pin, err := own.OwnPin()
	require.NoError(t, err)
	require.NoError(t, handshake(t, identityWith(t, own).ServerTLS(), ServerKeyTLS(pin)))
	require.ErrorContains(t, handshake(t, identityWith(t, credentialsFor(t, own.Keys)).ServerTLS(), ServerKeyTLS(pin)), "own key")
}
