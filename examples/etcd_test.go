package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec/specfile"
)

// runMembers runs the script of the etcd example's hooks for member etcd.h1.0 at address "new".
// It returns what the script has asked of an etcdctl that lists the members.
func runMembers(t *testing.T, others, members string, args ...string) (string, error) {
	text, err := os.ReadFile("etcd.yaml")
	require.NoError(t, err)
	set, err := specfile.Read(specfile.Source{Name: "etcd.yaml", Text: text})
	require.NoError(t, err)
	bin := t.TempDir()
	const etcdctl = "#!/bin/sh\nif [ \"$2\" = list ]; then echo \"$MEMBERS\"; else echo \"$@\"; fi\n"
	require.NoError(t, os.WriteFile(filepath.Join(bin, "etcdctl"), []byte(etcdctl), 0o700)) //nolint:gosec // it has to be executable

	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", set.Services[0].Value.Config.(generic.Config).Files[0].Content, "members.sh"}, args...)...)
	cmd.Env = []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "OTHERS=" + others, "MEMBERS=" + members,
		"ETCD_NAME=etcd.h1.0", "ETCD_INITIAL_ADVERTISE_PEER_URLS=http://new:2380",
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestEtcdsHooksFindAMemberByName(t *testing.T) {
	const peer = "b2, started, etcd.h1.01, http://h2:2380, http://h2:2379, false\n"
	for name, c := range map[string]struct{ action, listed, want string }{
		"its address has changed": {"remove", "a1, started, etcd.h1.0, http://old:2380, http://old:2379, false", "member remove a1\n"},
		"it never started":        {"remove", "a1, unstarted, , http://new:2380, , false", "member remove a1\n"},
		"another has its address": {"remove", "c3, started, etcd.h3.2, http://new:2380, http://new:2379, false", ""},
		"it is gone already":      {"remove", "", ""},
		"it is new":               {"add", "", "member add etcd.h1.0 --peer-urls http://new:2380\n"},
		"it was added already":    {"add", "a1, unstarted, , http://new:2380, , false", ""},
	} {
		asked, err := runMembers(t, "http://h2:2379", peer+c.listed, c.action, "false")
		assert.NoError(t, err, name)
		assert.Equal(t, c.want, asked, name)
	}
}

func TestOnlyEtcdsVeryFirstMemberMayJoinAlone(t *testing.T) {
	_, err := runMembers(t, "", "", "add", "true")
	assert.NoError(t, err)
	said, err := runMembers(t, "", "", "add", "false")
	assert.Error(t, err)
	assert.Contains(t, said, "second cluster")
}
