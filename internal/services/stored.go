package services

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/orchd/orchd/internal/spec"
)

// StoredConfig is a config as the keys of a stored service or revision. It has either a Driver or the keys of Format1.
type StoredConfig struct {
	Driver       string          `json:"driver,omitempty" since:"2"`
	DriverConfig json.RawMessage `json:"driver_config,omitempty" since:"2"`
	Format1
}

// EncodeConfig returns the config of a service or a revision as the format has it.
// That of a driver which format 1 lacks is always in the newer form, which the store then refuses to write.
func EncodeConfig(config spec.Config, format int, revision bool) StoredConfig {
	if config == nil {
		return StoredConfig{}
	}
	if codec, ok := Lookup(config.Driver()).(Format1Codec); ok && format == 1 {
		return StoredConfig{Format1: codec.EncodeFormat1(config, revision)}
	}
	return StoredConfig{Driver: config.Driver(), DriverConfig: EncodeJSON(config)}
}

// Decode returns the config of a service of the type. It refuses an unknown driver and an unknown field.
func (s StoredConfig) Decode(serviceType string) (spec.Config, error) {
	if s.Driver == "" && s.DriverConfig == nil {
		return s.decodeFormat1(serviceType)
	}
	if !reflect.ValueOf(s.Format1).IsZero() {
		return nil, errors.New("it has a config in two forms")
	}
	driver := Lookup(s.Driver)
	if driver == nil {
		return nil, fmt.Errorf("unknown driver %q", s.Driver)
	}
	config := reflect.New(reflect.TypeOf(driver.ZeroConfig()))
	if err := DecodeJSON(s.DriverConfig, config.Interface()); err != nil {
		return nil, err
	}
	return config.Elem().Interface().(spec.Config), nil
}

// decodeFormat1 goes by the drivers that format 1 had. A service of any other type was generic, and stays so.
func (s StoredConfig) decodeFormat1(serviceType string) (spec.Config, error) {
	for _, name := range []string{serviceType, spec.GenericDriver} {
		if codec, ok := Lookup(name).(Format1Codec); ok {
			return codec.DecodeFormat1(s.Format1)
		}
	}
	return nil, fmt.Errorf("unknown driver %q", spec.GenericDriver)
}

// Format1Codec is a Driver that format 1 of the store has. No new driver is one.
type Format1Codec interface {
	// EncodeFormat1 returns exactly what a release of that format would store for a service, or for a revision.
	EncodeFormat1(config spec.Config, revision bool) Format1
	// DecodeFormat1 is the reverse. It refuses any field that it does not know.
	DecodeFormat1(stored Format1) (spec.Config, error)
}

// Format1 is the keys over which format 1 spreads a config. It stores no driver's name.
type Format1 struct {
	Spec    json.RawMessage `json:"spec,omitempty"`
	BuiltIn json.RawMessage `json:"ceph,omitempty"`
	Options json.RawMessage `json:"config,omitempty"`
}

// EncodeJSON is for plain data such as a config, which always has a form in JSON.
// It leaves the escaping of HTML to the encoder that the result goes into.
func EncodeJSON[T any](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(text.Bytes())
}

// DecodeJSON refuses a field that the value lacks, so that none is ever dropped. Empty data leaves the value as it is.
func DecodeJSON(data json.RawMessage, into any) error {
	if len(data) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
