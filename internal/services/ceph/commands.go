package ceph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	// maxNamed bounds the disks, OSDs or arguments in one request.
	maxNamed = 1000
	// execSeconds is below the time for which a client waits for an answer.
	execSeconds = "150"
	execTimeout = 165 * time.Second
)

var errNotTended = errors.New("orchd looks after no Ceph cluster: apply a document with service_type: ceph for a new one, or run orchctl ceph adopt")

// Command implements services.Commander.
func (Cluster) Command(ctx context.Context, fleet services.Fleet, c services.Command) (effects services.Effects, err error) {
	switch c.Name {
	case CommandAddOSDs:
		effects, err = inTendedCluster(ctx, fleet, c.Request, addOSDs)
	case CommandRemoveOSDs:
		effects, err = inTendedCluster(ctx, fleet, c.Request, removeOSDs)
	case CommandMoveBuckets:
		effects, err = inTendedCluster(ctx, fleet, c.Request, moveBuckets)
	case CommandZapDevice:
		effects, err = withRequest(c.Request, func(req ZapDevice) (services.Effects, error) { return zapDevice(ctx, fleet, req) })
	case CommandExec:
		effects, err = withRequest(c.Request, func(req Exec) (services.Effects, error) { return execCeph(fleet, req) })
	case CommandAdopt:
		effects, err = planAdoption(ctx, fleet, c.AcceptDowntime)
	case CommandEnableOrch:
		effects, err = enableOrch(ctx, fleet)
	default:
		err = fmt.Errorf("ceph has no command %q", c.Name)
	}
	return effects, asSpecError(err)
}

// withRequest decodes one, and has it check itself if it can.
func withRequest[Request any](data json.RawMessage, plan func(Request) (services.Effects, error)) (services.Effects, error) {
	var req Request
	if err := services.DecodeJSON(data, &req); err != nil {
		return services.Effects{}, fmt.Errorf("the request is malformed: %w", err)
	}
	if list, isList := any(req).(interface{ length() int }); isList && (list.length() == 0 || list.length() > maxNamed) {
		return services.Effects{}, fmt.Errorf("the request names %d things, not 1 to %d", list.length(), maxNamed)
	}
	return plan(req)
}

func (r AddOSDs) length() int    { return len(r.Devices) }
func (r RemoveOSDs) length() int { return len(r.OSDs) }
func (r Exec) length() int       { return len(r.Args) }

func inTendedCluster[Request any](ctx context.Context, fleet services.Fleet, data json.RawMessage,
	plan func(context.Context, services.Fleet, *clusterRecord, Request) (services.Effects, error)) (services.Effects, error) {
	cluster, tended, err := tendedCluster(fleet)
	if err != nil {
		return services.Effects{}, err
	}
	if !tended {
		return services.Effects{}, errNotTended
	}
	return withRequest(data, func(req Request) (services.Effects, error) { return plan(ctx, fleet, cluster, req) })
}

// execCeph runs the command once, on one host. Only its first words are recorded, since the rest may be a secret.
func execCeph(fleet services.Fleet, req Exec) (effects services.Effects, err error) {
	hosts, login, err := adminHosts(fleet)
	if err != nil {
		return effects, err
	}
	if len(hosts) == 0 {
		return effects, unavailable{errors.New("no monitor's host is enrolled, and none is labelled _admin")}
	}
	const recordedWords = 2
	recorded := req.Args[:min(len(req.Args), recordedWords)]
	if flag := slices.IndexFunc(recorded, func(arg string) bool { return strings.HasPrefix(arg, "-") }); flag >= 0 {
		recorded = recorded[:flag]
	}
	effects.Subject = strings.Join(append([]string{"ceph"}, recorded...), " ")
	effects.Events = []services.Event{{Type: "CephCommand", Host: hosts[0], Message: effects.Subject}}
	effects.Steps = []services.Step{{Action: "update", Daemon: TypeCluster, Host: hosts[0], Reason: "it runs " + effects.Subject}}
	calls := login + sshexec.Call("tool", slices.Concat([]string{execSeconds, "ceph", "--connect-timeout", "20"}, req.Args)...)
	effects.Then = func(ctx context.Context) (*sshexec.Reply, error) {
		// It is no change of orchd's own, and so does not hold those up.
		reply, err := fleet.Read(ctx, hosts[0], sshexec.Script{Functions: adminScript, Body: calls, Timeout: execTimeout})
		if err != nil {
			return nil, unavailable{fmt.Errorf("%s: %w; the command may have run", hosts[0], err)}
		}
		return &reply, nil
	}
	return effects, nil
}

// zapDevice wipes a disk that nothing uses. The wipe is not stored as an intent, so no restored backup can repeat it.
func zapDevice(ctx context.Context, fleet services.Fleet, req ZapDevice) (effects services.Effects, err error) {
	if host, enrolled := fleet.Host(req.Host); !enrolled || !host.SSH.Root() || host.Status == inventory.Offline {
		return effects, fmt.Errorf("%q is not an enrolled host on which orchd is root", req.Host)
	}
	hosts, err := probeHosts(ctx, fleet, []string{req.Host})
	if err != nil {
		return effects, err
	}
	host := hosts[0]
	d, err := host.find(req.Device)
	if err != nil {
		return effects, err
	}
	live, err := osdsInCluster(ctx, fleet)
	if err != nil {
		return effects, fmt.Errorf("cannot tell whether Ceph counts on the disk: %w", err)
	}
	if reasons := host.whyNotZap(d, live); len(reasons) > 0 {
		return effects, fmt.Errorf("%s:%s is left alone: %s", req.Host, d.Path, strings.Join(reasons, "; "))
	}
	disk := wholeOf(d, "").String()
	content := strings.Join(append(whyNotBlank(d), ""), "; ")
	effects.Subject = req.Host + ":" + d.Path
	// Without a cluster, no drive group has had the disk, and the first plan lists it.
	if len(fleet.Services(TypeCluster)) > 0 {
		host.hold(d.ID)
		effects.Writes = []services.RecordWrite{putOf(host.disksRecord)}
	}
	effects.Questions = []string{content + "this would destroy all data on " + disk + " of " + req.Host}
	effects.Steps = []services.Step{{Action: "remove", Daemon: "disk", Host: req.Host, Reason: "all data on " + disk + " is destroyed"}}
	effects.Events = []services.Event{{Type: "DiskZapping", Host: req.Host, Message: disk}}
	calls := sameDisk(d) + sshexec.Call("zap_disk", append([]string{d.Path}, live...)...)
	effects.Then = func(ctx context.Context) (*sshexec.Reply, error) {
		_, err := onHost(ctx, fleet.Change, req.Host, volumesScript+osdDisksScript, calls, execTimeout)
		return nil, asSpecError(err)
	}
	return effects, nil
}

// osdsInCluster has the UUIDs of those in Ceph's map. It is empty, with no error, only if there is no cluster to ask.
func osdsInCluster(ctx context.Context, fleet services.Fleet) (uuids []string, err error) {
	cluster, tended, err := tendedCluster(fleet)
	if err != nil || tended && !cluster.Formed || !tended && len(fleet.Labelled(adminLabel)) == 0 {
		return nil, err
	}
	// Hosts that are only labelled for a cluster to come have nothing to ask with.
	mayKnowCluster := func(host string) bool {
		conf, err := readHostFile(ctx, fleet, host, adminConfPath)
		return err != nil || conf != ""
	}
	if !tended && !slices.ContainsFunc(fleet.Labelled(adminLabel), mayKnowCluster) {
		return nil, nil
	}
	var current osdMap
	err = askCeph(ctx, fleet, []command{{"osd", "dump"}}, &current)
	for _, info := range current.OSDs {
		if !info.destroyed() {
			uuids = append(uuids, info.UUID)
		}
	}
	return uuids, err
}

// whyNotZap leaves the holders of a physical volume to the script, which takes apart logical volumes that are not in use.
func (h *hostDisks) whyNotZap(d spec.Disk, live []string) []string {
	if users := h.users(d); len(users) > 0 {
		return []string{h.usedBy(users) + "; remove that with orchctl osd rm first"}
	}
	if slices.Contains(live, labelOf(d)) {
		return []string{"it has OSD " + labelOf(d) + ", which is in the cluster"}
	}
	if slices.Contains(d.Signatures, "LVM2_member") {
		d.Holders, d.Busy = nil, false
	}
	d.Size = max(d.Size, smallestDisk)
	return slices.Concat(h.whyUnsuited(d), whyInUse(d))
}
