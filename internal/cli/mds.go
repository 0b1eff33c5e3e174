package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/client"
)

const mdsType = "mds"

func (a *app) newMDS() *cobra.Command {
	return group(mdsType, "Run Ceph's metadata servers", a.newMDSUpdate(), a.newMDSAdd(), a.newMDSRemove(), a.newMDSList())
}

// mdsService names the service of the file system in args, or leaves the server to find the only one.
func mdsService(args []string) string { return strings.Join(append([]string{mdsType}, args...), ".") }

func (a *app) newMDSUpdate() *cobra.Command {
	return a.updating(&cobra.Command{
		Use:   "update [FS]",
		Short: "Set how many MDS daemons a file system has, and where",
		Long: `Set how many MDS daemons a file system has, and where. FS may be left out if Ceph
has only one. The command returns when Ceph lists every daemon.`,
		Example: `  orchctl mds update myfs --count 3
  orchctl mds update --placement "2 label:fast" --dry-run`,
		Args: arguments(0, 1),
	}, mdsService)
}

func (a *app) newMDSAdd() *cobra.Command {
	return a.adding(&cobra.Command{
		Use: "add [FS] --host HOST", Short: "Add one MDS on a host, and raise the count",
		Example: "  orchctl mds add myfs --host h2", Args: arguments(0, 1),
	}, mdsService)
}

func (a *app) newMDSRemove() *cobra.Command {
	return a.removing(&cobra.Command{
		Use: "rm DAEMON", Short: "Remove one MDS, and lower the count",
		Long:    "Remove one MDS, and lower the count. DAEMON is its name in orchctl ps, or Ceph's name for it.",
		Example: "  orchctl mds rm mds.myfs.h2.3", Args: arguments(1, 1),
	}, func(name string) string { return mdsType + "." + strings.TrimPrefix(name, mdsType+".") })
}

func (a *app) newMDSList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls [FS]", Short: "List the MDS daemons with their roles in Ceph", Args: arguments(0, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		filter := client.DaemonFilter{Type: mdsType}
		if len(args) > 0 {
			filter.Service = mdsService(args)
		}
		daemons, err := c.Daemons(ctx, filter)
		if err != nil {
			return err
		}
		return a.print(daemons, func(t *table) {
			t.row("NAME", "FS", "HOST", "RACK", "STATE", "ROLE", "DETAIL")
			for _, d := range daemons {
				t.row(d.Name, strings.TrimPrefix(d.Service, mdsType+"."), d.Host, d.Rack, d.State, d.Role, d.Reason)
			}
		})
	})
}
