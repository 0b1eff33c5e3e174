//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func s3(endpoint, command string) clitest.Result {
	return sh(cephClient, fmt.Sprintf("s3cmd --access_key=key --secret_key=secret --host-bucket= --host=%s %s", endpoint, command))
}

// nfsRead tries again while the server is in its grace period.
func nfsRead(t *testing.T, host, path string) (text string) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) {
		text = sh("ceph", "timeout 20 nfs-cat 'nfs://"+host+"/myfs"+path+"?version=4'").OK(c)
	})
	return text
}

// startNFS runs nfs.home on myfs, and gives its daemons a grace period of seconds from their next start.
func startNFS(t *testing.T, flags ...string) {
	t.Helper()
	ctl(append([]string{"nfs", "update", "home", "--fs", "myfs"}, flags...)...).OK(t)
	sh("ceph", `rados -p .nfs -N home get common-nfs.home - | sed 's/^}/Grace_Period = 6; Lease_Lifetime = 5; }/' >/tmp/common
		rados -p .nfs -N home put common-nfs.home /tmp/common`).OK(t)
}

// nfsWrite has root on a client make a file through a server.
func nfsWrite(client, server, path string) clitest.Result {
	return sh(client, "echo written >/tmp/file; timeout 20 nfs-cp /tmp/file 'nfs://"+server+"/myfs"+path+"?version=4'")
}

func addressOf(t *testing.T, host string) string {
	t.Helper()
	return strings.TrimSpace(sh(host, "hostname -i").OK(t))
}

func TestAnNFSExportAdmitsOnlyItsClientsAndSquashesRoot(t *testing.T) {
	fresh(t)
	scale(t, 1)
	cephFS(t, "fs.mkdir('/anyone', 0o777); fs.chmod('/anyone', 0o777)")
	ownerOf := func(path string) string { return cephFS(t, fmt.Sprintf("print(fs.stat(%q).st_uid, end='')", path)) }
	ctl("nfs", "update", "home", "--fs", "myfs").Fails(t, 2, "an export needs clients", "--clients")
	ctl("nfs", "add", "home", "--host", "h3", "--fs", "myfs").Fails(t, 2, "an export needs clients")
	ctl("nfs", "add", "home", "--host", "h3", "--fs", "myfs", "--clients", "*", "--dry-run").OK(t)
	apply("service_type: nfs\nservice_id: home\nspec: {fs: myfs}").Fails(t, 2, "an export needs clients")

	startNFS(t, "--placement", "h3", "--clients", addressOf(t, "h6")+"/32")
	clitest.Eventually(t, func(c *assert.CollectT) { nfsWrite("h6", "h3", "/anyone/squashed").OK(c) })
	assert.NotEqual(t, "0", ownerOf("/anyone/squashed"))
	assert.Contains(t, nfsWrite("h6", "h3", "/only-root").Stderr, "NFS4ERR_ACCESS")
	assert.Contains(t, nfsWrite("h5", "h3", "/anyone/stranger").Stderr, "NFS4ERR_NOENT")
	assert.Empty(t, ctlJSON[apiv1.Plan](t, "nfs", "update", "home", "--squash", "root", "--dry-run").Steps)

	ctl("nfs", "update", "home", "--clients", "0.0.0.0/0", "--squash", "none").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { nfsWrite("h5", "h3", "/only-root").OK(c) })
	assert.Equal(t, "0", ownerOf("/only-root"))

	before := requireRunning(t, "nfs.home", 1)
	apply(ctl("export").OK(t)).OK(t)
	require.Equal(t, before, requireRunning(t, "nfs.home", 1))
}
