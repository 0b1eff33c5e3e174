package ceph

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// keyOfCeph20 is as its ceph-authtool prints one.
const keyOfCeph20 = "AgCnEzZryYuXDCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

func TestAKeyHasItsTypeAndLength(t *testing.T) {
	for kind, length := range map[cipher]int{cipherAES: 28, cipherAES256K: 44} {
		key := kind.newKey()
		decoded, err := base64.StdEncoding.DecodeString(key)
		require.NoError(t, err)
		assert.Len(t, decoded, length)
		assert.Equal(t, kind, cipherOf(key))
	}
}

func TestAClusterIsFoundedWithKeysOfTheTypeThatItsReleaseMakes(t *testing.T) {
	s := bareFleet(t)
	s.apply(spec.Service{Type: TypeCluster, Config: ClusterConfig{}}, spec.Service{Type: TypeMon, Config: MonConfig{}})
	planned := s.cluster()
	s.replies["ceph-authtool"] = sshexec.Reply{Stdout: keyOfCeph20 + "\n"}
	require.NoError(t, Mon{}.Join(t.Context(), s, firstMonitor))
	founded := s.cluster()
	assert.Equal(t, planned.FSID, founded.FSID)
	for _, key := range []string{founded.MonKey, founded.AdminKey, founded.BootstrapKey} {
		assert.Equal(t, cipherAES256K, cipherOf(key))
	}

	require.NoError(t, Mon{}.Join(t.Context(), s, firstMonitor))
	assert.Equal(t, founded, s.cluster(), "a retry may find the store, with these keys in it")
}

func TestEachOSDGetsKeysOfItsOwnOfItsClustersType(t *testing.T) {
	s := builtCluster(t)
	s.changeCluster(func(c *clusterRecord) { c.AdminKey = keyOfCeph20 })
	s.insert("h1", hdd("sdb", 100))
	s.insert("h2", hdd("sdc", 100))
	s.replies["make_store"] = sshexec.Reply{Status: tryAgain}
	s.apply(driveGroup("new", OSDConfig{Data: everyDisk, Encrypted: true}, "h1", "h2"))
	keys := func() (all []string) {
		for _, o := range s.osdsOf("osd.new") {
			all = append(all, o.Key, o.LockboxKey)
		}
		return all
	}
	s.pass()
	first := keys()
	require.Len(t, spec.SortedSet(first), 4)
	for _, key := range first {
		assert.Equal(t, cipherAES256K, cipherOf(key))
	}

	s.passAsNewLeader()
	require.Equal(t, 2, s.osdsOf("osd.new")[0].Attempts)
	assert.Equal(t, first, keys(), "Ceph may have registered them")
}
