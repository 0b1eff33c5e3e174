package hostrules

import (
	"fmt"
	"strings"
)

// IsBelow takes clean paths.
func IsBelow(file, folder string) bool { return strings.HasPrefix(file, folder+"/") }

// Ownership says that the folder at RealPath is the data of Owner, which is CLUSTER.SERVICE.ORDINAL.
type Ownership struct{ Owner, RealPath string }

// RefuseOther fails if another member has the same folder, or with nested, one that is in or around it. record is the file that says so.
func (o Ownership) RefuseOther(other Ownership, record string, nested bool) error {
	cluster, whose, _ := strings.Cut(other.Owner, ".")
	if !strings.HasPrefix(o.Owner, cluster+".") {
		whose += " in orchd cluster " + cluster
	}
	switch {
	case other.RealPath == o.RealPath:
		return fmt.Errorf("%s is the data of %s; if that is gone for good, delete %s", o.RealPath, whose, record)
	case nested && IsBelow(o.RealPath, other.RealPath):
		return fmt.Errorf("%s is inside %s, the data of %s", o.RealPath, other.RealPath, whose)
	case nested && IsBelow(other.RealPath, o.RealPath):
		return fmt.Errorf("%s holds %s, the data of %s", o.RealPath, other.RealPath, whose)
	}
	return nil
}
