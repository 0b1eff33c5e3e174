package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/store"
)

const (
	readyPath   = "/v1/ready"
	metricsPath = "/metrics"
	pagePath    = "/ui/"
)

func needsNoToken(path string) bool { return path == healthPath || path == readyPath }

// needsNoLeader is for the routes that a server answers from its own copy without being asked to.
func needsNoLeader(path string) bool {
	return path == clusterPath || path == linksPath || path == sessionsPath
}

// serveOwn answers the requests that are about this server, and so are never forwarded. It reports whether r was one.
func (a *API) serveOwn(w http.ResponseWriter, r *http.Request) bool {
	switch path := r.URL.Path; {
	case needsNoToken(path):
		w.Header().Set(apiv1.FormatHeader, strconv.Itoa(store.Format))
		a.mux.ServeHTTP(w, r)
	case path == "/" || path+"/" == pagePath:
		http.Redirect(w, r, pagePath, http.StatusFound)
	case strings.HasPrefix(path, pagePath):
		a.cfg.Page.ServeHTTP(w, r)
	case path == metricsPath:
		// By its own copy of the tokens: a server that is cut off is the one to hear from.
		if _, err := a.stale.authorize(r); err != nil {
			writeProblem(w, err.GetStatus(), err)
		} else {
			a.cfg.Metrics.ServeHTTP(w, r)
		}
	default:
		return false
	}
	return true
}

func (a *API) routeReadiness() {
	route(a, http.MethodGet, readyPath, "get-ready", "Answer 200 if this server can take requests, and 503 if not; needs no token",
		func(context.Context, call, *struct{}) (apiv1.Health, error) {
			switch leader := a.cfg.Store.Leader().Name; {
			case leader == "":
				return apiv1.Health{}, huma.Error503ServiceUnavailable("this server knows no leader")
			case leader == a.cfg.Name && a.cfg.Fleet() == nil:
				return apiv1.Health{}, huma.Error503ServiceUnavailable("this server has just been elected, and is catching up")
			}
			return apiv1.Health{Healthy: true}, nil
		})
}
