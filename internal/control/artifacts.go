package control

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/spec"
)

// FindArtifact returns NotFound unless a server has the artifact.
func (c *Control) FindArtifact(ctx context.Context, hash string) error {
	if err := c.cfg.Artifacts.Fetch(ctx, hash); err != nil {
		return errorf(NotFound, "%v", err)
	}
	return nil
}

// PutArtifact stores content on this server, if it has the hash. Apply copies it to the others.
func (c *Control) PutArtifact(hash string, content io.Reader) error {
	err := c.cfg.Artifacts.Put(hash, content)
	if errors.Is(err, artifact.ErrMismatch) || errors.Is(err, artifact.ErrTooLarge) {
		return invalid(err)
	}
	if err != nil {
		return fmt.Errorf("server %s: %w", c.cfg.Name, err)
	}
	return nil
}

// replicateArtifacts puts a service's artifacts on a majority of the servers, so that any later leader can fetch them.
func (c *Control) replicateArtifacts(ctx context.Context, svc spec.Service) error {
	for _, hash := range spec.SortedSet(svc.Traits().Hashes()) {
		err := c.cfg.Artifacts.Replicate(ctx, hash)
		if errors.Is(err, artifact.ErrMissing) {
			return invalidf("artifact %s is on no server; give its source", hash)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
