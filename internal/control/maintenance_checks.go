package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/parallel"
)

// runMaintenanceChecks runs each host's own maintenance-check program. The warnings say what has not been checked.
func (c *Control) runMaintenanceChecks(ctx context.Context, hosts []string) (warnings []string, veto error) {
	programs := make([]string, len(hosts))
	errs := make([]error, len(hosts))
	parallel.For(len(hosts), func(i int) { programs[i], errs[i] = c.fleet.RunMaintenanceCheck(ctx, hosts[i], hosts) })
	var unchecked []string
	for i, host := range hosts {
		program, err := programs[i], errs[i]
		if program == "" {
			unchecked = append(unchecked, host)
		}
		switch {
		case err != nil && program != "":
			veto = errors.Join(veto, fmt.Errorf("%s on %s refuses: %w", program, host, err))
		case err != nil:
			warnings = append(warnings, fmt.Sprintf("%s cannot be reached, so its daemons stop only once it can: %v", host, err))
		}
	}
	limits := "not checked: what orchd does not run, such as another tool's OSDs"
	if len(unchecked) > 0 {
		limits += "; no maintenance-check program ran on " + strings.Join(unchecked, ", ")
	} else {
		limits += ", beyond what the maintenance-check program looks at"
	}
	return append(warnings, limits), veto
}
