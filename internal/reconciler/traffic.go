package reconciler

import (
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/store"
)

// trafficOf looks at the daemons that list the service's ready members. They are rendered from the current state first,
// so one that does not lag has dropped every daemon which that state has out of rotation.
func (r *Reconciler) trafficOf(backend *service, now time.Time) (traffic lifecycle.Traffic) {
	for name := range r.readers.Keys(readsReady + backend.name) {
		proxies := r.trackService(name, now)
		if proxies == nil {
			continue
		}
		for _, proxy := range proxies.daemons {
			if !proxy.rendering.HasBackend(backend.name) {
				continue
			}
			traffic.Proxied = true
			on := r.hostOf(proxy, now)
			// Peers that stop together get no more files, and would wait for each other.
			stopsToo := proxies == backend && !proxy.InRotation(on.Maintenance)
			if stopsToo || !proxy.MayLag(on) {
				continue
			}
			traffic.Lagging = proxy.Name
			if proxy.KeepsUp(on) && proxy.predecessor == nil {
				traffic.CatchingUp = proxy.Name
				r.serviceQueue.addAt(backend.name, now.Add(lifecycle.ProxyPoll))
				return traffic
			}
		}
	}
	return traffic
}

func (r *Reconciler) reportLaggingProxy(d *daemon) {
	if proxy := d.decision.StillListedBy; proxy != "" {
		r.emit(store.DaemonEvent(d.assignment(), "DrainCutShort", "it stops, though "+proxy+" could not be given a list without it"))
	}
}
