package specfile

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

const maxSecretName = 100

var (
	// pemKeys hold an inline certificate and its key, together or apart.
	pemKeys = []string{"rgw_frontend_ssl_certificate", "ssl_cert", "ssl_key"}
	// guardingArg matches the frontend's arguments that set up TLS or say where it listens.
	guardingArg = regexp.MustCompile(`(^|\s)(ssl_|tls_|endpoint)`)
)

var rgwGaps = []gap{
	{keys: "rgw_frontend_extra_args", why: "orchd sets up the frontend itself", vital: func(v yamlfile.Node) bool {
		return slices.ContainsFunc(v.Items(), func(arg yamlfile.Node) bool { return guardingArg.MatchString(arg.String()) })
	}},
	{keys: "generate_cert", why: "orchd makes no certificates", vital: always},
	{keys: "wildcard_enabled custom_sans", why: "orchd makes no certificates"},
	{keys: "rgw_realm_token update_endpoints zone_endpoints zonegroup_hostnames data_pool_attributes subcluster", why: "orchd leaves that to radosgw-admin"},
	{
		keys: "disable_multisite_sync_traffic qat rgw_user_counters_cache rgw_user_counters_cache_size rgw_bucket_counters_cache rgw_bucket_counters_cache_size",
		why:  "orchd takes Ceph's options under config",
	},
}

func (c *cephReader) rgwFields() yamlfile.Fields {
	fields := yamlfile.Fields{
		"rgw_realm":         c.text(func(to *spec.Ceph, realm string) { to.Realm = realm }),
		"rgw_zonegroup":     c.text(func(to *spec.Ceph, group string) { to.Zonegroup = group }),
		"rgw_zone":          c.text(func(to *spec.Ceph, zone string) { to.Zone = zone }),
		"rgw_frontend_port": number(&c.svc.Ceph.Port, 1, 65535),
		"rgw_frontend_type": func(v yamlfile.Node) {
			if v.OneOf("beast", "civetweb") == "civetweb" {
				c.unsupported(v, "frontend civetweb of "+c.svc.Name(), "orchd runs beast")
			}
		},
		// cephadm exports this option whether or not it was asked for.
		"rgw_exit_timeout_secs": func(v yamlfile.Node) { c.setOption(v, "rgw_exit_timeout_secs", fmt.Sprint(v.Int(0, 1<<30))) },
		// A gateway with networks always listens only there.
		"only_bind_port_on_networks": flag(new(bool)),
		"certificate_source": func(v yamlfile.Node) {
			if v.OneOf("inline", "reference", "cephadm-signed") != "inline" {
				c.unsupported(v, "certificate_source of "+c.svc.Name(), "orchd has no access to cephadm's certificates")
			}
		},
		"ssl":        ignore,
		"tls_secret": ignore,
	}
	for _, key := range pemKeys {
		fields[key] = ignore
	}
	return fields
}

// tls reads ssl, tls_secret and the certificate together. A key may have been pasted into any of them, so no message quotes one.
func (c *cephReader) tls() {
	ssl, hasSSL := c.given["ssl"]
	secret, hasSecret := c.given["tls_secret"]
	pem, pemAt := c.pem()
	switch {
	case hasSSL && !isOff(ssl) && !slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(ssl.String())):
		ssl.Failf("it is neither true nor false")
	case hasSecret && pem != "":
		secret.Failf("give only one of tls_secret and a certificate")
	case hasSecret && hasSSL && isOff(ssl):
		ssl.Failf("it is false, but tls_secret turns TLS on")
	case hasSecret && spec.ValidateCephName("secret", secret.String()) != nil:
		secret.Failf("it takes a secret's name, of at most %d letters, digits and _.-", maxSecretName)
	case hasSecret:
		c.svc.Ceph.TLSSecret = secret.String()
	case !hasSSL || isOff(ssl):
		if pem != "" {
			c.unsupported(pemAt, "the certificate of "+c.svc.Name(), "it is not used without ssl: true")
		}
	case pem == "":
		ssl.Failf("TLS needs a certificate and its key: give tls_secret or rgw_frontend_ssl_certificate")
	default:
		if c.set.Secrets == nil {
			c.set.Secrets = map[string][]byte{}
		}
		c.svc.Ceph.TLSSecret = secretName(c.svc.Name())
		c.set.Secrets[c.svc.Ceph.TLSSecret] = []byte(pem)
	}
}

// pem joins the inline certificate and key, and returns where one of them is.
func (c *cephReader) pem() (pem string, at yamlfile.Node) {
	var text strings.Builder
	for _, key := range pemKeys {
		if v, ok := c.given[key]; ok {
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
