package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/pem"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

func TestTokens(t *testing.T) {
	create := func(req TokenRequest) verb {
		return plain(func(ctx context.Context, c *cluster) error {
			_, err := c.CreateToken(ctx, c.caller, req)
			return err
		})
	}
	createJoin := func(req TokenRequest) verb {
		return plain(func(ctx context.Context, c *cluster) (err error) {
			c.cfg.CA, err = pki.NewCA(c.cfg.Sealing.(pki.SealingKey), "cluster", time.Now())
			require.NoError(c.t, err)
			_, err = c.CreateJoinToken(ctx, c.caller, req)
			return err
		})
	}
	revoke := func(name string) verb {
		return plain(func(ctx context.Context, c *cluster) error { return c.RevokeToken(ctx, c.caller, name) })
	}
	onlyToken := func(role store.Role, ttl time.Duration) check {
		return func(c *cluster, _ Result) {
			require.Equal(c.t, 1, c.store.State().Tokens.Len())
			token := Tokens(c.store.State(), time.Now())[0]
			assert.Equal(c.t, role, token.Role)
			assert.Equal(c.t, ttl, cmp.Or(token.Expires, token.Created).Sub(token.Created))
		}
	}
	ci := create(TokenRequest{Name: "ci"})
	expired := stored(func(s *store.State) {
		s.Tokens.Put(store.Token{Hash: "h", ID: "id", Name: "ci", Expires: time.Unix(1, 0)})
	})
	testRules(t, map[string]rule{
		"by default an admin's, for good": {when: ci, events: []string{"TokenCreated"}, then: onlyToken(store.RoleAdmin, 0)},
		"or as asked":                     {when: create(TokenRequest{Role: store.RoleViewer, TTL: time.Minute}), then: onlyToken(store.RoleViewer, time.Minute)},
		"a name is used once":             {given: given{did(ci)}, when: ci, refused: refusal{Invalid, "a token named ci already"}},
		"until its token expires":         {given: given{expired}, when: ci, then: onlyToken(store.RoleAdmin, 0)},
		"any number have no name":         {given: given{did(create(TokenRequest{}))}, when: create(TokenRequest{}), events: []string{"TokenCreated"}},
		"a join token lasts an hour":      {when: createJoin(TokenRequest{}), then: onlyToken(store.RoleJoin, time.Hour)},
		"and takes no role":               {when: createJoin(TokenRequest{Role: store.RoleAdmin}), refused: refusal{Invalid, "takes no role"}},
		"revoked by name":                 {given: given{did(ci), did(createJoin(TokenRequest{}))}, when: revoke("ci"), then: onlyToken(store.RoleJoin, time.Hour)},
		"or by ID":                        {given: given{expired}, when: revoke("id"), events: []string{"TokenRevoked"}},
		"an unknown one":                  {when: revoke("ci"), refused: refusal{NotFound, "unknown token"}},
	})
}

func TestARetryGetsTheSameTokenThoughOnlyItsHashIsStored(t *testing.T) {
	c := newCluster(t, store.Format)
	c.caller.IdempotencyKey, c.caller.Receipt = "key", "one"
	first, err := c.CreateToken(t.Context(), c.caller, TokenRequest{Name: "ci"})
	require.NoError(t, err)
	second, err := c.CreateToken(t.Context(), c.caller, TokenRequest{Name: "ci"})
	require.NoError(t, err)
	assert.Equal(t, first, second)
	assert.Equal(t, pki.Hash(first.Secret), first.Hash)
}

func keyFile(t *testing.T, seed string) string {
	block, err := ssh.MarshalPrivateKey(privateKey(seed), "")
	require.NoError(t, err)
	return string(pem.EncodeToMemory(block))
}

func certificate(t *testing.T, seed string, life time.Duration) string {
	cert := &ssh.Certificate{Key: signerOf(seed).PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{"root"}, ValidBefore: uint64(time.Now().Add(life).Unix())} //nolint:gosec // it is after 1970
	require.NoError(t, cert.SignCert(rand.Reader, signerOf("authority")))
	return pki.AuthorizedKey(cert)
}

func TestSSHKeys(t *testing.T) {
	importKey := func(private, cert string) verb {
		return plain(func(ctx context.Context, c *cluster) error {
			return c.ImportSSHKey(ctx, c.caller, ImportSSHKeyRequest{Private: private, Certificate: cert})
		})
	}
	remove := func(seed string) verb {
		return plain(func(ctx context.Context, c *cluster) error { return c.RemoveSSHKey(ctx, c.caller, fingerprintOf(seed)) })
	}
	rotate := plain(func(ctx context.Context, c *cluster) error { return c.RotateSSHKey(ctx, c.caller, "") })
	strict := plain(func(ctx context.Context, c *cluster) error { return c.SetSSHPolicy(ctx, c.caller, true) })
	// has counts the keys that orchd logs in with, their certificates, and the accounts that a rotation has yet to reach.
	has := func(keys, certificates, rekeys int) check {
		return func(c *cluster, _ Result) {
			state := c.store.State()
			certified := filter(state.Cluster.SSHKeys, func(k pki.SSHKey) bool { return k.Certificate != "" })
			assert.Equal(c.t, []int{keys, certificates, rekeys}, []int{len(state.Cluster.LoginKeys()), len(certified), state.Rekeys.Len()})
		}
	}
	a, certOfA := keyFile(t, "a"), certificate(t, "a", time.Hour)
	certifyOwn := importKey("", certificate(t, "own", time.Hour))
	testRules(t, map[string]rule{
		"a key is imported":               {when: importKey(a, ""), events: []string{"SSHKeyImported"}, then: has(2, 0, 0)},
		"again, it keeps its certificate": {given: given{did(importKey(a, certOfA))}, when: importKey(a, ""), events: none, then: has(2, 1, 0)},
		"a certificate comes alone":       {when: certifyOwn, then: has(1, 1, 0)},
		"only for a key that is there":    {when: importKey("", certOfA), refused: refusal{Invalid, "which the cluster does not have"}},
		"a certificate for another key":   {when: importKey(keyFile(t, "b"), certOfA), refused: refusal{Invalid, "for another key"}},
		"one that has expired":            {when: importKey(a, certificate(t, "a", -time.Hour)), refused: refusal{Invalid, "expired at"}},
		"a file that is no key":           {when: importKey("junk", ""), refused: refusal{Invalid, "key"}},
		"more tries than sshd allows":     {given: given{did(certifyOwn), did(importKey(a, certOfA))}, when: importKey(keyFile(t, "b"), ""), refused: refusal{Invalid, "4 keys and certificates at most"}},

		"an imported key is removed": {given: given{did(importKey(a, ""))}, when: remove("a"), then: has(1, 0, 0)},
		"an unknown one":             {when: remove("a"), refused: refusal{NotFound, "unknown key"}},
		"the cluster's own is not":   {when: remove("own"), refused: refusal{Invalid, "cannot be removed"}},
		"but its certificate is":     {given: given{did(certifyOwn)}, when: remove("own"), then: has(1, 0, 0)},

		"a rotation keeps the old key": {when: rotate, events: []string{"SSHKeyRotating"}, then: has(2, 0, 3)},
		"again, it retries the failures": {
			given: given{did(rotate), stored(func(s *store.State) { s.Rekeys.Put(store.Rekey{Account: s.Rekeys.Keys()[0], Failure: "refused"}) })}, when: rotate, events: none,
			then: func(c *cluster, _ Result) {
				assert.Empty(c.t, c.store.State().Rekeys.Where(func(r store.Rekey) bool { return r.Failure != "" }))
			},
		},
		"removing the old key gives it up": {given: given{did(rotate)}, when: remove("own"), then: has(1, 0, 0)},
		"the policy is set":                {when: strict, events: []string{"SSHPolicySet"}},
		"once":                             {given: given{did(strict)}, when: strict, events: none},
	})
}
