package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/services/ceph"
)

func (a *app) newDevice() *cobra.Command {
	zap := &cobra.Command{
		Use: "zap HOST DEVICE", Short: "Destroy all data on a disk", Args: arguments(2, 2),
		Long: `Destroy all data on a disk that is not in use, by wiping its signatures and labels. DEVICE is its
path, ID or serial. No drive group takes the disk afterwards, until orchctl osd add names it.`,
		Example: "  orchctl device zap h4 /dev/sdc",
	}
	request := func(args []string) (ceph.ZapDevice, error) {
		return ceph.ZapDevice{Host: args[0], Device: args[1]}, nil
	}
	return group("device", "List and wipe the hosts' disks",
		a.newDeviceList(), a.changing(zap, change{done: "zapped", send: sendToCeph(ceph.CommandZapDevice, request)}))
}

func (a *app) newDeviceList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "Probe the disks, and say why each is or is not available", Args: arguments(0, 0)}
	host := cmd.Flags().String("host", "", "only those of this host")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		devices, err := client.QueryDriver[[]ceph.Device](ctx, c, ceph.TypeCluster, ceph.QueryDevices, *host)
		if err != nil {
			return err
		}
		return a.print(devices, func(t *table) {
			t.wideRow([]any{"HOST", "PATH", "SERIAL", "SIZE", "TYPE", "MODEL", "AVAILABLE"}, []any{"VENDOR", "ID"}, "WHY NOT")
			for _, d := range devices {
				kind, available := map[bool]string{true: "hdd", false: "ssd"}[d.Rotational], map[bool]string{true: "yes", false: "no"}[d.Available]
				cells := []any{d.Host, d.Path, cmp.Or(d.Serial, d.ID), size(float64(d.Size)), kind, d.Model, available}
				if d.Path == "" {
					cells = []any{d.Host, "", "", "", "", "", ""}
				}
				t.wideRow(cells, []any{d.Vendor, d.ID}, strings.Join(d.Reasons, "; "))
			}
		})
	})
}

func (a *app) newOSD() *cobra.Command {
	return group("osd", "Add, list and remove Ceph's OSDs", a.newOSDAdd(), a.newOSDList(), a.newOSDRemove())
}

func (a *app) newOSDAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add HOST:DEVICE...", Short: "Make OSDs of these disks", Args: arguments(1, math.MaxInt),
		Long: `Make OSDs of these disks, each named by its path, ID or serial. They get the settings of their
host's drive group, and without one, the raw method. The command returns when they are up.`,
		Example: "  orchctl osd add h4:/dev/sdc h5:/dev/sdc",
	}
	service := cmd.Flags().String("service", "", "the drive group whose settings they get")
	return a.changing(cmd, change{send: sendToCeph(ceph.CommandAddOSDs, func(args []string) (ceph.AddOSDs, error) {
		req := ceph.AddOSDs{Service: *service}
		for _, arg := range args {
			host, device, _ := strings.Cut(arg, ":")
			if host == "" || device == "" {
				return req, fmt.Errorf("%q is not HOST:DEVICE, such as h4:/dev/sdc", arg)
			}
			req.Devices = append(req.Devices, ceph.HostDevice{Host: host, Device: device})
		}
		return req, nil
	})})
}

func (a *app) newOSDRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rm ID...", Short: "Move the data off OSDs, and then remove them", Args: arguments(1, math.MaxInt),
		Long: `Move the data off OSDs, and remove them once Ceph finds that safe. Their disks are left as they
are, unless you add --zap. An OSD that has no ID yet is named by its UUID.`,
		Example: `  orchctl osd rm 7
  orchctl osd rm 7 --cancel
  orchctl osd rm 7 --replace --zap`,
	}
	var req ceph.RemoveOSDs
	cmd.Flags().BoolVar(&req.Replace, "replace", false, "keep the ID for the next new disk in the same host")
	cmd.Flags().BoolVar(&req.Zap, "zap", false, "wipe its volumes afterwards")
	cmd.Flags().BoolVar(&req.Cancel, "cancel", false, "end a removal that is under way, and give the OSD its weight back")
	return a.changing(cmd, change{goal: driverIsDone, send: sendToCeph(ceph.CommandRemoveOSDs, func(args []string) (ceph.RemoveOSDs, error) {
		req.OSDs = args
		return req, nil
	})})
}

func (a *app) newOSDList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the OSDs, with their disks and how far a removal has come", Args: arguments(0, 0)}
	host := cmd.Flags().String("host", "", "only those of this host")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		osds, err := client.QueryDriver[[]ceph.OSDInfo](ctx, c, ceph.TypeCluster, ceph.QueryOSDs, *host)
		if err != nil {
			return err
		}
		return a.print(osds, func(t *table) {
			t.wideRow([]any{"ID", "HOST", "RACK", "SERVICE", "SERIAL", "SIZE", "USED", "PGS", "STATE", "CEPH"}, []any{"CLASS", "WEIGHT", "UUID"}, "DETAIL")
			for _, o := range osds {
				id, serial := "", ""
				if o.ID != nil {
					id = fmt.Sprint(*o.ID)
				}
				if len(o.Volumes) > 0 {
					serial = cmp.Or(o.Volumes[0].Serial, o.Volumes[0].Disk)
				}
				var used, pgs, inCeph string
				if o.Up != nil && o.In != nil {
					used = size(float64(o.Used))
					pgs = fmt.Sprint(o.PGs)
					inCeph = map[bool]string{true: "up", false: "down"}[*o.Up] + "," + map[bool]string{true: "in", false: "out"}[*o.In]
				}
				cells := []any{id, o.Host, o.Rack, o.Service, serial, size(float64(o.Size)), used, pgs, o.State, inCeph}
				t.wideRow(cells, []any{o.Class, fmt.Sprintf("%.4f", o.Weight), o.UUID}, o.Detail)
			}
		})
	})
}
