package ceph

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	adminConfPath = "/etc/ceph/ceph.conf"
	// adminConfMark starts each line of that file in a script's output.
	adminConfMark = "admin-conf:"
	publicNetwork = "public_network"
)

// connectionOptions are those that a daemon may need to reach the cluster at all. Others are not taken from
// the admin host's file: they could be about that host, hold a secret, or override what the monitors and config say.
var connectionOptions = []string{
	"auth_client_required", "auth_cluster_required", "auth_service_required", "auth_supported",
	"cephx_require_signatures", "cephx_cluster_require_signatures", "cephx_service_require_signatures", "cephx_sign_messages",
	"ms_bind_ipv4", "ms_bind_ipv6", "ms_bind_msgr1", "ms_bind_msgr2", "ms_bind_port_min", "ms_bind_port_max",
	"ms_client_mode", "ms_cluster_mode", "ms_service_mode", "ms_mon_client_mode", "ms_crc_data", "ms_crc_header",
	publicNetwork,
}

// clusterConf is the part of a daemon's ceph.conf that comes from the cluster.
type clusterConf struct {
	// minimal is the output of "ceph config generate-minimal-conf", which knows only what the monitors do.
	minimal string
	// inherited has the connection options in the global section of the admin host's ceph.conf.
	inherited map[string]string
}

// readConf runs the commands, and returns their output with the cluster's config.
func readConf(ctx context.Context, fleet services.Fleet, run runner, commands ...command) (conf clusterConf, out string, err error) {
	cluster, tended, err := tendedCluster(fleet)
	if err != nil {
		return conf, "", err
	}
	if tended {
		if len(commands) > 0 {
			out, err = runCeph(ctx, fleet, run, commands...)
		}
		return cluster.conf(clusterConfig(fleet)), out, err
	}
	printFile := sshexec.Call("print_marked", adminConfMark, adminConfPath)
	out, err = runCephAfter(ctx, fleet, run, printFile, append(commands, command{"config", "generate-minimal-conf"}))
	if err != nil {
		return conf, "", err
	}
	var adminConf, rest string
	for line := range strings.Lines(out) {
		// The minimal config is the only output of a batch that is not JSON.
		switch text, marked := strings.CutPrefix(line, adminConfMark); {
		case marked:
			adminConf += text
		case strings.HasPrefix(line, "{") || strings.HasPrefix(line, "[") && !strings.HasPrefix(line, "[global]"):
			rest += line
		case strings.TrimSpace(line) != "":
			conf.minimal += line
		}
	}
	if !strings.Contains(conf.minimal, "[global]") {
		return conf, "", errors.New("ceph printed no config")
	}
	conf.inherited = globalOptions(adminConf)
	maps.DeleteFunc(conf.inherited, func(name, _ string) bool { return !slices.Contains(connectionOptions, name) })
	return conf, rest, nil
}

func (c clusterConf) fsid() string { return globalOptions(c.minimal)["fsid"] }

// settingsFor returns the inherited options as lines. An MDS exits on a host that is
// routed to the public network and has no address in it, so such a host is not told of that.
func (c clusterConf) settingsFor(host inventory.Host) (settings []string) {
	networks := strings.Fields(strings.ReplaceAll(c.inherited[publicNetwork], ",", " "))
	_, inPublicNetwork := host.AddrIn(networks)
	for _, name := range slices.Sorted(maps.Keys(c.inherited)) {
		if name != publicNetwork || inPublicNetwork {
			settings = append(settings, name+" = "+c.inherited[name])
		}
	}
	return settings
}

// digest changes when a monitor is added, removed or moved, and when an inherited option changes.
func (c clusterConf) digest() string {
	text := c.minimal
	for _, name := range slices.Sorted(maps.Keys(c.inherited)) {
		text += name + "=" + c.inherited[name] + "\n"
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

// Settings implements services.Follower.
func (follower) Settings(ctx context.Context, fleet services.Fleet) (string, error) {
	conf, _, err := readConf(ctx, fleet, fleet.Read)
	if err != nil {
		return "", fmt.Errorf("cannot get the config from Ceph: %w", err)
	}
	return conf.digest(), nil
}
