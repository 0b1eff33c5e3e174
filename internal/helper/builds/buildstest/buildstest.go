// Package buildstest gives tests a helper. A test's own executable would be far too large to send to each host.
package buildstest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/orchd/orchd/internal/helper/builds"
)

// Source implements builds.Source, for this machine alone. It compiles cmd/orchd-host at its first call.
func Source(string) (builds.Build, error) { return compiled() }

// module is where go build has to run. Tests start in their package's folder, and may leave it.
var module, _ = os.Getwd()

var compiled = sync.OnceValues(func() (builds.Build, error) {
	folder, err := os.MkdirTemp("", "orchd-host")
	if err != nil {
		return builds.Build{}, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "orchd-host")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", file, "github.com/orchd/orchd/cmd/orchd-host") //nolint:gosec // the folder is this function's own
	cmd.Dir, cmd.Env = module, append(os.Environ(), "CGO_ENABLED=0")
	if printed, err := cmd.CombinedOutput(); err != nil {
		return builds.Build{}, fmt.Errorf("cannot compile the helper: %w: %s", err, printed)
	}
	program, err := os.ReadFile(file)
	return builds.FromBytes(program), err
})
