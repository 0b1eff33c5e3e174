package ceph

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	maxFileSystems = 100
	// defaultCopies is Ceph's own default for the size of a pool.
	defaultCopies = 3
)

// A file system's name starts that of its service and of its daemons.
var fsNamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// ClusterConfig is the config of the ceph service. All of it takes effect with no restart.
type ClusterConfig struct {
	Common
	// PublicNetwork and ClusterNetwork are subnets, separated by commas.
	PublicNetwork  string `json:"public_network,omitempty"`
	ClusterNetwork string `json:"cluster_network,omitempty"`
	// FailureDomain is the type of CRUSH bucket of which each gets one copy. If it is empty, the racks decide.
	FailureDomain string   `json:"failure_domain,omitempty"`
	FileSystems   []string `json:"filesystems,omitempty"`
}

// clusterConfig is zero if orchd looks after no cluster.
func clusterConfig(fleet services.Fleet) ClusterConfig {
	for _, svc := range fleet.Services(TypeCluster) {
		return spec.ConfigAs[ClusterConfig](svc.Config)
	}
	return ClusterConfig{}
}

// Driver implements spec.Config.
func (ClusterConfig) Driver() string { return TypeCluster }

// Traits implements spec.Config.
func (ClusterConfig) Traits() spec.Traits {
	return spec.Traits{Cluster: TypeCluster, PlacedByDriver: "it stands for the cluster, and has no daemons of its own"}
}

// WithLive implements spec.LiveConfig.
func (ClusterConfig) WithLive(other spec.Config) spec.Config {
	return spec.ConfigAs[ClusterConfig](other)
}

// copies is the size of a new pool.
func (c ClusterConfig) copies() int {
	if size, err := strconv.Atoi(c.Options["osd_pool_default_size"]); err == nil && size > 0 {
		return size
	}
	return defaultCopies
}

func splitNetworks(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// Cluster drives the service that stands for a whole Ceph cluster. It has no daemons.
type Cluster struct{}

// ZeroConfig implements services.Driver.
func (Cluster) ZeroConfig() spec.Config { return ClusterConfig{} }

// Render implements services.Driver.
func (Cluster) Render(*services.Scope) (spec.Process, error) {
	return spec.Process{}, errors.New("the ceph service has no daemons")
}

// ReadConfig implements services.Driver.
func (Cluster) ReadConfig(doc services.Document) spec.Config {
	var c ClusterConfig
	r := newReader(doc, &c.Common)
	r.read(yamlfile.Fields{
		"public_network":  networksField(&c.PublicNetwork),
		"cluster_network": networksField(&c.ClusterNetwork),
		"failure_domain":  func(v yamlfile.Node) { c.FailureDomain = v.OneOf(bucketOSD, bucketHost, bucketRack, bucketDatacenter) },
		"filesystems":     field.Limited(maxFileSystems, field.List(&c.FileSystems, validateFSName)),
	})
	c.FileSystems = spec.SortedSet(c.FileSystems)
	r.refuse("networks", "write spec.public_network")
	for _, name := range []string{"public_network", "cluster_network"} {
		if _, given := c.Options[name]; given {
			r.given["config"].Failf("%s goes under spec, since daemons need it before they reach the monitors", name)
		}
	}
	r.refuseID()
	if placement, given := doc.Node().Get("placement"); given && !reflect.DeepEqual(doc.Service().Placement, spec.Placement{}) {
		placement.Failf("the ceph service has no daemons; place mon, mgr and osd in documents of their own")
	}
	return c
}

// networksField reads a list of subnets, or one text that has them all.
func networksField(into *string) field.Reader {
	return func(v yamlfile.Node) {
		var networks []string
		for _, item := range v.Items() {
			for _, network := range splitNetworks(item.String()) {
				item.Check(validateNetwork(network))
				networks = append(networks, network)
			}
		}
		*into = strings.Join(networks, ",")
	}
}

func validateFSName(name string) error {
	if !fsNamePattern.MatchString(name) {
		return fmt.Errorf("file system %q is malformed: start with a letter or '_', and use at most 64 letters, digits, '-' and '_'", name)
	}
	return nil
}

// Export implements services.Exporter.
func (Cluster) Export(of spec.Config) services.Exported {
	c := spec.ConfigAs[ClusterConfig](of)
	common := c.Common
	c.Common = Common{}
	return exported(common, c)
}

// CheckRemoval implements services.RemovalChecker.
func (Cluster) CheckRemoval(p services.Proposal, _ bool) error {
	for other := range p.Services {
		if other.Traits().NeedsTender {
			return fmt.Errorf("%s needs the ceph service; remove that first", other.Name())
		}
	}
	return nil
}
