package control

import "github.com/orchd/orchd/internal/spec"

// checkStorage passes on what drivers say of their storage clusters.
func (dg *diagnoser) checkStorage() {
	for _, storage := range dg.view.Storage {
		for i, p := range storage.Problems {
			problem := Problem{Subject: storage.Service, Message: p.Message, Next: p.Next}
			if i == 0 && storage.Grade == spec.GradeUnknown {
				problem.Affected = dg.explainSilence(storage.Service)
			}
			dg.add(problem)
		}
		dg.Warnings = append(dg.Warnings, storage.Warnings...)
	}
}

// explainSilence is for a cluster that does not answer. That is all the trouble of its own service, and of the daemons whose health only it knows.
func (dg *diagnoser) explainSilence(service string) []Affected {
	dg.told[service] = true
	cluster, exists := dg.view.State.Service(service)
	if !exists {
		return nil
	}
	isUnchecked := func(d spec.Daemon) bool { return !dg.explained[d.ID] && dg.view.Daemon(d).State == spec.DaemonUnknown }
	var unchecked []spec.Daemon
	for svc := range dg.view.State.Services.All() {
		if svc.Traits().Cluster == cluster.DriverName() {
			unchecked = append(unchecked, filter(dg.view.Service(svc.Name()).Members, isUnchecked)...)
		}
	}
	return dg.explain(unchecked)
}
