package ceph

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	// maxClockSkew is what two monitors' clocks may be known to differ by. Ceph warns far earlier, and its leases fail at about this.
	maxClockSkew = time.Second
	// A monitor's leaving waits for confWait, in steps of confPoll, until the others' files do without it. It is then tried again.
	confWait = time.Minute
	confPoll = 250 * time.Millisecond
)

//go:embed mon.sh
var monScript string

// Join implements services.Joiner. It makes the monitor's store. Once started, the monitor
// copies the others' data and only then enters their map, so the quorum never waits for it.
func (Mon) Join(ctx context.Context, fleet services.Fleet, m services.Member) error {
	cluster, err := readCluster(fleet)
	if err != nil {
		return err
	}
	if m.Bootstrap && !cluster.Formed {
		return found(ctx, fleet, m.Daemon)
	}
	q, err := readQuorum(ctx, fleet)
	if err != nil {
		return fmt.Errorf("cluster %s exists, so a new monitor needs its quorum: %w", cluster.FSID, err)
	}
	if cluster, err = noteMonitors(ctx, fleet, q); err != nil {
		return err
	}
	if q.has(idOf(m.Name)) {
		return fmt.Errorf("the cluster has a monitor named %s already; if that is gone, run orchctl ceph exec -- mon rm %[1]s", idOf(m.Name))
	}
	// Ceph always refuses a second monitor, which the first alone would not outvote.
	if len(q.MonMap.Mons) > 1 {
		if _, err := runCeph(ctx, fleet, fleet.Read, command{"mon", "ok-to-add-offline"}); err != nil {
			return fmt.Errorf("too few monitors are in quorum to add one: %w", err)
		}
	}
	if err := checkClock(ctx, fleet, m.Host, cluster.monitorHosts()); err != nil {
		return err
	}
	return makeStore(ctx, fleet, cluster, m.Daemon)
}

// found makes the store of the very first monitor, once the record names it and has its keys.
func found(ctx context.Context, fleet services.Fleet, d spec.Daemon) error {
	host, _ := fleet.Host(d.Host)
	addr, err := monAddr(fleet, fleet.Services(TypeMon)[0], host.Host)
	if err != nil {
		return err
	}
	// Which keys the cluster takes is known only now that its release is installed.
	sample, err := onHost(ctx, fleet.Read, d.Host, "", sshexec.Call("ceph-authtool", "--gen-print-key"), toolTimeout)
	if err != nil {
		return err
	}
	wanted := cipherOf(sshexec.LastLine(sample))
	first := monitor{Name: idOf(d.Name), Host: d.Host, Addrs: monAddrs(addr)}
	cluster, err := editCluster(ctx, fleet, func(c *clusterRecord) {
		if c.Formed {
			return
		}
		c.Monitors = []monitor{first}
		if cipherOf(c.AdminKey) != wanted {
			c.makeKeys(wanted)
		}
	})
	if err != nil {
		return err
	}
	if cluster.Formed {
		return errors.New("the cluster has just been formed")
	}
	keyring := keyringText(monEntity, cluster.MonKey, TypeMon) + cluster.adminKeyring() +
		keyringText(bootstrapEntity, cluster.BootstrapKey) + "\tcaps mon = \"allow profile bootstrap-osd\"\n"
	calls := sshexec.Call("log_in", cluster.clientConf(), keyring) + selectStore(cluster, d) + sshexec.Call("found_cluster", first.Addrs)
	_, err = onHost(ctx, fleet.Change, d.Host, monScript, calls, toolTimeout)
	return err
}

// makeStore makes an empty one, from the quorum's map.
func makeStore(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, d spec.Daemon) error {
	calls := sshexec.Call("log_in", cluster.clientConf(), keyringText(monEntity, cluster.MonKey, TypeMon))
	if d.AcceptsLoss {
		calls += sshexec.Call("keep_any_store", monStores+idOf(d.Name))
	}
	calls += selectStore(cluster, d) + sshexec.Call("join_cluster")
	_, err := onHost(ctx, fleet.Change, d.Host, monScript, calls, toolTimeout)
	return err
}

func selectStore(cluster *clusterRecord, d spec.Daemon) string {
	id := idOf(d.Name)
	return sshexec.Call("select_store", cluster.FSID, id, monStores+id, fmt.Sprint(d.ID))
}

// checkClock compares the host's with that of the first of the peers which answers.
func checkClock(ctx context.Context, fleet services.Fleet, host string, peers []string) error {
	own, ownError, err := clockOffset(ctx, fleet, host)
	if err != nil {
		return err
	}
	for _, peer := range peers {
		theirs, theirError, err := clockOffset(ctx, fleet, peer)
		if err != nil {
			continue
		}
		if skew := (own - theirs).Abs(); skew-ownError-theirError > maxClockSkew {
			return fmt.Errorf("the clocks of %s and %s differ by %v, which would break the quorum; set up NTP", host, peer, skew.Round(100*time.Millisecond))
		}
		return nil
	}
	return unavailable{errors.New("no monitor's host answers, so the clocks cannot be compared")}
}

// clockOffset is how far the host's clock is ahead of this server's, give or take the uncertainty.
func clockOffset(ctx context.Context, fleet services.Fleet, host string) (offset, uncertainty time.Duration, err error) {
	asked := time.Now()
	out, err := onHost(ctx, fleet.Read, host, "", sshexec.Call("date", "+%s%N"), sshAllowance)
	if err != nil {
		return 0, 0, err
	}
	uncertainty = time.Since(asked) / 2
	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(out), 10, 64)
	if err != nil {
		return 0, 0, fmt.Errorf("%s does not say what time it is: %w", host, err)
	}
	return time.Unix(0, nanoseconds).Sub(asked.Add(uncertainty)), uncertainty, nil
}

// noteMonitors brings the record in line with the quorum's map, unless it has a later one.
func noteMonitors(ctx context.Context, fleet services.Fleet, q quorumStatus) (*clusterRecord, error) {
	cluster, err := readCluster(fleet)
	if err != nil {
		return nil, err
	}
	if err := cluster.checkFSID(q.MonMap.FSID); err != nil {
		return nil, err
	}
	return editCluster(ctx, fleet, func(c *clusterRecord) {
		c.Formed = true
		if staying := stayingMonitors(q, c.Monitors, fleet.Daemons(TypeMon)); q.MonMap.Epoch >= c.MonEpoch && len(staying) > 0 {
			c.Monitors, c.MonEpoch = staying, q.MonMap.Epoch
		}
	})
}

// stayingMonitors are those of the map that are not leaving it, in order of name.
func stayingMonitors(q quorumStatus, known []monitor, daemons []services.Daemon) (staying []monitor) {
	hosts, leaving := map[string]string{}, map[string]bool{}
	for _, m := range known {
		hosts[m.Name] = m.Host
	}
	for _, d := range daemons {
		hosts[idOf(d.Name)] = d.Host
		leaving[idOf(d.Name)] = d.Stage == spec.StageLeaving
	}
	for _, m := range q.MonMap.Mons {
		if !leaving[m.Name] {
			staying = append(staying, monitor{Name: m.Name, Host: hosts[m.Name], Addrs: m.addrs()})
		}
	}
	slices.SortFunc(staying, func(a, b monitor) int { return strings.Compare(a.Name, b.Name) })
	return staying
}

// Leave implements services.Joiner. The monitor goes from every mon_host first, and then from the map.
func (Mon) Leave(ctx context.Context, fleet services.Fleet, m services.Member) error {
	q, err := readQuorum(ctx, fleet)
	if err != nil {
		return err
	}
	cluster, err := noteMonitors(ctx, fleet, q)
	if err != nil || !q.has(idOf(m.Name)) {
		return err
	}
	if err := errors.Join(refreshHostConfs(ctx, fleet, cluster), awaitDaemonConfs(ctx, fleet)); err != nil {
		return err
	}
	if _, err := runCeph(ctx, fleet, fleet.Read, command{"mon", "ok-to-rm", idOf(m.Name)}); err != nil {
		return fmt.Errorf("the quorum would not hold: %w", err)
	}
	_, err = runCeph(ctx, fleet, fleet.Change, command{"mon", "rm", idOf(m.Name)})
	return err
}

// awaitDaemonConfs returns once every daemon whose files can be written has the record's mon_host.
func awaitDaemonConfs(ctx context.Context, fleet services.Fleet) error {
	ctx, cancel := context.WithTimeout(ctx, confWait)
	defer cancel()
	for {
		settings, err := follower{}.Settings(ctx, fleet)
		if err != nil {
			return err
		}
		behind := daemonWithOtherSettings(fleet, settings)
		if behind == "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the ceph.conf of %s still names this monitor", behind)
		case <-time.After(confPoll):
		}
	}
}

func daemonWithOtherSettings(fleet services.Fleet, settings string) string {
	for _, kind := range daemonTypes {
		unmanaged := map[string]bool{}
		for _, svc := range fleet.Services(kind) {
			unmanaged[svc.Name()] = svc.Unmanaged
		}
		for _, d := range fleet.Daemons(kind) {
			writable := d.Online && !d.Maintenance && !d.Stopped && !d.Going() && !unmanaged[d.Service]
			if writable && d.Deployed() && d.Settings != settings {
				return d.Name
			}
		}
	}
	return ""
}

// daemonTypes are all of Ceph's, in the order in which they depend on each other.
var daemonTypes = []string{TypeMon, TypeMgr, TypeOSD, TypeMDS, TypeRGW, TypeNFS}
