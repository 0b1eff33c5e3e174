package specfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/yamlfile"
)

func TestAnInlineCertificateBecomesASecret(t *testing.T) {
	for _, form := range []string{
		"rgw_frontend_ssl_certificate: |\n  PUBLIC\n  PRIVATE\n", "spec: {rgw_frontend_ssl_certificate: [PUBLIC, PRIVATE]}",
		"spec: {ssl_key: PRIVATE, ssl_cert: PUBLIC, certificate_source: inline}",
	} {
		set, err := read(anRGW + "ssl: true\n" + form)
		require.NoError(t, err, form)
		assert.Equal(t, map[string][]byte{"rgw.a.tls": []byte("PUBLIC\nPRIVATE\n")}, set.Secrets, form)
		exported, err := yamlfile.Marshal(ForService(set.Services[0].Value))
		require.NoError(t, err)
		assert.Equal(t, anRGW+"spec:\n  ssl: true\n  tls_secret: rgw.a.tls\n", string(exported))
	}
}

func TestLongNamesGetSecretsOfTheirOwn(t *testing.T) {
	long := "service_type: rgw\nssl: true\nrgw_frontend_ssl_certificate: x\nservice_id: " + strings.Repeat("a", 99)
	set, err := read(long + "1\n---\n" + long + "2")
	require.NoError(t, err)
	assert.Len(t, set.Secrets, 2)
	for _, svc := range set.Services {
		assert.Contains(t, set.Secrets, svc.Value.Config.(ceph.RGWConfig).TLSSecret)
		assert.Len(t, svc.Value.Config.(ceph.RGWConfig).TLSSecret, 100)
	}
}

func TestNoMessageQuotesAKey(t *testing.T) {
	const key = `"-----BEGIN\nPRIVATE"`
	for _, form := range []string{
		"rgw_frontend_ssl_certificate: " + key, "tls_secret: " + key, "ssl: " + key, "tls_secret: s\nssl_key: " + key,
		"ssl: true\nrgw_frontend_ssl_certificate: {" + key + ": a, " + key + ": b}", "rgw_realm_token: " + key,
		"ssl: true\nrgw_frontend_ssl_certificate: [[" + key + "]]", "rgw_frontend_ssl_certificat: " + key,
	} {
		_, err := read(anRGW + form)
		require.Error(t, err, form)
		assert.NotContains(t, err.Error(), "PRIVATE")
		set, _ := readSkipping(anRGW + form)
		assert.NotContains(t, strings.Join(set.Skipped, ""), "PRIVATE")
	}
}
