package spec

import (
	"fmt"
	"path"
	"regexp"
	"strings"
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

// CheckOutside refuses a root inside orchd's own folder on a host, but for the one that is there for data.
func (r DataRoot) CheckOutside(hostDir string) error {
	if (r.Dir == hostDir || strings.HasPrefix(r.Dir, hostDir+"/")) && r.Dir != path.Join(hostDir, "data") {
		return fmt.Errorf("data_dir %s is inside %s, which is orchd's own; choose a folder outside, or leave data_dir out", r.Dir, hostDir)
	}
	return nil
}
