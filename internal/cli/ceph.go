package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/services/ceph"
)

// typeAnnotation marks a group of commands that is for one type of service.
const typeAnnotation = "service_type"

// cephType is what differs between the commands of the built-in types.
type cephType struct {
	kind, short string
	// id is what the argument is called. In brackets, it is optional, and if it is empty, there is none.
	id            string
	long, example string
	flags         func(*cobra.Command) func() apiv1.CephEdit
	// column is the heading of what cell says of a daemon.
	column string
	cell   func(apiv1.Daemon) string
}

func (a *app) newMon() *cobra.Command {
	return a.newCephType(cephType{
		kind: ceph.TypeMon, short: "Run Ceph's monitors",
		long:    "They join and leave one at a time, and a new one joins before the one that it replaces leaves.",
		example: "  orchctl mon update --count 5\n  orchctl mon update --placement h2,h4,h6",
		flags:   noCephFlags, column: "ROLE", cell: roleOf,
	})
}

func (a *app) newMgr() *cobra.Command {
	return a.newCephType(cephType{
		kind: ceph.TypeMgr, short: "Run Ceph's managers",
		long:    "The active one stops only while another stands by.",
		example: "  orchctl mgr update --count 2",
		flags:   noCephFlags, column: "ROLE", cell: roleOf,
	})
}

func noCephFlags(*cobra.Command) func() apiv1.CephEdit {
	return func() apiv1.CephEdit { return apiv1.CephEdit{} }
}

func roleOf(d apiv1.Daemon) string { return d.Role }

func (a *app) newMDS() *cobra.Command {
	return a.newCephType(cephType{
		kind: ceph.TypeMDS, short: "Run Ceph's metadata servers", id: "[FS]",
		long: "FS may be left out if Ceph has only one file system. The command returns when Ceph\nlists every daemon.",
		example: `  orchctl mds update myfs --count 3
  orchctl mds update --placement "2 label:fast" --dry-run
  orchctl mds update spares --count 2 --shared`,
		flags: func(cmd *cobra.Command) func() apiv1.CephEdit {
			shared := cmd.Flags().Bool("shared", false, "make a pool of standbys that is bound to no file system")
			return func() apiv1.CephEdit { return apiv1.CephEdit{Shared: given(cmd, "shared", shared)} }
		},
		column: "ROLE", cell: roleOf,
	})
}

func (a *app) newRGW() *cobra.Command {
	return a.newCephType(cephType{
		kind: ceph.TypeRGW, short: "Run Ceph's object gateways", id: "ZONE",
		long:    "If Ceph has no zone yet, this one is made. The command returns when every gateway answers.",
		example: "  orchctl rgw update east --count 3 --port 8443 --tls-secret east-pem",
		flags: func(cmd *cobra.Command) func() apiv1.CephEdit {
			realm := textFlag(cmd, "realm", "the zone's realm (default: the one that it is in)")
			zonegroup := textFlag(cmd, "zonegroup", "the zone's zonegroup (default: the one that it is in)")
			zone := textFlag(cmd, "zone", "the zone, if the service is to have another name")
			secret := textFlag(cmd, "tls-secret", `serve TLS, with the key and certificates in this secret; "" for none`)
			port := cmd.Flags().Int("port", 0, "the first port on each host (default 80, or with TLS 443)")
			return func() apiv1.CephEdit {
				return apiv1.CephEdit{Realm: realm(), Zonegroup: zonegroup(), Zone: zone(), TLSSecret: secret(), Port: given(cmd, "port", port)}
			}
		},
		column: "PORT", cell: portOf("http"),
	})
}

func (a *app) newNFS() *cobra.Command {
	return a.newCephType(cephType{
		kind: ceph.TypeNFS, short: "Run NFS-Ganesha in front of CephFS", id: "NAME",
		long: "The file system is exported as /FS, for reading and writing, to the clients that you name.\nTheir root is squashed unless you give --squash none.",
		example: `  orchctl nfs update home --fs myfs --clients 192.0.2.0/24 --count 2
  orchctl nfs update scratch --fs myfs --clients '*' --squash none`,
		flags: func(cmd *cobra.Command) func() apiv1.CephEdit {
			pool := textFlag(cmd, "pool", "pool for the shared configuration and recovery state (default "+ceph.DefaultNFSPool+")")
			namespace := textFlag(cmd, "namespace", "namespace in that pool (default: NAME)")
			fs := textFlag(cmd, "fs", "the file system to export")
			clients := cmd.Flags().StringSlice("clients", nil, "the subnets that may mount it, as CIDR,...; '*' for anyone who reaches the port")
			squash := textFlag(cmd, "squash", "root, to map a client's root to the anonymous user, or none (default root)")
			port := cmd.Flags().Int("port", 0, "the first port on each host (default 2049)")
			return func() apiv1.CephEdit {
				return apiv1.CephEdit{
					Pool: pool(), Namespace: namespace(), Port: given(cmd, "port", port),
					FS: fs(), Clients: given(cmd, "clients", clients), Squash: squash(),
				}
			}
		},
		column: "PORT", cell: portOf("nfs"),
	})
}

// textFlag defines a flag, and returns a reader that gives nil if it was not set.
func textFlag(cmd *cobra.Command, name, usage string) func() *string {
	value := cmd.Flags().String(name, "", usage)
	return func() *string { return given(cmd, name, value) }
}

func portOf(name string) func(apiv1.Daemon) string {
	return func(d apiv1.Daemon) string { return fmt.Sprint(d.Ports[name]) }
}

// service names the one in args. Without one, it is left to the server to find.
func (t cephType) service(args []string) string {
	return strings.Join(append([]string{t.kind}, args...), ".")
}

func (a *app) newCephType(t cephType) *cobra.Command {
	const update = "Set how many daemons there are, and where"
	args := arguments(1, 1)
	if strings.HasPrefix(t.id, "[") {
		args = arguments(0, 1)
	}
	if t.id == "" {
		args = arguments(0, 0)
	}
	var addFlags []func(*cobra.Command) func() apiv1.CephEdit
	if t.kind == ceph.TypeNFS {
		addFlags = append(addFlags, t.flags) // a first daemon needs its export
	}
	cmd := group(t.kind, t.short,
		a.updating(&cobra.Command{Use: strings.TrimSpace("update " + t.id), Short: update, Long: update + ".\n\n" + t.long, Example: t.example, Args: args}, t.service, t.flags),
		a.adding(&cobra.Command{Use: strings.TrimSpace("add "+t.id) + " --host HOST", Short: "Add one daemon on a host, and raise the count", Args: args}, t.service, addFlags...),
		a.removing(&cobra.Command{Use: "rm DAEMON", Short: "Remove one daemon, and lower the count", Args: arguments(1, 1)},
			func(name string) string { return t.kind + "." + strings.TrimPrefix(name, t.kind+".") }),
		a.newCephList(t))
	cmd.Annotations[typeAnnotation] = t.kind
	return cmd
}

func (a *app) newCephList(t cephType) *cobra.Command {
	id := strings.Trim(t.id, "[]")
	cmd := &cobra.Command{Use: "ls [" + id + "]", Short: "List the daemons", Args: arguments(0, 1)}
	// A type with one service needs no column for it.
	withID := func(first any, service string, rest ...any) []any {
		if id == "" {
			return append([]any{first}, rest...)
		}
		return append([]any{first, service}, rest...)
	}
	if id == "" {
		cmd.Use, cmd.Args = "ls", arguments(0, 0)
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		filter := client.DaemonFilter{Type: t.kind}
		if len(args) > 0 {
			filter.Service = t.service(args)
		}
		daemons, err := c.Daemons(ctx, filter)
		if err != nil {
			return err
		}
		return a.print(daemons, func(out *table) {
			out.row(withID("DAEMON", id, "HOST", "RACK", "STATE", t.column, "DETAIL")...)
			for _, d := range daemons {
				out.row(withID(d.Name, strings.TrimPrefix(d.Service, t.kind+"."), d.Host, d.Rack, d.State, t.cell(d), d.Reason)...)
			}
		})
	})
}
