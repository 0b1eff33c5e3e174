package specfile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/yamlfile"
)

// These hold for one Read, and so never for what is stored already. docs/limits.md lists them.
const (
	maxSources    = 10_000
	maxDocuments  = 250_000
	maxHosts      = 50_000
	maxServices   = 10_000
	maxSkipped    = 50_000
	maxTotalCount = 3 * spec.MaxCount
	maxSteps      = 5 * tmpl.MaxSteps

	// maxSpec keeps a service's entry in Raft small.
	maxSpec = 512 << 10

	maxTolerations = 64
	maxNames       = 1000
)

// CheckSizes refuses each service whose spec is too large to store.
func (s Set) CheckSizes() error {
	var errs []error
	for _, svc := range s.Services {
		if storedSize(svc.Value) > maxSpec {
			errs = append(errs, fmt.Errorf("%s: the spec is over %d KiB; ship large files as artifacts", svc.Position, maxSpec>>10))
		}
	}
	return errors.Join(errs...)
}

// storedSize counts a hash for every artifact, also in a simulation, which hashes none.
func storedSize(svc spec.Service) int {
	text, _ := json.Marshal(svc) // it holds only what has been read from YAML
	size := len(text) + len(services.EncodeJSON(svc.Config))
	for _, artifact := range svc.Traits().Artifacts {
		size += 2*sha256.Size - len(artifact.SHA256)
	}
	return size
}

// checkTotals ends the reading at the document that is one too many.
func (r *reader) checkTotals(n yamlfile.Node) {
	switch {
	case r.documents > maxDocuments:
		n.Stopf("the files are over the limit of %d documents", maxDocuments)
	case len(r.set.Hosts) > maxHosts:
		n.Stopf("the files are over the limit of %d hosts", maxHosts)
	case len(r.set.Services) > maxServices:
		n.Stopf("the files are over the limit of %d services", maxServices)
	case r.totalCount > maxTotalCount:
		n.Stopf("the services' counts add up to more than the limit of %d", maxTotalCount)
	case r.steps.Exhausted():
		n.Stopf("the rest is not read, since the templates are over their limit")
	}
}
