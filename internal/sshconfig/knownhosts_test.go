package sshconfig

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func newKey(t testing.TB) string {
	t.Helper()
	public, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	key, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func known(t testing.TB, f *Files, alias, host string, port int) Known {
	t.Helper()
	k, err := f.KnownKeys(alias, host, port)
	require.NoError(t, err)
	return k
}

func TestEveryKindOfKnownHostsEntry(t *testing.T) {
	a, b, ca, stolen := newKey(t), newKey(t), newKey(t), newKey(t)
	f := tree{".ssh/known_hosts": strings.Join([]string{
		"\ufeffh1,192.0.2.1,2001:db8::1 " + a + " a comment of many words",
		"garbage", "h1 ssh-ed25519 AAAA", "|1|bad|hash " + b, "@future h1 " + b, "#h1,h1 " + b,
		"h1 ssh-rsa " + strings.Fields(b)[1],
		"h1 " + a,
		"[h1]:2222\t" + b,
		knownhosts.HashHostname("h2") + " " + a,
		knownhosts.HashHostname("[2001:db8::2]:2222") + " " + b,
		"*.Example.com,!db?.example.com " + b,
		"@cert-authority *.example.com " + ca,
		"h3 " + stolen, "@cert-authority h3 " + stolen, "@revoked h3 " + stolen,
	}, "\r\n")}.mustLoad(t)
	for _, c := range []struct {
		host string
		port int
		want Known
	}{
		{"h1", 22, Known{Keys: []string{a}}},
		{"2001:db8::1", 22, Known{Keys: []string{a}}},
		{"h1", 2222, Known{Keys: []string{b}}},
		{"h1", 2223, Known{}},
		{"H2", 22, Known{Keys: []string{a}}},
		{"2001:db8::2", 2222, Known{Keys: []string{b}}},
		{"web.example.com", 22, Known{Keys: []string{b}, Authorities: []string{ca}}},
		{"db1.example.com", 22, Known{Authorities: []string{ca}}},
		{"h3", 22, Known{Revoked: []string{stolen}}},
		{"h3", 2222, Known{Revoked: []string{stolen}}},
	} {
		assert.Equal(t, c.want, known(t, f, "", c.host, c.port), "%s:%d", c.host, c.port)
	}
}

func TestTheConfigChoosesTheNameAndTheFile(t *testing.T) {
	usual, aliased, own := newKey(t), newKey(t), newKey(t)
	f := tree{
		".ssh/config":      "Host a\nHostKeyAlias stable\nHost b\nUserKnownHostsFile ~/absent %d/keys/%h\nHost c\nUserKnownHostsFile none",
		".ssh/known_hosts": "192.0.2.1 " + usual + "\nstable " + aliased,
		"keys/192.0.2.1":   "192.0.2.1 " + own,
	}.mustLoad(t)
	assert.Equal(t, []string{usual}, known(t, f, "", "192.0.2.1", 22).Keys)
	assert.Equal(t, []string{aliased}, known(t, f, "a", "192.0.2.1", 2222).Keys)
	assert.Equal(t, []string{own}, known(t, f, "b", "192.0.2.1", 22).Keys)
	assert.Empty(t, known(t, f, "c", "192.0.2.1", 22).Keys)
}

func BenchmarkAThousandHostsInFiveThousandHashedLines(b *testing.B) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&text, knownhosts.HashHostname(fmt.Sprint("h", i)), newKey(b))
	}
	for b.Loop() {
		f := tree{".ssh/known_hosts": text.String()}.mustLoad(b)
		for i := range 1000 {
			require.Len(b, known(b, f, "", fmt.Sprint("h", i*5), 22).Keys, 1)
		}
	}
}

func FuzzKnownHosts(f *testing.F) {
	f.Add("@revoked *.a,!b?.a "+newKey(f), "c.a")
	f.Add(knownhosts.HashHostname("h")+" "+newKey(f)+" comment", "h")
	f.Fuzz(func(t *testing.T, line, name string) {
		if e, ok := parseKnown(line); ok && newMatcher(name)(&e) {
			_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(e.key))
			require.NoError(t, err)
		}
	})
}
