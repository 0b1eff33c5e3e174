package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABootstrapThatEndsBetweenItsTwoWritesIsMadeAgain(t *testing.T) {
	dir := t.TempDir()
	log, err := openLog(dir, false, func(error) {})
	require.NoError(t, err)
	require.NoError(t, log.SetUint64(termKey, 1))
	require.NoError(t, log.Close())

	s, err := open(dir)
	require.NoError(t, err)
	defer s.Close()
	require.Len(t, s.Members(), 1)
}
