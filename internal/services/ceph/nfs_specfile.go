package ceph

import (
	"errors"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

var nfsGaps = []services.Gap{
	{Keys: "virtual_ip enable_haproxy_protocol", Why: "orchd runs no ingress, and clients connect to the hosts' own addresses"},
	{Keys: "idmap_conf enable_nlm enable_nfsv3 monitoring_port monitoring_networks monitoring_ip_addrs", Why: "orchd does not set it in Ganesha"},
	{Keys: "ip_addrs", Why: "only networks says where a gateway listens", Vital: always},
	{Keys: "ssl", Why: "orchd serves NFS without TLS", Vital: always},
	{Keys: "ssl_cert ssl_key ssl_ca_cert certificate_source custom_sans tls_ktls tls_debug tls_min_version tls_ciphers", Why: "orchd serves NFS without TLS"},
}

// FindID implements services.IDFinder.
func (*NFS) FindID(yamlfile.Node) (string, error) {
	return "", errors.New("an nfs service needs a service_id")
}

// ReadConfig implements services.Driver.
func (*NFS) ReadConfig(doc services.Document) spec.Config {
	var c NFSConfig
	r := newReader(doc, &c.Common)
	r.read(yamlfile.Fields{
		"port":      field.Number(&c.Port, 1, maxPort),
		"pool":      nameField("pool", &c.Pool),
		"namespace": nameField("namespace", &c.Namespace),
		"fs":        nameField("file system", &c.FS),
		"pseudo":    field.Checked(&c.Pseudo, validatePseudo),
		"clients":   field.List(&c.Clients, validateClient),
		"squash": func(v yamlfile.Node) {
			c.Squash = SquashRoot // also after a mistake, which is then reported only once
			if v.OneOf(SquashRoot, SquashNone) == SquashNone {
				c.Squash = SquashNone
			}
		},
	}, nfsGaps...)
	c.Export = c.withDefaultSquash()
	// An export with a malformed path has had its one mistake.
	if c.FS == "" || validatePseudo(c.Pseudo) == nil {
		r.exportPosition().Check(c.validateTogether())
	}
	return c
}

// exportPosition is where a mistake in the export as a whole is reported.
func (r *reader) exportPosition() yamlfile.Node {
	for _, key := range []string{"clients", "fs", "pseudo", "squash"} {
		if v, ok := r.given[key]; ok {
			return v
		}
	}
	return r.doc.Node()
}

// Export implements services.Exporter. It spells out an export of format 1, which would otherwise read back with the defaults.
func (*NFS) Export(of spec.Config) services.Exported {
	c := spec.ConfigAs[NFSConfig](of)
	return exported(c.Common, NFSConfig{Port: c.Port, Pool: c.Pool, Namespace: c.Namespace, Export: c.explicit()})
}
