package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

func (a *API) routeBackup() {
	huma.Register(a.routes, a.describe(http.MethodGet, "/v1/cluster/backup", "back-up", "Stream a backup file"), a.backUp)
}

func (a *API) backUp(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
	c := callOf(ctx)
	verb := c.control.BackUp
	if c.leaderless() {
		verb = c.control.BackUpLeaderless
	}
	file, err := verb(ctx, c.caller)
	if err != nil {
		return nil, toHTTP(err)
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", "application/x-tar")
		if err := file.Stream(out.BodyWriter()); err != nil {
			a.cfg.Log.Warn("cannot finish a backup", "error", err)
			panic(http.ErrAbortHandler) // the status is sent, so only a broken stream can say so
		}
	}}, nil
}
