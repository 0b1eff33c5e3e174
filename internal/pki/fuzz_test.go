package pki

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"
	"time"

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

// What is accepted is keys with which a server can start.
func FuzzKeys(f *testing.F) {
	keys := newCredentials(f, 3).Keys
	f.Add(keys.Encode())
	f.Add(Keys{Sealing: NewSealingKey(), CA: keys.CA}.Encode())
	f.Add([]byte(`{"sealing_key": "AA==", "ca": null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, err := ParseKeys(data)
		if err != nil {
			require.Zero(t, keys)
			return
		}
		again, err := ParseKeys(keys.Encode())
		require.NoError(t, err)
		require.Equal(t, keys, again)
		credentials, err := NewCredentials(keys)
		require.NoError(t, err)
		_, err = NewIdentity(credentials, "s1", "", nil, time.Now)
		require.NoError(t, err)
	})
}

// The input is tried as a config file's CAs, and as a fingerprint.
func FuzzCAsAndPins(f *testing.F) {
	ca := newCredentials(f, 1).CA
	f.Add(ca.CertPEM + "text\n" + ca.CertPEM)
	f.Add(ca.CertPEM[:200])
	f.Add(" " + strings.ToUpper(ca.Pin()[:2]) + ":" + ca.Pin()[2:])
	f.Fuzz(func(t *testing.T, text string) {
		certs, err := ParseCerts(text)
		require.Equal(t, err != nil, len(certs) == 0)
		for _, cert := range certs {
			require.Equal(t, Pin(cert), SealedCA{CertPEM: EncodeCert(cert.Raw)}.Pin())
		}
		if pin, err := ParsePin(text); err == nil {
			require.Regexp(t, "^[0-9a-f]{64}$", pin)
		}
	})
}
