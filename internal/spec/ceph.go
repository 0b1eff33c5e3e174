package spec

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The built-in types, all Ceph's. Any other is generic.
const (
	MDS = "mds"
	RGW = "rgw"
	NFS = "nfs"
)

// BuiltIn lists them.
var BuiltIn = []string{MDS, RGW, NFS}

// DefaultNFSPool is the one that Ceph's own tools use.
const DefaultNFSPool = ".nfs"

var (
	cephNamePattern = regexp.MustCompile(`^[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}$`)
	optionPattern   = regexp.MustCompile(`^[a-z][a-z0-9_]{0,99}$`)
	pseudoPattern   = regexp.MustCompile(`^(/[A-Za-z0-9_][A-Za-z0-9_.-]*)+$|^/$`)
)

// Ceph is what the daemons of a built-in service run, and so part of its revision. docs/ceph.md says what each field means.
type Ceph struct {
	// Networks are subnets. A host needs an address in one, and a gateway listens only there.
	Networks []string `json:"networks,omitempty"`
	// Port is a gateway's first on each host.
	Port int `json:"port,omitempty"`

	// Shared MDS daemons are bound to no file system.
	Shared bool `json:"shared,omitempty"`

	// An RGW without a Zone serves Ceph's default one.
	Realm     string `json:"realm,omitempty"`
	Zonegroup string `json:"zonegroup,omitempty"`
	Zone      string `json:"zone,omitempty"`
	// TLSSecret names the secret that holds an RGW's key and certificates, as PEM.
	TLSSecret string `json:"tls_secret,omitempty"`

	// An NFS service without an FS exports only what its shared configuration says.
	Pool      string   `json:"pool,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	FS        string   `json:"fs,omitempty"`
	Pseudo    string   `json:"pseudo,omitempty"`
	Clients   []string `json:"clients,omitempty"`
	// Squash is SquashRoot or SquashNone. Only an export of format 1 has neither; see WithExplicitExport.
	Squash string `json:"squash,omitempty" since:"2"`
}

// IsBuiltIn reports whether the service has a driver of its own.
func (s Service) IsBuiltIn() bool { return slices.Contains(BuiltIn, s.Type) }

// GatewayPort is a gateway's first port on each host, and 0 for any other service.
func (s Service) GatewayPort() int {
	switch {
	case s.Type == NFS:
		return cmp.Or(s.Ceph.Port, 2049)
	case s.Type == RGW && s.Ceph.TLSSecret != "":
		return cmp.Or(s.Ceph.Port, 443)
	case s.Type == RGW:
		return cmp.Or(s.Ceph.Port, 80)
	}
	return 0
}

// RADOS is where an NFS service keeps its shared configuration and recovery state.
func (s Service) RADOS() (pool, namespace string) {
	return cmp.Or(s.Ceph.Pool, DefaultNFSPool), cmp.Or(s.Ceph.Namespace, s.ID)
}

// ExportID numbers an NFS service's export. Ganesha names its CephFS session by this and the node id, so
// services that shared one would evict each other. It is well above those that Ceph's tools count up from 1.
func (s Service) ExportID() int {
	pool, namespace := s.RADOS()
	return 10000 + int(crc32.ChecksumIEEE([]byte(pool+"/"+namespace))%55000)
}

// Validate reports every field that is malformed, or that the type does not have.
func (c Ceph) Validate(kind string) (err error) {
	for _, f := range []struct{ kind, name, value string }{
		{RGW, "realm", c.Realm}, {RGW, "zonegroup", c.Zonegroup}, {RGW, "zone", c.Zone}, {RGW, "TLS secret", c.TLSSecret},
		{NFS, "pool", c.Pool}, {NFS, "namespace", c.Namespace}, {NFS, "file system", c.FS},
	} {
		if f.value != "" && kind != f.kind {
			err = errors.Join(err, fmt.Errorf("only an %s service has a %s", f.kind, f.name))
		} else if f.value != "" {
			err = errors.Join(err, ValidateCephName(f.name, f.value))
		}
	}
	for _, network := range c.Networks {
		err = errors.Join(err, validateNetwork(network))
	}
	for _, client := range c.Clients {
		if client != AnyClient {
			err = errors.Join(err, validateNetwork(client))
		}
	}
	switch {
	case c.Shared && kind != MDS:
		err = errors.Join(err, errors.New("only an mds service can be shared"))
	case c.Port < 0 || c.Port > 65535 || c.Port != 0 && kind != RGW && kind != NFS:
		err = errors.Join(err, fmt.Errorf("port %d is not that of a gateway, from 1 to 65535", c.Port))
	}
	return errors.Join(err, c.validateExport())
}

// ValidateCephName accepts the names that are safe in Ceph's capabilities and in config files.
func ValidateCephName(what, name string) error {
	if !cephNamePattern.MatchString(name) {
		return fmt.Errorf("%s %q is malformed: use at most 100 letters, digits and _.-, and do not start with '-'", what, name)
	}
	return nil
}

// validateNetwork accepts a subnet, such as 192.0.2.0/24.
func validateNetwork(network string) error {
	if _, err := netip.ParsePrefix(network); err != nil {
		return fmt.Errorf("%q is not a subnet such as 192.0.2.0/24", network)
	}
	return nil
}

// ownOptions says what to use instead of each.
var ownOptions = map[string]string{
	"rgw_frontends": "use spec.rgw_frontend_port and spec.tls_secret",
	"rgw_zone":      "use spec.rgw_zone",
	"rgw_zonegroup": "use spec.rgw_zonegroup",
	"rgw_realm":     "use spec.rgw_realm",
	"mds_join_fs":   "service_id is the file system, unless spec.shared is set",
	"mds_data":      "leave it out",
	"keyring":       "leave it out",
}

// ParseOption returns the name of a Ceph option as Ceph spells it, which takes '-' and ' ' for '_'.
func ParseOption(name, value string) (string, error) {
	spelled := strings.NewReplacer("-", "_", " ", "_").Replace(strings.TrimSpace(name))
	switch {
	case !optionPattern.MatchString(spelled):
		return "", fmt.Errorf("%q is not the name of a Ceph option", name)
	case ownOptions[spelled] != "":
		return "", fmt.Errorf("orchd sets %s in each daemon's own ceph.conf, so it would have no effect here; %s", spelled, ownOptions[spelled])
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", fmt.Errorf("the value of %s has a line break or a control character", spelled)
	}
	return spelled, nil
}
