package ceph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// Mon drives Ceph's monitors. mon_members.go has their joining and leaving.
type Mon struct{ follower }

// Render implements services.Driver.
func (Mon) Render(scope *services.Scope) (spec.Process, error) {
	p := render(scope.Target)
	p.Command = foregroundWithLogFile(scope.Target, monProgram)
	p.DataDir, p.Stateful = scope.DataDir(), true
	return p, nil
}

// Admit implements services.Admitter.
func (Mon) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	return svc, admitCore(ctx, fleet, svc, stored)
}

// AdmitName implements services.Admitter.
func (Mon) AdmitName(context.Context, services.Fleet, string) error { return errNamedAfterHost }

var errNamedAfterHost = &services.SpecError{Err: errors.New("it is named after its host; leave out --name")}

// Provision implements services.Provisioner. It asks Ceph nothing, since there may be no quorum without these monitors.
func (Mon) Provision(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	cluster, err := readCluster(fleet)
	if err != nil {
		return nil, err
	}
	files := prepared{conf: cluster.conf(clusterConfig(fleet)), keys: map[string]string{}}
	for _, t := range targets {
		if t.Daemon.AcceptsLoss {
			if err := makeStore(ctx, fleet, cluster, t.Daemon); err != nil {
				return nil, err
			}
		}
	}
	if files.kept, err = takeOver(ctx, fleet, targets); err != nil {
		return nil, err
	}
	for _, t := range targets {
		var settings []string
		// One that is in the map has its address from there.
		if !slices.ContainsFunc(cluster.Monitors, func(m monitor) bool { return m.Name == idOf(t.Daemon.Name) }) && !t.Daemon.Deployed() {
			addr, err := monAddr(fleet, svc, t.Host)
			if err != nil {
				return nil, err
			}
			settings = append(settings, "public_addrv = "+monAddrs(addr))
		}
		// This default lets the monitors' own options overrule it. An adopted cluster may have clients that are too old for it.
		if !cluster.Adopted {
			t.Process.Command = append(slices.Clone(t.Process.Command), "--default-auth_allow_insecure_global_id_reclaim=false")
		}
		files.keys[t.Daemon.Name] = cluster.MonKey
		processes = append(processes, files.process(t, cephUser, settings...))
	}
	return processes, nil
}

// monAddr is the address on which a new monitor on the host listens.
func monAddr(fleet services.Fleet, svc spec.Service, host inventory.Host) (netip.Addr, error) {
	networks := commonOf(svc.Config).Networks
	if len(networks) == 0 {
		networks = splitNetworks(clusterConfig(fleet).PublicNetwork)
	}
	if len(networks) > 0 {
		if addr, found := host.AddrIn(networks); found {
			return addr, nil
		}
		return netip.Addr{}, fmt.Errorf("%s has no address in %v for a monitor; if it has just got one, run orchctl host add %[1]s", host.Name, networks)
	}
	if addr, err := netip.ParseAddr(host.Addr); err == nil && addr.IsGlobalUnicast() {
		return addr, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(host.Addresses), func(addr netip.Addr) bool { return !addr.IsGlobalUnicast() })
	if slices.ContainsFunc(candidates, netip.Addr.Is4) {
		candidates = slices.DeleteFunc(candidates, netip.Addr.Is6)
	}
	if len(candidates) != 1 {
		return netip.Addr{}, fmt.Errorf("%s has the addresses %v, so give spec.public_network in the ceph service to say which is for a monitor", host.Name, candidates)
	}
	return candidates[0], nil
}

// monAddrs is as in mon_host.
func monAddrs(addr netip.Addr) string {
	return fmt.Sprintf("[v2:%v,v1:%v]", netip.AddrPortFrom(addr, monPortV2), netip.AddrPortFrom(addr, monPortV1))
}

// Release implements services.Provisioner. A monitor has no key of its own.
func (Mon) Release(context.Context, services.Fleet, spec.Service, []services.Gone) error { return nil }

func readQuorum(ctx context.Context, fleet services.Fleet) (q quorumStatus, err error) {
	err = askCeph(ctx, fleet, []command{{"quorum_status"}}, &q)
	return q, err
}

// Health implements services.HealthReporter.
func (Mon) Health(ctx context.Context, fleet services.Fleet) (map[string]spec.Health, error) {
	daemons := fleet.Daemons(TypeMon)
	health := map[string]spec.Health{}
	if len(daemons) > 0 && !slices.ContainsFunc(daemons, services.Daemon.Joined) {
		return health, nil
	}
	q, err := readQuorum(ctx, fleet)
	if err != nil {
		// None is ready, and any may be needed for the quorum's return.
		for _, d := range daemons {
			health[d.Name] = spec.Health{Alive: true, Detail: err.Error()}
		}
		return health, nil
	}
	for _, m := range q.MonMap.Mons {
		health[TypeMon+"."+m.Name] = q.healthOf(m.Name)
	}
	for _, d := range daemons {
		// The quorum lists a monitor for some seconds after its end, so only the new process can say that it is back.
		if h := health[d.Name]; d.Restarting() && h.Ready && !saysInQuorum(ctx, fleet, d.Name) {
			h.Ready, h.Detail = false, "rejoining the quorum"
			health[d.Name] = h
		}
	}
	return health, nil
}

func (q quorumStatus) healthOf(name string) spec.Health {
	switch {
	case name == q.Leader:
		return spec.Health{Alive: true, Ready: true, Active: true, Role: "leader", Detail: "in quorum"}
	case slices.Contains(q.Quorum, name):
		return spec.Health{Alive: true, Ready: true, Role: "peon", Detail: "in quorum"}
	}
	return spec.Health{Detail: "out of quorum"}
}

func saysInQuorum(ctx context.Context, fleet services.Fleet, daemon string) bool {
	out, err := runTool(ctx, fleet, fleet.Read, sshexec.Call("tool", "5", "ceph", "tell", daemon, "mon_status"))
	var status struct {
		State string `json:"state"`
	}
	return err == nil && json.Unmarshal([]byte(out), &status) == nil && (status.State == "leader" || status.State == "peon")
}

// OkToStop implements services.StopChecker. Ceph agrees to the stop of a name that it does not know, so each is looked up first.
func (Mon) OkToStop(ctx context.Context, fleet services.Fleet, members []services.Member) error {
	var q quorumStatus
	var osds osdMap
	if err := askCeph(ctx, fleet, []command{{"quorum_status"}, {"osd", "dump"}}, &q, &osds); err != nil {
		return err
	}
	var stopping []string
	var questions []command
	for _, m := range members {
		switch id := idOf(m.Name); {
		case !q.has(id) && m.ForGood:
		case !q.has(id):
			return fmt.Errorf("%s is not in Ceph's map of monitors", m.Name)
		case m.ForGood:
			questions = append(questions, command{"mon", "ok-to-rm", id})
		default:
			stopping = append(stopping, id)
		}
	}
	// Ceph would answer for each as if the other were not to happen.
	if len(stopping) > 0 && len(questions) > 0 {
		return fmt.Errorf("one monitor would leave while mon.%s is stopped; they change one at a time", stopping[0])
	}
	if len(stopping) > 0 {
		questions = append(questions, append(command{"mon", "ok-to-stop"}, stopping...))
	}
	if err := checkOneDisruption(fleet, osds, members); err != nil || len(questions) == 0 {
		return err
	}
	_, err := runCeph(ctx, fleet, fleet.Read, questions...)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return fmt.Errorf("the quorum would not hold: %w", refused)
	}
	return err
}
