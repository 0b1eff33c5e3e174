package spec

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"regexp"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
)

// memberSuffix follows the service's name in that of a data folder, which may have been set aside.
var memberSuffix = regexp.MustCompile(`^\.\d+(\.removed-\d+)?(/|$)`)

// DataRoot is the folder in which a service's data folders are.
type DataRoot struct{ Service, Dir string }

// holds reports whether a path is in one of the service's data folders.
func (r DataRoot) holds(file string) bool {
	rest, below := strings.CutPrefix(file, path.Join(r.Dir, r.Service))
	return below && memberSuffix.MatchString(rest)
}

// Check refuses a root where orchd itself, or the purge of another service, would delete the data.
func (r DataRoot) Check(hosts iter.Seq[inventory.Host], services iter.Seq[Service]) error {
	err := r.checkOutside(inventory.SystemDir)
	for h := range hosts {
		err = cmp.Or(err, r.checkOutside(h.Dir))
	}
	for other := range services {
		if dir := other.Traits().DataDir; dir != "" && other.Name() != r.Service {
			err = cmp.Or(err, r.CheckNesting(DataRoot{Service: other.Name(), Dir: dir}))
		}
	}
	return err
}

// CheckNesting refuses a root that is inside a data folder of the other, or the reverse: a purge of one would delete the other.
func (r DataRoot) CheckNesting(other DataRoot) error {
	switch {
	case r.Service == other.Service && r.Dir == other.Dir:
	case other.holds(r.Dir):
		return fmt.Errorf("data_dir %s is inside a data folder of %s, and would be deleted with it; choose a folder outside", r.Dir, other.Service)
	case r.holds(other.Dir):
		return fmt.Errorf("a data folder of %s would hold %s, the data_dir of %s; choose another data_dir", r.Service, other.Dir, other.Service)
	}
	return nil
}

// checkOutside refuses a root inside orchd's own folder on a host, but for the one that is there for data.
func (r DataRoot) checkOutside(hostDir string) error {
	if (r.Dir == hostDir || strings.HasPrefix(r.Dir, hostDir+"/")) && r.Dir != path.Join(hostDir, "data") {
		return fmt.Errorf("data_dir %s is inside %s, which is orchd's own; choose a folder outside, or leave data_dir out", r.Dir, hostDir)
	}
	return nil
}
