package simhost

import (
	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// ManifestFile says whose a daemon's folder is.
const ManifestFile = wire.OwnFolder + "/manifest"

// AssignmentIn returns the ID of the daemon that has this folder, or 0.
func (f *Files) AssignmentIn(dir string) uint64 {
	return hostrules.ParseManifest(f.Text(dir + "/" + ManifestFile)).ID
}
