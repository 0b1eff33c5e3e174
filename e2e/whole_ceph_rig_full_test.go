//go:build e2e && full

package e2e

import (
	"strings"
	"testing"
)

// addDisk gives the host one more blank disk, for as long as the test lasts, and returns its path.
func addDisk(t *testing.T, host string) string {
	t.Helper()
	path := strings.TrimSpace(start("", "deployments/testbed/testbed.sh", "add-disk", host)().OK(t))
	t.Cleanup(func() { start("", "deployments/testbed/testbed.sh", "remove-disk", host, path)().OK(t) })
	return path
}

func installCephPackages(t *testing.T) {
	t.Helper()
	start("", cephHosts, "install")().OK(t)
}
