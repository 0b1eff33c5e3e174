package store

import (
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALogEntryWithAWrongChecksumIsRefused(t *testing.T) {
	log, err := openLog(t.TempDir(), false, func(error) {})
	require.NoError(t, err)
	defer log.Close()

	written := raft.Log{Index: 1, Term: 1, Data: []byte("{}")}
	require.NoError(t, log.StoreLog(&written))
	var read raft.Log
	require.NoError(t, log.GetLog(1, &read))
	assert.Equal(t, written.Data, read.Data)

	// BoltStore writes an entry as it is given, and adds no checksum.
	require.NoError(t, log.db.StoreLog(&written))
	require.NoError(t, log.GetLog(1, &read), "format 1 allows an entry with no checksum")

	written.Extensions = []byte{1, 2, 3, 4}
	require.NoError(t, log.db.StoreLog(&written))
	assert.EqualError(t, log.GetLog(1, &read), "entry 1 does not match its checksum")
}
