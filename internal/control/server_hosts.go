package control

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// leastForSpare is how many voters it takes for one to be away.
const leastForSpare = 3

// serversOn maps each of the hosts that has a server on it to that server. It goes by names and addresses, so it
// misses one that has another name than its host, and is reached by an address that the host does not have.
func (c *Control) serversOn(ctx context.Context, hosts []inventory.Host) map[string]string {
	found := map[string]string{}
	for _, m := range c.cfg.Store.Members() {
		dialled, _, _ := net.SplitHostPort(m.Address)
		addrs := c.cfg.Peers.Resolve(ctx, dialled)
		for _, h := range hosts {
			sameName := strings.EqualFold(m.Name, h.ShortName()) || strings.EqualFold(dialled, h.Addr) || strings.EqualFold(dialled, h.Name)
			// Every host has the loopback addresses.
			hasAddr := func(addr netip.Addr) bool {
				return addr.String() == h.Addr || !addr.IsLoopback() && slices.Contains(h.Addresses, addr)
			}
			if sameName || slices.ContainsFunc(addrs, hasAddr) {
				found[h.Name] = m.Name
			}
		}
	}
	return found
}

// ServersOf is serversOn for the hosts that the tasks reboot.
func (c *Control) ServersOf(ctx context.Context, tasks []spec.Task) map[string]string {
	state := c.cfg.Store.State()
	var hosts []inventory.Host
	for _, task := range tasks {
		if h, enrolled := state.Host(task.Host); enrolled && task.Action == spec.RebootHost {
			hosts = append(hosts, h)
		}
	}
	return c.serversOn(ctx, hosts)
}

func (c *Control) warnOfServersOn(ctx context.Context, hosts []inventory.Host) (warnings []string) {
	servers, count := c.serversOn(ctx, hosts), len(c.cfg.Store.Members())
	for _, h := range hosts {
		if server := servers[h.Name]; server != "" {
			warnings = append(warnings, fmt.Sprintf("orchd server %s is on %s; %d of the %d servers have to stay up", server, h.Name, count/2+1, count))
		}
	}
	return warnings
}

func votersAmong(servers []Server) []Server {
	return filter(servers, func(s Server) bool { return s.Voter })
}

// WhyServerStays says why the named server's host may not reboot now, or returns "". The others have to be a healthy majority.
// Where they are too few for that, they have all to be healthy.
func WhyServerStays(servers []Server, name string) string {
	voters := votersAmong(servers)
	others := filter(voters, func(s Server) bool { return s.Name != name })
	unwell := filter(others, func(s Server) bool { return !s.Healthy })
	if len(others) == len(voters) || len(unwell) == 0 || 2*(len(others)-len(unwell)) > len(voters) {
		return ""
	}
	return fmt.Sprintf("orchd server %s is on it, and is needed for the quorum while %s is not healthy", name, unwell[0].Name)
}

// HandOverBeforeReboot has another server lead if the named one is this, and there is another. Having done so it returns NotLeader.
func (c *Control) HandOverBeforeReboot(ctx context.Context, op spec.Operation, server string) error {
	if server != c.cfg.Name || len(filter(c.cfg.Store.Members(), func(m store.Member) bool { return m.Voter })) < 2 {
		return nil
	}
	return c.TransferLeader(ctx, callerFor(op, "transfer-leader"), "")
}
