package ceph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
)

// clusterRecord is the identity of a cluster that orchd looks after, and how far that has come. It commits before any store is made.
type clusterRecord struct {
	asRead
	FSID     string `json:"fsid"`
	MonKey   string `json:"mon_key"`
	AdminKey string `json:"admin_key"`
	// BootstrapKey lets a host register a new OSD.
	BootstrapKey string `json:"bootstrap_key"`
	// Adopted clusters were built by someone else. Connection has the connectionOptions of their ceph.conf.
	Adopted    bool              `json:"adopted,omitempty"`
	Connection map[string]string `json:"connection,omitempty"`

	// Formed is set once it has had a quorum. From then on, no monitor founds it again.
	Formed bool `json:"formed,omitempty"`
	// HasStorage is set once it has had enough OSDs for a pool, and Built once its first setup has ended.
	HasStorage bool `json:"has_storage,omitempty"`
	Built      bool `json:"built,omitempty"`
	// Monitors are those in mon_host: the ones in the map of this epoch, but for any that are leaving.
	Monitors []monitor `json:"monitors,omitempty"`
	MonEpoch int       `json:"mon_epoch,omitempty"`

	// FailureDomain is that of the rule which orchd has made the default, if it has.
	FailureDomain string `json:"failure_domain,omitempty"`
	// NoOut has the CRUSH buckets on which orchd has set that flag.
	NoOut []string `json:"noout,omitempty"`
	// ConfHosts have a ceph.conf that orchd keeps current, and KeyHosts an admin keyring that it has written.
	ConfHosts []string `json:"conf_hosts,omitempty"`
	KeyHosts  []string `json:"key_hosts,omitempty"`

	// Removals counts the requests that have begun some.
	Removals int `json:"removals,omitempty"`

	Orch     orchState `json:"orch,omitzero"`
	Adoption *adoption `json:"adoption,omitempty"`
}

type monitor struct {
	Name string `json:"name"`
	// Host is empty for one that is on no enrolled host, as far as orchd knows.
	Host string `json:"host,omitempty"`
	// Addrs is as in mon_host, such as [v2:192.0.2.1:3300,v1:192.0.2.1:6789].
	Addrs string `json:"addrs"`
}

func (*clusterRecord) key() string { return clusterKey }

// readCluster returns an empty record if there is none.
func readCluster(fleet services.Fleet) (*clusterRecord, error) {
	found, err := readRecords[clusterRecord](fleet, clusterKey)
	if len(found) == 0 {
		return new(clusterRecord), err
	}
	return found[0], nil
}

// tendedCluster is readCluster, if there is a service that stands for the cluster.
func tendedCluster(fleet services.Fleet) (cluster *clusterRecord, tended bool, err error) {
	if len(fleet.Services(TypeCluster)) == 0 {
		return new(clusterRecord), false, nil
	}
	cluster, err = readCluster(fleet)
	return cluster, true, err
}

// isUnformed reports whether orchd looks after a cluster that has never had a quorum. No key or option can have been stored in that.
func isUnformed(fleet services.Fleet) bool {
	cluster, tended, err := tendedCluster(fleet)
	return err == nil && tended && !cluster.Formed
}

// awaitsFirst reports whether no daemon of the type has been ready yet: the cluster is new, or they were all removed with their services.
// Those of a cluster that is being adopted run without orchd.
func (c *clusterRecord) awaitsFirst(fleet services.Fleet, kind string) bool {
	return c.Adoption == nil && !slices.ContainsFunc(fleet.Daemons(kind), services.Daemon.Deployed)
}

// editCluster changes the record, and starts over if someone else does meanwhile.
func editCluster(ctx context.Context, fleet services.Fleet, edit func(*clusterRecord)) (*clusterRecord, error) {
	for {
		cluster, err := readCluster(fleet)
		if err != nil {
			return nil, err
		}
		if cluster.FSID == "" {
			return nil, errors.New("orchd has no record of the cluster")
		}
		edit(cluster)
		if err := save(ctx, fleet, cluster); !errors.Is(err, services.ErrOvertaken) {
			return cluster, err
		}
	}
}

// makeKeys is only for a cluster that has yet to be formed.
func (c *clusterRecord) makeKeys(kind cipher) {
	c.MonKey = kind.newKey()
	c.AdminKey = kind.newKey()
	c.BootstrapKey = kind.newKey()
}

func (c *clusterRecord) monitorHosts() (hosts []string) {
	for _, m := range c.Monitors {
		hosts = append(hosts, m.Host)
	}
	return hosts
}

func (c *clusterRecord) monHost() string {
	var addrs []string
	for _, m := range c.Monitors {
		addrs = append(addrs, m.Addrs)
	}
	return strings.Join(addrs, " ")
}

// conf is what each of the cluster's daemons is told of it.
func (c *clusterRecord) conf(config ClusterConfig) clusterConf {
	inherited := map[string]string{}
	maps.Copy(inherited, c.Connection)
	if config.PublicNetwork != "" {
		inherited[publicNetwork] = config.PublicNetwork
	}
	if !c.Adopted && strings.Contains(c.monHost(), "v2:[") {
		inherited["ms_bind_ipv4"], inherited["ms_bind_ipv6"] = "false", "true"
	}
	return clusterConf{minimal: fmt.Sprintf("[global]\n\tfsid = %s\n\tmon_host = %s\n", c.FSID, c.monHost()), inherited: inherited}
}

// clientConf is a ceph.conf that is enough for the ceph command.
func (c *clusterRecord) clientConf() string {
	conf := c.conf(ClusterConfig{})
	text := conf.minimal
	for _, line := range settingsOf(conf.inherited) {
		if !strings.HasPrefix(line, publicNetwork) {
			text += "\t" + line + "\n"
		}
	}
	return text
}

// loginAs is a call after which a script's commands reach the cluster with the key.
func (c *clusterRecord) loginAs(entity, key string) string {
	return sshexec.Call("log_in", c.clientConf(), keyringText(entity, key))
}

func (c *clusterRecord) adminKeyring() string {
	return keyringText(adminEntity, c.AdminKey, TypeMDS, TypeMgr, TypeMon, TypeOSD)
}

// checkFSID refuses an answer that comes from another cluster.
func (c *clusterRecord) checkFSID(answered string) error {
	if answered != c.FSID {
		return fmt.Errorf("the monitors answer for cluster %q, and orchd looks after %s", answered, c.FSID)
	}
	return nil
}
