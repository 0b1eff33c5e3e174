package store

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
)

// sealedState has a value in every field that holds bytes.
func sealedState(t *testing.T, keys pki.Keys) (s State) {
	key := keys.Sealing
	newSSHKey := func() pki.SSHKey {
		made, err := pki.NewSSHKey(key, pki.Ed25519)
		require.NoError(t, err)
		return made
	}
	s.Cluster = Cluster{ID: "c", Format: Format, SSHKeys: []pki.SSHKey{newSSHKey(), newSSHKey()}, RetiredKey: new(newSSHKey())}
	s.Cluster.Keys = Keys{Serial: 1, ID: key.ID(), CA: keys.CA}
	s.SetSecret(time.Now(), key, "gone", []byte("deleted value"))
	s.GiveSecret("db", "gone", 1)
	s.Secrets.Delete("gone")
	s.SetSecret(time.Now(), key, "pw", []byte("former value"))
	s.SetSecret(time.Now(), key, "pw", []byte("current value"))
	s.GiveSecret("db", "pw", 1)
	s.GiveUnknownSecret(spec.Daemon{ID: 1, Service: "db"})
	record := Record{Name: "r"}
	record.Value = key.Seal(record.purpose(), []byte("record"))
	s.Records.Put(record)
	op := spec.Operation{ID: 1, Token: "t"}
	op.Script = key.Seal(ScriptPurpose(op), []byte("script"))
	s.Operations.Put(op)
	s.Operations.Put(spec.Operation{ID: 2})
	s.Await(Server{Name: "s3", Instance: "i"}, key)
	return s
}

// collectBytes gives each stored field that holds bytes an entry, with the values that it has.
func collectBytes(value reflect.Value, path string, found map[string][][]byte) {
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		// It is JSON in the clear, such as a driver's config.
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		found[path] = append(found[path], value.Bytes())
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		collectBytes(reflect.Zero(value.Type().Elem()), path, found)
		if kind != reflect.Pointer {
			for _, item := range value.Seq2() {
				collectBytes(item, path, found)
			}
		} else if !value.IsNil() {
			collectBytes(value.Elem(), path, found)
		}
	case kind == reflect.Struct:
		for field, content := range value.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				collectBytes(content, path+"."+jsonName(field), found)
			}
		}
	}
}

func newKeys(t *testing.T, serial int) pki.Keys {
	keys, err := pki.NewKeys("c", serial, time.Now())
	require.NoError(t, err)
	return keys
}

// A new field that holds bytes fails here until sealedState fills it and Rotate seals it anew.
func TestARotationLeavesNoStoredFieldUnderTheOldKey(t *testing.T) {
	old := newKeys(t, 1)
	before := sealedState(t, old)
	after := before
	require.NoError(t, after.Rotate(time.Now(), old.Sealing, newKeys(t, 2)))
	encoded, err := after.Encode()
	require.NoError(t, err)

	fields := map[string][][]byte{}
	collectBytes(reflect.ValueOf(before.snapshot()), "", fields)
	require.Contains(t, fields, ".operations.put.script")
	for path, values := range fields {
		assert.NotEmpty(t, bytes.Join(values, nil), "sealedState has no value for %s", path)
		for _, value := range values {
			kept := len(value) > 0 && bytes.Contains(encoded, []byte(base64.StdEncoding.EncodeToString(value)))
			assert.False(t, kept, "Rotate leaves %s under the old key", path)
		}
	}
}

func TestARotationKeepsEveryValue(t *testing.T) {
	old, next := newKeys(t, 1), newKeys(t, 2)
	before := sealedState(t, old)
	state := before
	require.NoError(t, state.Rotate(time.Now(), old.Sealing, next))
	key := next.Sealing

	secret, _ := state.Secrets.Get("pw")
	values, err := secret.Open(key)
	require.NoError(t, err)
	assert.Equal(t, []string{"current value", "former value"}, values)
	assert.Equal(t, 2, secret.Version)
	vault := NewVault(key, func() (State, <-chan struct{}) { return state, nil })
	vault.refresh()
	assert.Equal(t, []string{"current value", "deleted value", "former value"}, vault.valuesFor("db"))
	state.GiveSecret("db", "pw", 1)
	assert.Equal(t, before.Given.Len(), state.Given.Len(), "a value that was given is still known as that")

	records, err := vault.Records(state, "r")
	require.NoError(t, err)
	assert.Equal(t, "record", string(records[0].Value))
	op, _ := state.Operation(1)
	script, err := key.Open(ScriptPurpose(op), op.Script)
	require.NoError(t, err)
	assert.Equal(t, "script", string(script))
	server, _ := state.Servers.Get("s3")
	ticket, err := server.OpenTicket(key)
	require.NoError(t, err)
	assert.Equal(t, server.TicketFor(old.Sealing), ticket)
	for i, login := range state.Cluster.LoginKeys() {
		_, err := login.Signers(key)
		require.NoError(t, err)
		_, err = before.Cluster.LoginKeys()[i].Signers(old.Sealing)
		require.NoError(t, err, "the earlier state is left as it was")
	}
	assert.ErrorIs(t, before.Rotate(time.Now(), key, newKeys(t, 2)), pki.ErrWrongKey)
}
