package ceph

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// The names of the drivers, which are also the types of their services.
const (
	TypeCluster = "ceph"
	TypeMon     = "mon"
	TypeMgr     = "mgr"
	TypeOSD     = "osd"
	TypeMDS     = "mds"
	TypeRGW     = "rgw"
	TypeNFS     = "nfs"
)

const maxPort = 65535

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}$`)

// Common is the part of a config that all of Ceph's types have. docs/ceph.md says what each field of a config means.
type Common struct {
	// Networks are subnets. A host needs an address in one, and a gateway listens only there.
	Networks []string `json:"networks,omitempty"`
	// Options are Ceph's own. They reach the daemons with no restart, so they are no part of a revision.
	Options map[string]string `json:"options,omitempty"`
}

// config is the config of any of Ceph's types.
type config interface {
	spec.LiveConfig
	common() Common
	// validate reports every field that is malformed.
	validate() error
}

func (c Common) common() Common { return c }

// commonOf is zero for a config that is nil or not Ceph's.
func commonOf(of spec.Config) Common {
	if own, ok := of.(config); ok {
		return own.common()
	}
	return Common{}
}

func optionsOf(svc spec.Service) map[string]string { return commonOf(svc.Config).Options }

// traits are those of a gateway, without its program and port.
func (c Common) traits() spec.Traits {
	return spec.Traits{
		Networks: c.Networks, Options: c.Options, DefaultCount: 2,
		StopCheck: spec.CheckWholeSet, Cluster: TypeCluster, Health: spec.HealthFromHostOrDriver,
		AdminLabel: adminLabel, LeftBehind: "its keys, options and objects stay in Ceph",
		// This allows for making pools at a gateway's first start, and for an NFS grace period.
		Deadline: 5 * time.Minute,
	}
}

// coreTraits are those of a daemon that is part of the cluster itself, whose health only Ceph's maps can tell.
func coreTraits(program string, packages spec.Packages, unlisted string) spec.Traits {
	return spec.Traits{
		Program: program, Requires: spec.Requires{Packages: packages}, NeedsSystemd: "a daemon of Ceph's own",
		StopCheck: spec.CheckWholeSet, Cluster: TypeCluster, NeedsTender: true,
		Health: spec.HealthFromDriver, Unlisted: unlisted, Deadline: 10 * time.Minute,
	}
}

func (c Common) validate() (err error) {
	for _, network := range c.Networks {
		err = errors.Join(err, validateNetwork(network))
	}
	return err
}

// validateName accepts the names that are safe in Ceph's capabilities and in config files.
func validateName(what, name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%s %q is malformed: use at most 100 letters, digits and _.-, and do not start with '-'", what, name)
	}
	return nil
}

func validateOptionalName(what, name string) error {
	if name == "" {
		return nil
	}
	return validateName(what, name)
}

func validateNetwork(network string) error {
	if _, err := netip.ParsePrefix(network); err != nil {
		return fmt.Errorf("%q is not a subnet such as 192.0.2.0/24", network)
	}
	return nil
}

// validatePort takes 0 for the default.
func validatePort(port int) error {
	if port < 0 || port > maxPort {
		return notAGatewayPort(port)
	}
	return nil
}

func notAGatewayPort(port int) error {
	return fmt.Errorf("port %d is not that of a gateway, from 1 to %d", port, maxPort)
}
