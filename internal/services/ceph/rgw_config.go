package ceph

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/orchd/orchd/internal/spec"
)

// RGWConfig is the config of an rgw service.
type RGWConfig struct {
	Common
	// Port is the first on each host, or 0 for the default.
	Port int `json:"port,omitempty"`
	// A service without a Zone serves Ceph's default one.
	Realm     string `json:"realm,omitempty"`
	Zonegroup string `json:"zonegroup,omitempty"`
	Zone      string `json:"zone,omitempty"`
	// TLSSecret names the secret that holds the key and certificates, as PEM.
	TLSSecret string `json:"tls_secret,omitempty"`
}

func rgwConfig(svc spec.Service) RGWConfig { return spec.ConfigAs[RGWConfig](svc.Config) }

// Driver implements spec.Config.
func (RGWConfig) Driver() string { return TypeRGW }

// Traits implements spec.Config.
func (c RGWConfig) Traits() spec.Traits {
	t := c.traits()
	t.Program = rgwProgram
	t.Requires.Packages = rgwPackages
	t.Ports = map[string]int{"http": c.firstPort()}
	t.SharesHosts = true // as under cephadm
	return t
}

// Secrets implements spec.SecretConfig.
func (c RGWConfig) Secrets() []string {
	if c.TLSSecret == "" {
		return nil
	}
	return []string{c.TLSSecret}
}

// WithLive implements spec.LiveConfig.
func (c RGWConfig) WithLive(other spec.Config) spec.Config {
	c.Options = commonOf(other).Options
	return c
}

func (c RGWConfig) firstPort() int {
	if c.TLSSecret != "" {
		return cmp.Or(c.Port, 443)
	}
	return cmp.Or(c.Port, 80)
}

func (c RGWConfig) validate() error {
	return errors.Join(
		validateOptionalName("realm", c.Realm),
		validateOptionalName("zonegroup", c.Zonegroup),
		validateOptionalName("zone", c.Zone),
		validateOptionalName("TLS secret", c.TLSSecret),
		c.Common.validate(),
		validatePort(c.Port),
	)
}

// ZeroConfig implements services.Driver.
func (RGW) ZeroConfig() spec.Config { return RGWConfig{} }

// EditConfig implements services.Editor. A new service serves the zone that has its ID.
func (RGW) EditConfig(svc spec.Service, data json.RawMessage) (spec.Config, error) {
	return editConfig(data, func(e edit) config {
		c := rgwConfig(svc)
		if svc.Config == nil {
			c.Zone = svc.ID
		}
		setIfGiven(&c.Port, e.Port)
		setIfGiven(&c.Realm, e.Realm)
		setIfGiven(&c.Zonegroup, e.Zonegroup)
		setIfGiven(&c.Zone, e.Zone)
		setIfGiven(&c.TLSSecret, e.TLSSecret)
		return c
	})
}
