package cli

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// selectionFlags defines --selector and --all, and returns a reader of the hosts that those or the names choose.
func selectionFlags(cmd *cobra.Command) func(names []string) (apiv1.HostSelection, error) {
	selector := cmd.Flags().StringP("selector", "l", "", "the hosts with these labels, such as rack=r1 or 'disk in (ssd,nvme)'")
	all := cmd.Flags().Bool("all", false, "every host")
	return func(names []string) (apiv1.HostSelection, error) {
		selection := apiv1.HostSelection{Hosts: names, Selector: *selector, All: *all}
		ways := 0
		for _, given := range []bool{len(names) > 0, cmd.Flags().Changed("selector"), *all} {
			if given {
				ways++
			}
		}
		switch {
		case ways != 1:
			return selection, errors.New("name the hosts, or give one of --selector and --all")
		case cmd.Flags().Changed("selector") && *selector == "":
			return selection, errors.New("--selector is empty")
		}
		return selection, arguments(0, math.MaxInt)(cmd, names)
	}
}
