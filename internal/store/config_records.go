package store

import (
	"fmt"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// serviceRecord is a service as it is stored, with its config in a form that only its driver reads.
type serviceRecord struct {
	spec.Service
	services.StoredConfig
}

// revisionRecord is the same for a revision.
type revisionRecord struct {
	spec.Revision
	services.StoredConfig
}

func (s State) serviceRecord(svc spec.Service) serviceRecord {
	return serviceRecord{svc, services.EncodeConfig(svc.Config, s.Format(), false)}
}

func (s State) revisionRecord(r spec.Revision) revisionRecord {
	return revisionRecord{r, services.EncodeConfig(r.Config, s.Format(), true)}
}

func (r serviceRecord) service() spec.Service { return r.Service }

func (r revisionRecord) revision() spec.Revision { return r.Revision }

// decodeConfigs fills in the Config of each service and revision in a change that has just been read.
func (c change) decodeConfigs() (err error) {
	for i := range c.Services.Put {
		r := &c.Services.Put[i]
		if r.Config, err = r.Decode(r.Type); err != nil {
			return fmt.Errorf("service %s: %w", r.Name(), err)
		}
	}
	for i := range c.Revisions.Put {
		r := &c.Revisions.Put[i]
		if r.Config, err = r.Decode(spec.TypeOf(r.Service)); err != nil {
			return fmt.Errorf("revision %d of %s: %w", r.Number, r.Service, err)
		}
	}
	return nil
}
