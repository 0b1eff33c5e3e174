package store

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
)

// recordStore is a store in memory, with the vault that seals its records.
type recordStore struct {
	*Memory
	t     *testing.T
	vault *Vault
}

// newRecordStore has the records a/1 and a/2, with the values "one" and "two".
func newRecordStore(t *testing.T) recordStore {
	s := recordStore{Memory: NewMemory(), t: t}
	s.vault = NewVault(pki.NewSealingKey(), s.Watch)
	require.NoError(t, s.Update(t.Context(), func(state *State) error {
		state.Cluster.Format = Format
		return nil
	}))
	require.NoError(t, s.write(recordWrite("a/2", "", "two"), recordWrite("a/1", "", "one")))
	return s
}

// recordWrite takes "" for no record.
func recordWrite(key, before, after string) services.RecordWrite {
	return services.RecordWrite{Key: key, Old: append([]byte(nil), before...), New: append([]byte(nil), after...)}
}

func (s recordStore) write(writes ...services.RecordWrite) error {
	return s.Update(s.t.Context(), func(state *State) error { return s.vault.WriteRecords(state, writes) })
}

func (s recordStore) state() State {
	state, _ := s.Watch()
	return state
}

// list returns the records as KEY=VALUE.
func (s recordStore) list(state State, prefix string) (lines []string) {
	records, err := s.vault.Records(state, prefix)
	require.NoError(s.t, err)
	for _, r := range records {
		lines = append(lines, r.Key+"="+string(r.Value))
	}
	return lines
}

func TestRecordsAreWrittenAllTogetherAndOnlyOverWhatWasRead(t *testing.T) {
	type writes = []services.RecordWrite
	for name, c := range map[string]struct {
		writes writes
		err    error
		// want is nil if nothing may be written.
		want []string
	}{
		"a new one":                {writes: writes{recordWrite("a/3", "", "x")}, want: []string{"a/1=one", "a/2=two", "a/3=x"}},
		"another driver's":         {writes: writes{recordWrite("b/1", "", "x")}, want: []string{"a/1=one", "a/2=two"}},
		"a change and a deletion":  {writes: writes{recordWrite("a/1", "one", "x"), recordWrite("a/2", "two", "")}, want: []string{"a/1=x"}},
		"the same value":           {writes: writes{recordWrite("a/1", "one", "one")}},
		"the deletion of none":     {writes: writes{recordWrite("a/3", "", "")}},
		"it has changed":           {writes: writes{recordWrite("a/1", "old", "x")}, err: services.ErrOvertaken},
		"it has been made":         {writes: writes{recordWrite("a/1", "", "x")}, err: services.ErrOvertaken},
		"it has been deleted":      {writes: writes{recordWrite("a/3", "old", "x")}, err: services.ErrOvertaken},
		"a deletion is overtaken":  {writes: writes{recordWrite("a/1", "old", "")}, err: services.ErrOvertaken},
		"a later one is overtaken": {writes: writes{recordWrite("a/1", "one", "x"), recordWrite("a/2", "old", "x")}, err: services.ErrOvertaken},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRecordStore(t)
			before := s.state().Version
			require.ErrorIs(t, s.write(c.writes...), c.err)
			if c.want == nil {
				assert.Equal(t, before, s.state().Version)
			} else {
				assert.Equal(t, c.want, s.list(s.state(), "a/"))
			}
		})
	}
}

func TestAnEmptyRecordIsARecord(t *testing.T) {
	s := newRecordStore(t)
	require.NoError(t, s.write(services.RecordWrite{Key: "b/flag", New: []byte{}}))
	require.Equal(t, []string{"b/flag="}, s.list(s.state(), "b/"))
	require.ErrorIs(t, s.write(recordWrite("b/flag", "", "x")), services.ErrOvertaken)

	read, err := s.vault.Records(s.state(), "b/")
	require.NoError(t, err)
	require.NoError(t, s.write(services.RecordWrite{Key: "b/flag", Old: read[0].Value}))
	assert.Empty(t, s.list(s.state(), "b/"))
}

func TestRecordsAreSealedInASnapshotAndOutlastARestore(t *testing.T) {
	const value = "a key that nobody may read"
	s := newRecordStore(t)
	require.NoError(t, s.write(recordWrite("b/key", "", value)))
	encoded, err := s.state().Encode()
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), value)
	assert.NotContains(t, string(encoded), base64.RawStdEncoding.EncodeToString([]byte(value)))

	restored, err := Decode(encoded)
	require.NoError(t, err)
	restored.Restore(time.Now(), Server{Name: "s1"}, 0, "restored")
	assert.Equal(t, []string{"a/1=one", "a/2=two", "b/key=" + value}, s.list(restored, ""))
}

func TestARecordOpensOnlyWithItsKeyAndUnderItsName(t *testing.T) {
	s := newRecordStore(t)
	state := s.state()
	_, err := NewVault(pki.NewSealingKey(), s.Watch).Records(state, "a/")
	require.Error(t, err)

	moved, _ := state.Records.Get("a/1")
	moved.Name = "a/2"
	state.Records.Put(moved)
	_, err = s.vault.Records(state, "a/2")
	require.Error(t, err)
	assert.Error(t, s.vault.WriteRecords(&state, []services.RecordWrite{recordWrite("a/2", "", "x")}))
}

func TestRecordsWaitForFormat2(t *testing.T) {
	s := recordStore{Memory: NewMemory(), t: t}
	s.vault = NewVault(pki.NewSealingKey(), s.Watch)
	assert.Equal(t, &FormatError{Field: "records", Needs: 2}, s.write(recordWrite("a/1", "", "one")))
	assert.Zero(t, s.state().Records.Len())
}
