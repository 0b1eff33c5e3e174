package generic

import (
	"errors"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// EncodeFormat1 implements services.Format1Codec.
func (Driver) EncodeFormat1(config spec.Config, _ bool) services.Format1 {
	return services.Format1{Spec: services.EncodeJSON(config)}
}

// DecodeFormat1 implements services.Format1Codec. A service of which only data is left has no config.
func (Driver) DecodeFormat1(stored services.Format1) (spec.Config, error) {
	if stored.BuiltIn != nil || stored.Options != nil {
		return nil, errors.New("it is generic, but has the fields of a built-in type")
	}
	if stored.Spec == nil {
		return nil, nil
	}
	var c Config
	err := services.DecodeJSON(stored.Spec, &c)
	return c, err
}
