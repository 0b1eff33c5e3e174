package helper

import (
	"errors"
	"os"
	"syscall"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

type manifest struct {
	// found is false for a folder that orchd did not make, or that is not there.
	found bool
	hostrules.Manifest
}

// readManifest fails for one that cannot be read, since its daemon would otherwise count as absent.
func (l layout) readManifest(name string) (m manifest, err error) {
	text, err := os.ReadFile(l.inDaemon(name, manifestFile))
	if errors.Is(err, syscall.ENOTDIR) {
		return m, nil
	}
	if err != nil {
		return m, unlessMissing(err)
	}
	return manifest{found: true, Manifest: hostrules.ParseManifest(string(text))}, nil
}
