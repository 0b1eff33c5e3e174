package control

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

const usesSecret = "  env: {PASSWORD: '{{secret \"pw\"}}'}\n" //nolint:gosec // it is a template, with no value

func setSecret(value string) verb {
	return call((*Control).SetSecret, SetSecretRequest{Name: "pw", Value: []byte(value)})
}

func outdated(daemon string) setup {
	return daemonSeen(daemon, func(d *lifecycle.Status) { d.InputsChanged = true })
}

// rgwWithCertificate returns a spec with an inline certificate, which is another at each call.
func rgwWithCertificate(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	text := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return fmt.Sprintf("service_type: rgw\nservice_id: a\nplacement: {count: 1}\nspec: {ssl: true, rgw_frontend_ssl_certificate: %q}\n", text)
}

func TestSecrets(t *testing.T) {
	inUse := given{did(setSecret("first")), running(web + usesSecret), running(placed(db, "hosts: [h1]"))}
	withheld := call((*Control).SetSecret, SetSecretRequest{Name: "pw", Value: []byte("second"), NoRestart: true})
	remove := call((*Control).RemoveSecret, "pw")
	renewed := rgwWithCertificate(t)
	atRuntime := func(d *lifecycle.Status) { d.StartSecrets = nil }
	testRules(t, map[string]rule{
		"an empty value":                   {when: setSecret(""), refused: refusal{Invalid, "has 0 bytes"}},
		"one that is too long":             {when: setSecret(strings.Repeat("x", spec.MaxSecret+1)), refused: refusal{Invalid, "bytes, not 1 to"}},
		"a new value restarts its users":   {given: inUse, when: setSecret("second"), events: []string{"SecretSet", "RestartRequested web"}, then: watches("web")},
		"the same value only waits":        {given: inUse, when: setSecret("first"), events: none, then: watches("web")},
		"a restart that is coming will do": {given: append(inUse, did(setSecret("second"))), when: setSecret("third"), events: []string{"SecretSet"}},
		"daemons that read it as they run": {
			given: append(inUse, daemonSeen("web.h1.0", atRuntime), daemonSeen("web.h2.1", atRuntime)), when: setSecret("second"), events: []string{"SecretSet"}, then: watches("web"),
		},
		"a user that no spec names is watched": {
			given: append(inUse, daemonSeen("db.h1.0", func(d *lifecycle.Status) { d.Secrets = []string{"pw"} })), when: setSecret("first"), then: watches("db", "web"),
		},
		"an unmanaged service is only warned of": {
			given: append(inUse, storedWeb(func(s *spec.Service) { s.Unmanaged = true })), when: setSecret("second"), events: []string{"SecretSet"}, warnings: []string{"web is unmanaged"},
		},
		"so is any, with no restart":   {given: inUse, when: withheld, events: []string{"SecretSet"}, warnings: []string{"the daemons of web are stale"}},
		"until the value is set again": {given: append(inUse, did(withheld), outdated("web.h1.0")), when: setSecret("second"), events: []string{"RestartRequested web"}},
		"the only value restarts no daemon that is stale from a move of its host": {given: append(inUse, outdated("web.h1.0")), when: setSecret("first"), events: none},
		"nor does a spec with the certificate that it had": {
			given: given{running(rgwWithCertificate(t)), running(renewed), outdated("rgw.a.h1.0")}, when: apply(renewed), events: none,
		},
		"while one with another does": {given: given{running(renewed)}, when: apply(rgwWithCertificate(t)), events: []string{"SecretSet", "RestartRequested rgw.a"}},

		"an unused secret is removed": {given: given{did(setSecret("first"))}, when: remove, events: []string{"SecretRemoved"}},
		"an unknown one":              {when: remove, refused: refusal{NotFound, `unknown secret "pw"`}},
		"one that a spec uses":        {given: inUse, when: remove, refused: refusal{Invalid, "is used by web"}},
		"one that daemons still run with": {
			given: append(inUse, did(apply(web)), storedWeb(func(s *spec.Service) { s.Good = 0 })), when: remove, refused: refusal{Invalid, "is used by web"},
		},
		"one that a rollback would need": {
			given: append(inUse, running(web), storedWeb(func(s *spec.Service) { s.Good = 1 })), when: remove, refused: refusal{Invalid, "is used by web"},
		},
		"one that only an old revision names": {given: append(inUse, running(web)), when: remove, events: []string{"SecretRemoved"}},
	})
}
