package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/backup"
	"github.com/orchd/orchd/internal/store"
)

func (a *API) routeBackup() {
	huma.Register(a.routes, a.describe(http.MethodGet, "/v1/cluster/backup", "back-up", "Stream a backup file"), a.backUp)
}

func (a *API) backUp(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
	// Without a leader nothing can be recorded but in the log, and a backup is needed most.
	if _, stale := a.cfg.Store.(staleStore); stale {
		a.cfg.Log.Info("audit", "actor", callOf(ctx).actor, "action", callOf(ctx).action)
	} else if _, err := a.write(ctx, func(d *draft) error {
		d.record(store.Event{Type: "BackupRequested", Message: "from server " + a.cfg.Name})
		return nil
	}); err != nil {
		return nil, toHTTP(err)
	}
	state := a.cfg.Store.State()
	if state.Cluster.ID == "" {
		return nil, toHTTP(store.ErrNotLeader)
	}
	encoded, err := state.Encode()
	if err != nil {
		return nil, toHTTP(err)
	}
	var artifacts []backup.Artifact
	for _, hash := range slices.Sorted(maps.Keys(state.Artifacts())) {
		err := a.cfg.Artifacts.Fetch(ctx, hash)
		size, missing := a.cfg.Artifacts.Size(hash)
		if err = cmp.Or(err, missing); err != nil && !state.NeedsArtifact(hash) {
			a.cfg.Log.Warn("a backup lacks the artifact of an old revision", "sha256", hash, "error", err)
			continue
		}
		if err != nil {
			return nil, huma.Error502BadGateway(fmt.Sprintf("artifact %s: %v; apply its spec again", hash, err))
		}
		artifacts = append(artifacts, backup.Artifact{SHA256: hash, Size: size, Open: func() (io.ReadCloser, error) { return a.cfg.Artifacts.Open(hash) }})
	}
	header := backup.Header{ClusterID: state.Cluster.ID, Created: time.Now().UTC(), Server: a.cfg.Name, CA: a.cfg.CA}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", "application/x-tar")
		if err := backup.Write(out.BodyWriter(), a.cfg.Sealing, header, encoded, artifacts); err != nil {
			a.cfg.Log.Warn("cannot finish a backup", "error", err)
			panic(http.ErrAbortHandler) // the status is sent, so only a broken stream can say so
		}
	}}, nil
}
