package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory"
)

// rack is one rack, and how many daemons of each service it has.
type rack struct {
	Name       string         `json:"name"`
	Datacenter string         `json:"datacenter"`
	Hosts      []string       `json:"hosts"`
	Daemons    map[string]int `json:"daemons"`
	// members are for the drawing.
	members []*rackHost
}

type rackHost struct {
	apiv1.Host
	daemons []apiv1.Daemon
}

func (r *rack) title() string {
	return inventory.RackID{Datacenter: r.Datacenter, Name: r.Name}.String()
}

func (a *app) newRack() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ls", Short: "Draw the racks, with their hosts and daemons", Args: arguments(0, 0),
		Example: "  orchctl rack ls --service mds.myfs",
	}
	service := cmd.Flags().String("service", "", "only this service's daemons")
	list := a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		hosts, err := c.Hosts(ctx)
		if err != nil {
			return err
		}
		daemons, err := c.Daemons(ctx, client.DaemonFilter{Service: *service})
		if err != nil {
			return err
		}
		racks := racksOf(hosts, daemons)
		return a.print(racks, func(t *table) { drawRacks(t, racks) })
	})
	return group("rack", "Act on every host of a rack", append(a.statusCommands(rackScope), list, a.newRackReboot())...)
}

func racksOf(hosts []apiv1.Host, daemons []apiv1.Daemon) []*rack {
	byName, byHost := map[string]*rack{}, map[string][]apiv1.Daemon{}
	for _, d := range daemons {
		byHost[d.Host] = append(byHost[d.Host], d)
	}
	for _, h := range hosts {
		if byName[rackOf(h)] == nil {
			byName[rackOf(h)] = &rack{Name: cmp.Or(h.Rack, inventory.DefaultRack), Datacenter: h.Datacenter, Daemons: map[string]int{}}
		}
		r := byName[rackOf(h)]
		r.Hosts, r.members = append(r.Hosts, h.Name), append(r.members, &rackHost{h, byHost[h.Name]})
		for _, d := range byHost[h.Name] {
			r.Daemons[d.Service]++
		}
	}
	racks := []*rack{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		racks = append(racks, byName[name])
	}
	return racks
}
