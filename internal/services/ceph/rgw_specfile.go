package ceph

import (
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// guardingArg matches the frontend's arguments that set up TLS or say where it listens.
var guardingArg = regexp.MustCompile(`(^|\s)(ssl_|tls_|endpoint)`)

var rgwGaps = []services.Gap{
	{Keys: "rgw_frontend_extra_args", Why: "orchd sets up the frontend itself", Vital: func(v yamlfile.Node) bool {
		return slices.ContainsFunc(v.Items(), func(arg yamlfile.Node) bool { return guardingArg.MatchString(arg.String()) })
	}},
	{Keys: "generate_cert", Why: "orchd makes no certificates", Vital: always},
	{Keys: "wildcard_enabled custom_sans", Why: "orchd makes no certificates"},
	{Keys: "rgw_realm_token update_endpoints zone_endpoints zonegroup_hostnames data_pool_attributes subcluster", Why: "orchd leaves that to radosgw-admin"},
	{
		Keys: "disable_multisite_sync_traffic qat rgw_user_counters_cache rgw_user_counters_cache_size rgw_bucket_counters_cache rgw_bucket_counters_cache_size",
		Why:  "orchd takes Ceph's options under config",
	},
}

// FindID implements services.IDFinder. cephadm's older files name a gateway by its realm and zone.
func (RGW) FindID(document yamlfile.Node) (string, error) {
	realm := ownText(document, "rgw_realm")
	zone := ownText(document, "rgw_zone")
	if realm == "" || zone == "" {
		return "", errors.New("an rgw service needs a service_id")
	}
	return realm + "." + zone, nil
}

// ownText returns a field that is under spec or at the top.
func ownText(document yamlfile.Node, key string) (value string) {
	if body, ok := document.Get("spec"); ok {
		if v, ok := body.Get(key); ok {
			field.Text(&value)(v)
		}
	}
	if v, ok := document.Get(key); ok && value == "" {
		field.Text(&value)(v)
	}
	return value
}

// ReadConfig implements services.Driver.
func (RGW) ReadConfig(doc services.Document) spec.Config {
	var c RGWConfig
	r := newReader(doc, &c.Common)
	name := doc.Service().Name()
	fields := yamlfile.Fields{
		"rgw_realm":         nameField("realm", &c.Realm),
		"rgw_zonegroup":     nameField("zonegroup", &c.Zonegroup),
		"rgw_zone":          nameField("zone", &c.Zone),
		"rgw_frontend_port": field.Number(&c.Port, 1, maxPort),
		"rgw_frontend_type": func(v yamlfile.Node) {
			if v.OneOf("beast", "civetweb") == "civetweb" {
				doc.Unsupported(v, "frontend civetweb of "+name, "orchd runs beast")
			}
		},
		// cephadm exports this option whether or not it was asked for.
		"rgw_exit_timeout_secs": func(v yamlfile.Node) { r.setOption(v, "rgw_exit_timeout_secs", strconv.Itoa(v.Int(0, 1<<30))) },
		// A gateway with networks always listens only there.
		"only_bind_port_on_networks": field.Flag(new(bool)),
		"certificate_source": func(v yamlfile.Node) {
			if v.OneOf("inline", "reference", "cephadm-signed") != "inline" {
				doc.Unsupported(v, "certificate_source of "+name, "orchd has no access to cephadm's certificates")
			}
		},
	}
	for _, key := range tlsKeys {
		fields[key] = field.Ignore
	}
	r.read(fields, rgwGaps...)
	c.TLSSecret = r.tlsSecret()
	return c
}

// rgwFields are those of an RGWConfig, under cephadm's names.
type rgwFields struct {
	Realm     string `json:"rgw_realm,omitempty"`
	Zonegroup string `json:"rgw_zonegroup,omitempty"`
	Zone      string `json:"rgw_zone,omitempty"`
	Port      int    `json:"rgw_frontend_port,omitempty"`
	SSL       bool   `json:"ssl,omitempty"`
	TLSSecret string `json:"tls_secret,omitempty"`
}

// Export implements services.Exporter.
func (RGW) Export(of spec.Config) services.Exported {
	c := spec.ConfigAs[RGWConfig](of)
	return exported(c.Common, rgwFields{
		Realm: c.Realm, Zonegroup: c.Zonegroup, Zone: c.Zone, Port: c.Port, SSL: c.TLSSecret != "", TLSSecret: c.TLSSecret,
	})
}
