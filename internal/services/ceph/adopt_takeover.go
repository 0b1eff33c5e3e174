package ceph

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// adopt takes over one daemon at a time, each once the one before is ready under orchd.
func (p *pass) adopt(ctx context.Context) error {
	records, err := readRecords[adoptedRecord](p.fleet, adoptedKeys)
	pending := p.cluster.Adoption
	switch {
	case err != nil:
		return err
	case pending == nil:
		return p.dropAdopted(ctx, records)
	case pending.Settings != "":
		p.note(TypeCluster, spec.Working, "storing the settings of ceph.conf in the monitors")
		return p.storeSettings(ctx, records)
	}
	for _, name := range pending.Daemons {
		i := slices.IndexFunc(records, func(r *adoptedRecord) bool { return r.Daemon == name })
		if i < 0 || records[i].Unit == "" {
			continue
		}
		if done, err := p.takeOverNext(ctx, records[i]); !done || err != nil {
			return err
		}
	}
	p.note(TypeCluster, spec.Working, "ending the adoption")
	for _, service := range pending.Services {
		if err := p.fleet.Manage(ctx, service); err != nil {
			return err
		}
	}
	if err := p.editCluster(ctx, func(c *clusterRecord) { c.Adoption = nil }); err != nil {
		return err
	}
	return p.fleet.Note(ctx, services.Event{Type: "CephAdopted", Service: TypeCluster, Message: "orchd runs the daemons of cluster " + p.cluster.FSID})
}

// takeOverNext reports whether the adoption may go on to the next daemon.
func (p *pass) takeOverNext(ctx context.Context, r *adoptedRecord) (done bool, err error) {
	d, assigned := p.daemons[r.Daemon]
	host, enrolled := p.fleet.Host(r.Host)
	switch {
	case !enrolled || assigned && !d.Restarting():
		r.Unit = ""
		return true, save(ctx, p.fleet, r)
	case !host.Online || host.Status != "":
		p.note(TypeCluster, spec.Blocked, "the adoption of %s waits until %s answers and is in service", r.Daemon, r.Host)
	case assigned && d.Failed:
		p.note(TypeCluster, spec.Failed, "the adoption has stopped at %s; see orchctl daemon logs %[1]s", r.Daemon)
	case assigned:
		p.note(TypeCluster, spec.Working, "taking over %s on %s", r.Daemon, r.Host)
	default:
		p.note(TypeCluster, spec.Working, "taking over %s on %s", r.Daemon, r.Host)
		d := spec.Daemon{Name: r.Daemon, Service: r.Service, Ordinal: r.Ordinal, Host: r.Host}
		if err := p.fleet.TakeOver(ctx, d, p.cluster.Adoption.AcceptDowntime); err != nil {
			p.report.Services[TypeCluster] = services.Standing{Progress: p.patience(r.Daemon), Reason: err.Error() + "; orchctl ceph adopt --accept-downtime overrides this"}
		}
	}
	return false, nil
}

// gatePatience is how long the gate may refuse a daemon before that counts as an obstacle. Ceph takes a while to settle after the one before.
const gatePatience = time.Minute

func (p *pass) patience(daemon string) spec.Progress {
	if _, refused := p.refusedSince[daemon]; !refused {
		p.refusedSince[daemon] = time.Now()
	}
	if time.Since(p.refusedSince[daemon]) < gatePatience {
		return spec.Working
	}
	return spec.Blocked
}

// storeSettings lets Ceph choose those that the monitors can hold. The rest stay with their daemons.
func (p *pass) storeSettings(ctx context.Context, records []*adoptedRecord) error {
	offered := p.cluster.Adoption.Settings
	if _, err := runTool(ctx, p.fleet, p.fleet.Change, sshexec.Call("with_input", offered, "tool", toolSeconds, "ceph", "config", "assimilate-conf", "-i", "-")); err != nil {
		return fmt.Errorf("cannot store the settings of ceph.conf in the monitors: %w", err)
	}
	var stored []option
	if err := askCeph(ctx, p.fleet, []command{{"config", "dump"}}, &stored); err != nil {
		return err
	}
	changed := []record{p.cluster}
	for _, r := range records {
		if p.cluster.Adoption.awaits(r.Daemon) {
			r.dropStored(parseConf(offered), stored)
			changed = append(changed, r)
		}
	}
	p.cluster.Adoption.Settings = ""
	return save(ctx, p.fleet, changed...)
}

// dropAdopted forgets the settings of daemons that have been removed, so that no later one of the same name gets them.
func (p *pass) dropAdopted(ctx context.Context, records []*adoptedRecord) error {
	for _, r := range records {
		_, assigned := p.daemons[r.Daemon]
		mayReturn := r.Service == TypeMon && p.seen.quorum.has(idOf(r.Daemon))
		if o := liveNamed(p.osds, r.Daemon); o != nil && o.UUID == r.UUID {
			mayReturn = true
		}
		if !assigned && !mayReturn {
			if err := p.fleet.Write(ctx, deletionOf(r)); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeOver returns the settings that adopted daemons have brought with them. It stops the former unit of
// any that has passed the gate and still has one, so it has to be the last step of a Provision that can fail.
func takeOver(ctx context.Context, fleet services.Fleet, targets []services.Target) (kept map[string][]string, err error) {
	records, err := readRecords[adoptedRecord](fleet, adoptedKeys)
	kept = map[string][]string{}
	for _, r := range records {
		if !slices.ContainsFunc(targets, func(t services.Target) bool { return t.Daemon.Name == r.Daemon && t.Host.Name == r.Host }) {
			continue
		}
		kept[r.Daemon] = settingsOf(r.Settings)
		if r.Unit == "" {
			continue
		}
		args := []string{r.Unit}
		if r.UUID != "" {
			args = append(args, idOf(r.Daemon), r.UUID)
		}
		if _, err := onHost(ctx, fleet.Change, r.Host, adoptScript, sshexec.Call("retire", args...), toolTimeout); err != nil {
			return nil, err
		}
	}
	return kept, err
}
