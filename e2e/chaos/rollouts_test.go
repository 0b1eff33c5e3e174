//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/client"
)

// rolledHosts has the services that get new releases, with the hosts of their daemons.
var rolledHosts = map[string][]string{app: {"h1", "h2", "h4"}, ledger: {"h2", "h3", "h4"}}

// revision is one that an answer has given the number of.
type revision struct {
	number  int
	release string
}

// rollouts is the client that applies new revisions and rolls them back. It does not wait for one to end before the next.
type rollouts struct {
	load *load
	// current and previous are by service. They are zero where they are not known.
	current, previous   map[string]revision
	applied, rolledBack int
}

func newRollouts(l *load, c *client.Client) *rollouts {
	r := &rollouts{load: l, current: map[string]revision{}, previous: map[string]revision{}}
	for service := range rolledHosts {
		require.NoError(l.t, r.apply(l.t.Context(), c, service, firstRelease))
	}
	return r
}

func (r *rollouts) step(ctx context.Context, c *client.Client, rng *rand.Rand) error {
	service := pick(rng, []string{app, ledger})
	if back := r.previous[service]; rng.IntN(2) == 0 && back.number != 0 {
		err := r.rollBack(ctx, c, service, back)
		if err == nil {
			r.rolledBack++
		}
		return err
	}
	err := r.apply(ctx, c, service, "r"+r.load.unique())
	if err == nil {
		r.applied++
	}
	return err
}

func (r *rollouts) apply(ctx context.Context, c *client.Client, service, release string) error {
	r.previous[service], r.current[service] = r.current[service], revision{}
	return r.write(service, release, func() error {
		change, err := c.Apply(ctx, serviceSpec(service, onHosts(rolledHosts[service]...), release), yes)
		// The answer to a retry has no claims.
		for _, claim := range change.Claims {
			r.current[service] = revision{claim.Revision, release}
		}
		return err
	})
}

func (r *rollouts) rollBack(ctx context.Context, c *client.Client, service string, to revision) error {
	r.previous[service], r.current[service] = revision{}, to
	return r.write(service, to.release, func() error {
		_, err := c.ActOnService(ctx, service, "rollback", client.ChangeOptions{Yes: true, Revision: to.number})
		return err
	})
}

func (r *rollouts) write(service, release string, request func() error) error {
	r.load.permit(Permit{Service: service, Release: release, From: time.Now()})
	return r.load.Write(releaseKey(service), release, request)
}

func releaseKey(service string) string { return service + "@" }

var releaseArgument = regexp.MustCompile(`\br\d+\b`)

// readReleases finds them in the services' exported specs.
func readReleases(ctx context.Context, c *client.Client) (map[string]string, error) {
	values := map[string]string{}
	for service := range rolledHosts {
		export, err := c.Export(ctx, service)
		if err != nil {
			return nil, err
		}
		found := releaseArgument.FindAllString(export.YAML, -1)
		if len(found) != 1 {
			return nil, fmt.Errorf("the spec of %s has the releases %v", service, found)
		}
		values[releaseKey(service)] = found[0]
	}
	return values, nil
}
