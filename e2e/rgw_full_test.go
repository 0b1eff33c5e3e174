//go:build e2e && full

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newPEM returns a key and a certificate with the common name.
func newPEM(t *testing.T, name string) string {
	t.Helper()
	return sh("ceph", "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN="+name+" -keyout - -out /tmp/new.pem 2>/dev/null; cat /tmp/new.pem").OK(t)
}

func TestARenewedRGWCertificateIsServed(t *testing.T) {
	fresh(t)
	requireServed := func(name string) {
		t.Helper()
		for _, host := range []string{"h1", "h3"} {
			subject := sh("ceph", "timeout 20 openssl s_client -connect "+host+":443 </dev/null 2>/dev/null | openssl x509 -noout -subject").OK(t)
			require.Regexp(t, "CN ?= ?"+name+"\n", subject, host)
		}
	}
	const inline = "service_type: rgw\nservice_id: east\nplacement: h1,h3\nspec: {rgw_zone: east, ssl: true, rgw_frontend_ssl_certificate: %q}"
	apply(fmt.Sprintf(inline, newPEM(t, "first"))).OK(t)
	requireServed("first")

	apply(fmt.Sprintf(inline, newPEM(t, "applied"))).OK(t)
	requireServed("applied")

	start(newPEM(t, "set"), "bin/orchctl", "secret", "set", "rgw.east.tls")().OK(t)
	requireServed("set")
}

func TestAnRGWWithADNSNameIsReady(t *testing.T) {
	fresh(t)
	// The other hosts' names are too short for a bucket's.
	apply(`service_type: rgw
service_id: east
placement: {hosts: [ceph], tolerations: [{key: dedicated, value: ceph}]}
config: {rgw_dns_name: s3.example.com}
update: {deadline: 90s}
spec: {rgw_zone: east}`).OK(t)
	assert.Contains(t, sh("ceph", "busybox wget -O - http://ceph/ || :").Stderr, "404", "it takes its host's name for a bucket")
}
