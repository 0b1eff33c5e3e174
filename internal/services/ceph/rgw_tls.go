package ceph

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

const maxSecretName = 100

var (
	// pemKeys hold an inline certificate and its key, together or apart.
	pemKeys = []string{"rgw_frontend_ssl_certificate", "ssl_cert", "ssl_key"}
	// tlsKeys make sense only together, so they are read after the other fields.
	tlsKeys = slices.Concat([]string{"ssl", "tls_secret"}, pemKeys)
)

// tlsSecret reads the tlsKeys, and returns the name of the secret with which a gateway serves TLS, if it does.
// A private key may have been pasted into any of them, so no message quotes one.
func (r *reader) tlsSecret() string {
	service := r.doc.Service().Name()
	ssl, hasSSL := r.given["ssl"]
	secret, hasSecret := r.given["tls_secret"]
	pem, pemAt := r.pem()
	switch {
	case hasSSL && !field.IsOff(ssl) && !slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(ssl.String())):
		ssl.Failf("it is neither true nor false")
	case hasSecret && pem != "":
		secret.Failf("give only one of tls_secret and a certificate")
	case hasSecret && hasSSL && field.IsOff(ssl):
		ssl.Failf("it is false, but tls_secret turns TLS on")
	case hasSecret && validateName("secret", secret.String()) != nil:
		secret.Failf("it takes a secret's name, of at most %d letters, digits and _.-", maxSecretName)
	case hasSecret:
		return secret.String()
	case !hasSSL || field.IsOff(ssl):
		if pem != "" {
			r.doc.Unsupported(pemAt, "the certificate of "+service, "it is not used without ssl: true")
		}
	case pem == "":
		ssl.Failf("TLS needs a certificate and its key: give tls_secret or rgw_frontend_ssl_certificate")
	default:
		name := secretName(service)
		r.doc.AddSecret(name, []byte(pem))
		return name
	}
	return ""
}

// pem joins the inline certificate and key, and returns where one of them is.
func (r *reader) pem() (pem string, at yamlfile.Node) {
	var text strings.Builder
	for _, key := range pemKeys {
		if v, ok := r.given[key]; ok {
			at = v
			for _, line := range v.Items() {
				text.WriteString(strings.TrimSuffix(line.String(), "\n") + "\n")
			}
		}
	}
	if strings.TrimSpace(text.String()) == "" {
		return "", at
	}
	return text.String(), at
}

// secretName is SERVICE.tls. Where that is too long, a hash keeps services with the same start apart.
func secretName(service string) string {
	end := ".tls"
	if len(service+end) > maxSecretName {
		end = fmt.Sprintf("-%.6x%s", sha256.Sum256([]byte(service)), end)
		service = service[:maxSecretName-len(end)]
	}
	return service + end
}
