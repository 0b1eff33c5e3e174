package ceph

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/words"
)

const (
	startFile = "start.sh"
	// staleUpFor is how long Ceph may go on listing an OSD's former process as up.
	staleUpFor = 2 * time.Minute
)

var (
	//go:embed volumes.sh
	volumesScript string
	//go:embed osd_start.sh
	osdStartScript string
)

// OSD runs the OSDs that Cluster has prepared. Each daemon's ordinal is its ID.
type OSD struct{ follower }

// Render implements services.Driver. An OSD is never removed for want of an assignment.
func (OSD) Render(scope *services.Scope) (spec.Process, error) {
	p := render(scope.Target)
	p.Command = append([]string{"/bin/sh", path.Join(scope.Dir(), startFile)}, foregroundWithLogFile(scope.Target, osdProgram)...)
	p.Stateful = true
	p.Stop.Timeout = spec.Duration(2 * time.Minute)
	return p, nil
}

// Admit implements services.Admitter.
func (OSD) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	return svc, admitCore(ctx, fleet, svc, stored)
}

// AdmitName implements services.Admitter.
func (OSD) AdmitName(context.Context, services.Fleet, string) error { return nil }

// Provision implements services.Provisioner. All that an OSD needs is in its record.
func (OSD) Provision(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	cluster, err := readCluster(fleet)
	if err != nil {
		return nil, err
	}
	osds, err := readOSDs(fleet)
	if err != nil {
		return nil, err
	}
	if err := noteRestarts(ctx, fleet, osds, targets); err != nil {
		return nil, err
	}
	config := clusterConfig(fleet)
	files := prepared{conf: cluster.conf(config), keys: map[string]string{}}
	if files.kept, err = takeOver(ctx, fleet, targets); err != nil {
		return nil, err
	}
	for _, t := range targets {
		o := liveNamed(osds, t.Daemon.Name)
		if o == nil {
			return nil, fmt.Errorf("orchd has no record of %s; orchctl ceph adopt makes one", t.Daemon.Name)
		}
		files.keys[t.Daemon.Name] = o.Key
		p := files.process(t, cephUser, o.settings(config, svc)...)
		p.Files = append(p.Files, spec.File{Path: startFile, Content: o.startScript(), Mode: 0o600})
		if o.Encrypted {
			p.Files = append(p.Files, spec.File{Path: "lockbox.keyring", Content: keyringText(o.lockbox(), o.LockboxKey), Mode: 0o600})
		}
		processes = append(processes, p)
	}
	return processes, nil
}

func (o *osdRecord) lockbox() string { return "client.osd-lockbox." + o.UUID }

// settings has the OSD enter CRUSH in its host's bucket. If that is new, it is made under its rack in the same step.
func (o *osdRecord) settings(config ClusterConfig, svc spec.Service) []string {
	var settings []string
	if config.ClusterNetwork != "" {
		settings = append(settings, setting("cluster_network", config.ClusterNetwork))
	}
	if o.Place != nil {
		settings = append(settings, setting("crush_location", o.Place.location()))
	}
	return append(settings, settingsOf(optionsOf(svc))...)
}

func (o *osdRecord) selection() string { return sshexec.Call("select_osd", fmt.Sprint(o.ID), o.UUID) }

func (o *osdRecord) startScript() string {
	text := volumesScript + "\n" + osdStartScript + "\n" + o.selection()
	for _, v := range o.Volumes {
		text += sshexec.Call("attach", v.Role, v.LUKS)
	}
	return text + "start \"$@\"\n"
}

func restartOf(d spec.Daemon) string { return fmt.Sprint(d.ID, "/", d.Revision, "/", d.Epoch) }

// noteRestarts records, for each OSD that is about to restart, which process Ceph has as up now.
// Without an answer they restart all the same: the gate has agreed, or has been overridden.
func noteRestarts(ctx context.Context, fleet services.Fleet, osds []*osdRecord, targets []services.Target) error {
	var noted []record
	var current osdMap
	for _, t := range targets {
		o := liveNamed(osds, t.Daemon.Name)
		if o == nil || !t.Daemon.Restarting() || o.Restart != nil && o.Restart.Of == restartOf(t.Daemon) {
			continue
		}
		if len(noted) == 0 {
			_ = askCeph(ctx, fleet, []command{{"osd", "dump"}}, &current)
		}
		info, _ := current.byUUID(o.UUID)
		o.Restart = &restart{Of: restartOf(t.Daemon), UpFrom: info.UpFrom, At: time.Now().UTC()}
		noted = append(noted, o)
	}
	if len(noted) == 0 {
		return nil
	}
	if err := save(ctx, fleet, noted...); err != nil {
		return unavailable{err}
	}
	return nil
}

// Release implements services.Provisioner. The end of a daemon destroys nothing: only a removal that an operator has asked for does.
func (OSD) Release(context.Context, services.Fleet, spec.Service, []services.Gone) error { return nil }

// Health implements services.HealthReporter.
func (OSD) Health(ctx context.Context, fleet services.Fleet) (map[string]spec.Health, error) {
	var current osdMap
	var status clusterStatus
	if err := askCeph(ctx, fleet, []command{{"osd", "dump"}, {"status"}}, &current, &status); err != nil {
		return nil, err
	}
	osds, err := readOSDs(fleet)
	if err != nil {
		return nil, err
	}
	health := map[string]spec.Health{}
	for _, info := range current.OSDs {
		health[info.name()] = info.health()
	}
	for _, d := range fleet.Daemons(TypeOSD) {
		if h, o := health[d.Name], liveNamed(osds, d.Name); d.Restarting() && h.Ready && o != nil {
			if why := whyNotBack(d.Daemon, o, current, status.PGMap, time.Now()); why != "" {
				h.Ready, h.Detail = false, why
				health[d.Name] = h
			}
		}
	}
	return health, nil
}

func (o osdInfo) health() spec.Health {
	detail := map[int]string{0: "down", 1: "up"}[o.Up] + " and " + map[int]string{0: "out", 1: "in"}[o.In]
	return spec.Health{Alive: o.Up == 1, Ready: o.Up == 1, Detail: detail}
}

// whyNotBack keeps an OSD that is up after a restart from counting as ready, until what it has missed is made good.
func whyNotBack(d spec.Daemon, o *osdRecord, current osdMap, pgs pgMap, now time.Time) string {
	info, _ := current.byUUID(o.UUID)
	switch r := o.Restart; {
	case r != nil && r.Of == restartOf(d) && info.UpFrom == r.UpFrom && now.Sub(r.At) < staleUpFor:
		return "booting"
	case current.statsMayLag(now):
		return "up; waiting for word of its placement groups"
	case pgs.catchingUp() > 0:
		return "up; " + words.Count(pgs.catchingUp(), "placement group") + " yet to recover"
	}
	return ""
}

// OkToStop implements services.StopChecker. Ceph's own answer looks at min_size alone, so the rules of whyNotNextDomain come first.
func (OSD) OkToStop(ctx context.Context, fleet services.Fleet, members []services.Member) error {
	var current osdMap
	var tree crushTree
	var status clusterStatus
	if err := askCeph(ctx, fleet, []command{{"osd", "dump"}, {"osd", "tree"}, {"status"}}, &current, &tree, &status); err != nil {
		return err
	}
	if err := checkOneDisruption(fleet, current, members); err != nil {
		return err
	}
	question := command{"osd", "ok-to-stop"}
	var returning []string
	for _, m := range members {
		info, known := current.byName(m.Name)
		if !known {
			return fmt.Errorf("%s is not in Ceph's map of OSDs", m.Name)
		}
		question = append(question, idOf(m.Name))
		if !m.ForGood && (info.In == 1 || info.Up == 1) {
			returning = append(returning, m.Name)
		}
	}
	if why := whyNotNextDomain(returning, current, &tree, status); why != "" {
		return errors.New(why)
	}
	var answer struct {
		OK bool `json:"ok_to_stop"`
	}
	err := askCeph(ctx, fleet, []command{question}, &answer)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return fmt.Errorf("ceph osd ok-to-stop refuses: %w", refused)
	}
	if err == nil && !answer.OK {
		return errors.New("ceph osd ok-to-stop refuses")
	}
	return err
}

// whyNotNextDomain lets OSDs stop only beside others of their own failure domain, and a new domain begin only once the cluster is whole.
func whyNotNextDomain(stopping []string, current osdMap, tree *crushTree, status clusterStatus) string {
	if len(stopping) == 0 {
		return ""
	}
	if !status.MgrMap.Available {
		return "no manager is active, so the state of the placement groups is not known"
	}
	domain := tree.domainOf(stopping[0])
	if i := slices.IndexFunc(stopping, func(osd string) bool { return tree.domainOf(osd) != domain }); i >= 0 {
		return fmt.Sprintf("CRUSH has %s in %s, and %s in %s", stopping[0], domain, stopping[i], tree.domainOf(stopping[i]))
	}
	begun := false
	for _, info := range current.OSDs {
		if !info.isMissed() {
			continue
		}
		if other := tree.domainOf(info.name()); other != domain {
			return fmt.Sprintf("%s in %s is down, and this would begin on %s", info.name(), other, domain)
		}
		begun = true
	}
	if lacking := status.PGMap.lacking(); lacking > 0 && !begun {
		return words.Count(lacking, "placement group") + " may lack a copy; wait until Ceph has recovered"
	}
	return ""
}
