package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Want is how many daemons a service is to have, the hosts on which they may be, and what they are to run.
type Want struct {
	Count   int
	Hosts   []string
	Release string
}

// CheckWanted says how the running daemons differ from those wanted, by service.
func CheckWanted(running []Process, wanted map[string]Want) error {
	var errs []error
	counts := map[string]int{}
	for i, p := range running {
		counts[p.Service]++
		if !slices.Contains(wanted[p.Service].Hosts, p.Host) {
			errs = append(errs, fmt.Errorf("%v is not wanted there", p))
		}
		if want := wanted[p.Service].Release; p.Release != want {
			errs = append(errs, fmt.Errorf("%v runs release %q, and not %q", p, p.Release, want))
		}
		if twin := slices.IndexFunc(running[:i], p.sameOrdinal); twin >= 0 {
			errs = append(errs, fmt.Errorf("%v runs beside %v", p, running[twin]))
		}
	}
	for _, service := range slices.Sorted(maps.Keys(wanted)) {
		if want := wanted[service].Count; counts[service] != want {
			errs = append(errs, fmt.Errorf("%s runs %d daemons and wants %d", service, counts[service], want))
		}
	}
	return errors.Join(errs...)
}

// CheckMaintenance names the daemons that run on the hosts in maintenance. The last daemon of a service may:
// the gate is asked again about one whose host did not answer at first, and does not let that one stop.
func CheckMaintenance(running []Process, hosts []string) error {
	var errs []error
	for _, p := range running {
		hasPeer := slices.ContainsFunc(running, func(other Process) bool { return other.Service == p.Service && other != p })
		if slices.Contains(hosts, p.Host) && hasPeer {
			errs = append(errs, fmt.Errorf("%v runs on a host in maintenance", p))
		}
	}
	return errors.Join(errs...)
}

// CheckAccount says how the running daemons differ from a witness's account of them.
func CheckAccount(running []Process, witness string, account []Process) error {
	var errs []error
	for _, p := range running {
		if !slices.Contains(account, p) {
			errs = append(errs, fmt.Errorf("%v runs, and is missing from %s", p, witness))
		}
	}
	for _, p := range account {
		if !slices.Contains(running, p) {
			errs = append(errs, fmt.Errorf("%v is in %s, and does not run", p, witness))
		}
	}
	return errors.Join(errs...)
}
