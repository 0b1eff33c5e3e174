package pki

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// The input is tried as a token, and as the inside of one.
func FuzzJoinToken(f *testing.F) {
	f.Add(" " + JoinToken{Servers: []string{"127.0.0.1:1"}, CAPin: "pin", Secret: "word"}.Encode() + "\n")
	f.Add(`{"servers": ["\ud800", null], "CA": "a"}`)
	f.Add(`{"servers": []}`)
	f.Fuzz(func(t *testing.T, input string) {
		for _, text := range []string{input, joinPrefix + base64.RawURLEncoding.EncodeToString([]byte(input))} {
			token, err := ParseJoinToken(text)
			if err != nil {
				require.Zero(t, token)
				require.Less(t, len(err.Error()), 200)
				continue
			}
			require.NotEmpty(t, token.Servers)
			again, err := ParseJoinToken(token.Encode())
			require.NoError(t, err)
			require.Equal(t, token, again)
		}
	})
}

// What is accepted is a key that a server can load, and reads as the same key again.
func FuzzSSHKeyFile(f *testing.F) {
	file, err := encodeSSHKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(f, err)
	f.Add(file)
	f.Add([]byte("\ufeff" + strings.ReplaceAll(string(file), "\n", " \r\n  ")))
	f.Add(file[:len(file)/2])
	f.Add([]byte("\xff\xfe-\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		var public []string
		for round := range 2 {
			var err error
			if file, err = ReadSSHKeyFile(file, nil); err != nil && round == 0 {
				require.Nil(t, file)
				return
			}
			require.NoError(t, err)
			signer, err := ssh.ParsePrivateKey(file)
			require.NoError(t, err)
			public = append(public, AuthorizedKey(signer.PublicKey()))
		}
		require.Equal(t, public[0], public[1])
	})
}
