package ring

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/orchd/orchd/internal/spec"
)

// cluster is a folder with a file for each key under keys, and one for each member under members.
// Any of its changes may be made twice, since a new leader repeats what it did not see end.
type cluster string

func clusterOf(svc spec.Service) cluster { return cluster(configOf(svc).Records) }

func (c cluster) path(parts ...string) string {
	return filepath.Join(string(c), filepath.Join(parts...))
}

// issueKey returns the key that the daemon has, or else a new one.
func (c cluster) issueKey(daemon string) (string, error) {
	issued, err := os.ReadFile(c.path("keys", daemon))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(issued), err
	}
	key := "key " + rand.Text() + "\n"
	return key, os.WriteFile(c.path("keys", daemon), []byte(key), 0o600)
}

func (c cluster) revokeKey(daemon string) error { return os.RemoveAll(c.path("keys", daemon)) }

func (c cluster) addMember(daemon string) error {
	if _, err := os.Stat(c.path("keys", daemon)); err != nil {
		return fmt.Errorf("%s has no key: %w", daemon, err)
	}
	return os.WriteFile(c.path("members", daemon), nil, 0o600)
}

func (c cluster) removeMember(daemon string) error { return os.RemoveAll(c.path("members", daemon)) }

func (c cluster) members() ([]os.DirEntry, error) { return os.ReadDir(c.path("members")) }
