package specfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

var nfsGaps = []gap{
	{keys: "virtual_ip enable_haproxy_protocol", why: "orchd runs no ingress, and clients connect to the hosts' own addresses"},
	{keys: "idmap_conf enable_nlm enable_nfsv3 monitoring_port monitoring_networks monitoring_ip_addrs", why: "orchd does not set it in Ganesha"},
	{keys: "ip_addrs", why: "only networks says where a gateway listens", vital: always},
	{keys: "ssl", why: "orchd serves NFS without TLS", vital: always},
	{keys: "ssl_cert ssl_key ssl_ca_cert certificate_source custom_sans tls_ktls tls_debug tls_min_version tls_ciphers", why: "orchd serves NFS without TLS"},
}

// cephReader reads the fields of one built-in service.
type cephReader struct {
	*reader
	svc *spec.Service
	// given has the value of each field so far that is not empty.
	given map[string]yamlfile.Node
	// reported has the lines from Ceph.Validate that a field has been blamed for.
	reported []string
}

// builtIn reads a document with the common fields. The type's own may stand beside those or under spec, as in cephadm.
func (r *reader) builtIn(n yamlfile.Node, svc *spec.Service, common yamlfile.Fields) {
	c := &cephReader{reader: r, svc: svc, given: map[string]yamlfile.Node{}}
	own, gaps := c.fields()
	top := r.withGaps(n, svc.Name(), own, gaps...)
	maps.Copy(top, common)
	top["spec"] = func(v yamlfile.Node) {
		if !isEmpty(v) {
			v.Map(r.withGaps(v, svc.Name(), own, gaps...))
		}
	}
	n.Map(top)
	if svc.Type == spec.RGW {
		c.tls()
	}
	svc.Ceph = svc.Ceph.WithDefaultSquash()
	// What is left to find is an export without its file system or its clients.
	for _, key := range []string{"squash", "pseudo", "fs", "clients"} {
		if v, ok := c.given[key]; ok {
			n = v
		}
	}
	if err := svc.Ceph.Validate(svc.Type); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			if !slices.Contains(c.reported, line) {
				n.Failf("%s", line)
			}
		}
	}
}

func (c *cephReader) fields() (yamlfile.Fields, []gap) {
	fields, gaps := yamlfile.Fields{"shared": flag(&c.svc.Ceph.Shared)}, []gap(nil)
	switch c.svc.Type {
	case spec.RGW:
		fields, gaps = c.rgwFields(), rgwGaps
	case spec.NFS:
		fields, gaps = c.nfsFields(), nfsGaps
	}
	fields["networks"] = c.items(func(to *spec.Ceph, network string) { to.Networks = append(to.Networks, network) })
	fields["config"] = func(v yamlfile.Node) { v.Each(c.option) }
	for key, read := range fields {
		fields[key] = c.once(key, read)
	}
	return fields, slices.Concat(serviceGaps, gaps)
}

func (c *cephReader) nfsFields() yamlfile.Fields {
	return yamlfile.Fields{
		"port":      number(&c.svc.Ceph.Port, 1, 65535),
		"pool":      c.text(func(to *spec.Ceph, pool string) { to.Pool = pool }),
		"namespace": c.text(func(to *spec.Ceph, namespace string) { to.Namespace = namespace }),
		"fs":        c.text(func(to *spec.Ceph, fs string) { to.FS = fs }),
		"pseudo":    c.text(func(to *spec.Ceph, path string) { to.Pseudo = path }),
		"clients":   c.items(func(to *spec.Ceph, network string) { to.Clients = append(to.Clients, network) }),
		"squash": func(v yamlfile.Node) {
			if v.OneOf(spec.SquashRoot, spec.SquashNone) == spec.SquashNone {
				c.svc.Ceph.Squash = spec.SquashNone
			} else {
				c.svc.Ceph.Squash = spec.SquashRoot
			}
		},
	}
}

// once passes over an empty value, and refuses a key that is both at the top and under spec.
func (c *cephReader) once(key string, read field) field {
	return func(v yamlfile.Node) {
		first, twice := c.given[key]
		switch {
		case v.IsScalar() && v.String() == "":
		case twice:
			v.Failf("it is given twice, first at %s", first.Position())
		case slices.Contains(pemKeys, key) && v.IsMap():
			// Reading its keys could quote them.
			v.Failf("expected text or a list of lines")
		case !isEmpty(v):
			c.given[key] = v
			read(v)
		}
	}
}

// text checks a value on a service that is otherwise sound, so that its mistake gets its own line.
func (c *cephReader) text(set func(*spec.Ceph, string)) field {
	return checked(new(string), func(value string) error {
		var alone spec.Ceph
		if c.svc.Type == spec.NFS {
			alone.FS = "fs"
		}
		set(&alone, value)
		set(&c.svc.Ceph, value)
		err := alone.Validate(c.svc.Type)
		if err != nil {
			c.reported = append(c.reported, err.Error())
		}
		return err
	})
}

func (c *cephReader) items(add func(*spec.Ceph, string)) field {
	return func(v yamlfile.Node) {
		for _, item := range v.Items() {
			c.text(add)(item)
		}
	}
}

func (c *cephReader) option(key, value yamlfile.Node) {
	if !value.IsNull() {
		c.setOption(key, key.Literal(), value.String())
	}
}

func (c *cephReader) setOption(at yamlfile.Node, name, value string) {
	name, err := spec.ParseOption(name, value)
	if at.Check(err); err != nil {
		return
	}
	if _, twice := c.svc.Config[name]; twice {
		at.Failf("option %s is given twice", name)
	}
	if c.svc.Config == nil {
		c.svc.Config = map[string]string{}
	}
	c.svc.Config[name] = value
}
