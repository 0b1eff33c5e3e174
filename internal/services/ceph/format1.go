package ceph

import (
	"encoding/json"
	"errors"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// format1Spec is the generic spec that format 1 keeps in a revision of any type. A server of that format
// reads a daemon's ports from it, and compares it to tell whether a revision is new.
type format1Spec struct {
	// Command is always null.
	Command *struct{}      `json:"command"`
	Ports   map[string]int `json:"ports,omitempty"`
}

// EncodeFormat1 implements services.Format1Codec.
func (base) EncodeFormat1(c spec.Config, revision bool) services.Format1 {
	svc := spec.Service{Config: c}
	stored := services.Format1{BuiltIn: encodeUnlessEmpty(svc.RevisionConfig())}
	if options := commonOf(c).Options; len(options) > 0 {
		stored.Options = services.EncodeJSON(options)
	}
	if revision {
		stored.Spec = services.EncodeJSON(format1Spec{Ports: svc.Traits().Ports})
	}
	return stored
}

// DecodeFormat1 implements services.Format1Codec.
func (MDS) DecodeFormat1(stored services.Format1) (spec.Config, error) {
	return decodeFormat1[MDSConfig](stored)
}

// DecodeFormat1 implements services.Format1Codec.
func (RGW) DecodeFormat1(stored services.Format1) (spec.Config, error) {
	return decodeFormat1[RGWConfig](stored)
}

// DecodeFormat1 implements services.Format1Codec.
func (*NFS) DecodeFormat1(stored services.Format1) (spec.Config, error) {
	return decodeFormat1[NFSConfig](stored)
}

// decodeFormat1 only checks a revision's spec, since its ports follow from the config.
func decodeFormat1[C config](stored services.Format1) (spec.Config, error) {
	var c C
	var live MDSConfig // any type can carry the options
	err := errors.Join(
		services.DecodeJSON(stored.BuiltIn, &c),
		services.DecodeJSON(stored.Options, &live.Options),
		services.DecodeJSON(stored.Spec, new(format1Spec)),
	)
	if commonOf(c).Options != nil {
		err = errors.Join(err, errors.New(`unknown field "options"`))
	}
	return c.WithLive(live), err
}

// encodeUnlessEmpty returns nil for a struct that has no field to write.
func encodeUnlessEmpty[T any](fields T) json.RawMessage {
	if encoded := services.EncodeJSON(fields); string(encoded) != "{}" {
		return encoded
	}
	return nil
}
