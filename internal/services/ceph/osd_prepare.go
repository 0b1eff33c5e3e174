package ceph

import (
	"context"
	_ "embed"
	"encoding/json"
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
	// diskTimeout allows for a slow disk. maxAttempts ends a preparation whose outcome is never learnt.
	diskTimeout = 15 * time.Minute
	maxAttempts = 5

	bootstrapEntity = "client.bootstrap-osd"
	// bytesPerWeight is the size that has weight 1 in CRUSH.
	bytesPerWeight = 1 << 40
)

//go:embed osd_disks.sh
var osdDisksScript string

// readOSD returns nil if there is no record with the UUID.
func readOSD(fleet services.Fleet, uuid string) (*osdRecord, error) {
	found, err := readRecords[osdRecord](fleet, osdKeys+uuid)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// prepareOSD takes an OSD from its plan to a store that can be started. Each part is skipped if it is done, and none wipes anything,
// so any leader may repeat it. A failure that would only recur is stored, and ends the attempts.
func prepareOSD(ctx context.Context, fleet services.Steward, uuid string, place crushPlace, moves []command) error {
	o, err := readOSD(fleet, uuid)
	if err != nil || o == nil || !o.isNew() || o.Failure != "" {
		return err
	}
	if err := requireTools(ctx, fleet, o); err != nil {
		return err
	}
	if len(moves) > 0 {
		if _, err := runCeph(ctx, fleet, fleet.Change, moves...); err != nil {
			return err
		}
	}
	login, err := bootstrapLogin(fleet, o)
	if err != nil {
		return err
	}
	err = writeOSD(ctx, fleet, o, place, login)
	if err != nil && (isPassing(err) && o.Attempts < maxAttempts || ctx.Err() != nil) {
		return err
	}
	if err != nil {
		return o.fail(ctx, fleet, err)
	}
	if o.Reuses {
		if err := resetWeights(ctx, fleet, o); err != nil {
			return err
		}
	}
	o.State, o.Attempts, o.Passphrase = osdActive, 0, ""
	return save(ctx, fleet, o)
}

// fail ends the work on the OSD, until an operator asks again.
func (o *osdRecord) fail(ctx context.Context, fleet services.Steward, cause error) error {
	o.Failure = cause.Error()
	if err := save(ctx, fleet, o); err != nil {
		return err
	}
	return fleet.Note(ctx, o.event("OSDFailed", o.Failure))
}

// resetWeights is for an ID that has kept the weight of its former disk, and was marked out.
func resetWeights(ctx context.Context, fleet services.Fleet, o *osdRecord) error {
	weight := strconv.FormatFloat(float64(o.Volumes[0].Size)/bytesPerWeight, 'f', 5, 64)
	_, err := runCeph(ctx, fleet, fleet.Change, command{"osd", "in", o.name()}, command{"osd", "crush", "reweight", o.name(), weight})
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == "ENOENT" {
		return nil // the former OSD never got as far as CRUSH
	}
	return err
}

func requireTools(ctx context.Context, fleet services.Steward, o *osdRecord) error {
	needed := []spec.Packages{osdPackages}
	if o.Volumes[0].Group != "" {
		needed = append(needed, lvmPackages)
	}
	if o.Encrypted {
		needed = append(needed, cryptPackages)
	}
	for _, packages := range needed {
		if err := fleet.Require(ctx, o.Host, spec.Requires{Packages: packages}); err != nil {
			return fmt.Errorf("%s: %w", o.Host, err)
		}
	}
	return nil
}

// bootstrapLogin lets a host register an OSD, and no more. The conf has the drive group's options, some of which count only in mkfs.
func bootstrapLogin(fleet services.Fleet, o *osdRecord) (string, error) {
	cluster, err := readCluster(fleet)
	if err != nil {
		return "", err
	}
	conf := cluster.clientConf() + "[osd]\n"
	for _, svc := range fleet.Services(TypeOSD) {
		if svc.Name() == o.Service {
			conf += strings.Join(append(settingsOf(optionsOf(svc)), ""), "\n")
		}
	}
	return sshexec.Call("log_in", conf, keyringText(bootstrapEntity, cluster.BootstrapKey)), nil
}

// writeOSD probes the disks, records the intent, and only then writes.
func writeOSD(ctx context.Context, fleet services.Fleet, o *osdRecord, place crushPlace, login string) error {
	hosts, err := probeHosts(ctx, fleet, []string{o.Host})
	if err != nil {
		return err
	}
	disks := make([]spec.Disk, len(o.Volumes))
	for i, v := range o.Volumes {
		if disks[i], err = hosts[0].findUsable(v); err != nil {
			return err
		}
	}
	cluster, err := readCluster(fleet)
	if err != nil {
		return err
	}
	if o.Key == "" {
		o.makeKeys(cipherOf(cluster.AdminKey))
	}
	o.State, o.Place = osdPreparing, &place
	o.Attempts++
	if err := save(ctx, fleet, o); err != nil {
		return err
	}
	out, err := onHost(ctx, fleet.Change, o.Host, volumesScript+osdDisksScript, login+o.preparation(cluster.FSID, disks), diskTimeout)
	if err != nil {
		return err
	}
	id, err := strconv.Atoi(sshexec.LastLine(out))
	if err != nil || id < 0 {
		return fmt.Errorf("%s does not say which ID the OSD has", o.Host)
	}
	o.ID = id
	return nil
}

// makeKeys waits for the preparation, since an OSD may be planned before it is known which keys its cluster takes.
func (o *osdRecord) makeKeys(kind cipher) {
	o.Key = kind.newKey()
	if o.Encrypted {
		o.LockboxKey = kind.newKey()
	}
}

// findUsable finds a volume's disk by its ID. One that is not blank is left to the script, which passes only what bears the OSD's own marks.
func (h *hostDisks) findUsable(v volume) (spec.Disk, error) {
	d, err := h.find(v.Disk)
	if err != nil {
		return d, err
	}
	reasons := h.whyUnsuited(d)
	if len(d.Signatures) == 0 && labelOf(d) == "" {
		reasons = slices.Concat(reasons, whyInUse(d), whyNotBlank(d))
	}
	if len(reasons) > 0 {
		return d, fmt.Errorf("%s:%s is left alone: %s", h.Host, d.Path, strings.Join(reasons, "; "))
	}
	return d, nil
}

func sameDisk(d spec.Disk) string { return sshexec.Call("same_disk", d.Path, d.IDFile, d.IDSum) }

// preparation is the calls that check every disk, register the OSD, and then write.
func (o *osdRecord) preparation(fsid string, disks []spec.Disk) string {
	calls := o.selection()
	for i, v := range o.Volumes {
		calls += sameDisk(disks[i]) + sshexec.Call("check_volume", v.Role, disks[i].Path, v.Group, v.LUKS)
	}
	request, _ := json.Marshal(struct { // it has only strings
		Key        string `json:"cephx_secret"`
		Class      string `json:"crush_device_class,omitempty"`
		LockboxKey string `json:"cephx_lockbox_secret,omitempty"`
		Passphrase string `json:"dmcrypt_key,omitempty"`
	}{o.Key, o.Class, o.LockboxKey, o.Passphrase})
	registration := []string{string(request)}
	if o.Reuses {
		registration = append(registration, fmt.Sprint(o.ID))
	}
	calls += sshexec.Call("register", registration...) + sshexec.Call("make_folder")

	group := idOf(o.Service)
	tags := []string{"ceph.cluster_fsid=" + fsid, "ceph.cluster_name=ceph", "ceph.osdspec_affinity=" + group, "ceph.encrypted=" + map[bool]string{false: "0", true: "1"}[o.Encrypted]}
	store := []string{o.Key, group}
	for i, v := range o.Volumes {
		args := []string{v.Role, disks[i].Path, v.Group, fmt.Sprint(v.Size), v.LUKS, o.Passphrase}
		calls += sameDisk(disks[i]) + sshexec.Call("make_volume", append(args, tags...)...)
		store = append(store, v.Role)
	}
	return calls + sshexec.Call("make_store", store...)
}
