package ceph

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// edit is what the API takes under the key ceph, for every type. A field that is nil stays as it is.
type edit struct {
	Port      *int      `json:"port"`
	Shared    *bool     `json:"shared"`
	Realm     *string   `json:"realm"`
	Zonegroup *string   `json:"zonegroup"`
	Zone      *string   `json:"zone"`
	TLSSecret *string   `json:"tls_secret"`
	Pool      *string   `json:"pool"`
	Namespace *string   `json:"namespace"`
	FS        *string   `json:"fs"`
	Clients   *[]string `json:"clients"`
	Squash    *string   `json:"squash"`
}

// editConfig decodes an edit, has apply make it, and validates the result.
func editConfig(data json.RawMessage, apply func(edit) config) (spec.Config, error) {
	var e edit
	if err := services.DecodeJSON(data, &e); err != nil {
		return nil, err
	}
	edited := apply(e)
	return edited, errors.Join(e.checkFieldsOf(edited.Driver()), edited.validate())
}

// checkFieldsOf refuses a value for a field that the type does not have.
func (e edit) checkFieldsOf(kind string) (err error) {
	for _, f := range []struct {
		kind, name string
		value      *string
	}{
		{TypeRGW, "realm", e.Realm}, {TypeRGW, "zonegroup", e.Zonegroup}, {TypeRGW, "zone", e.Zone}, {TypeRGW, "TLS secret", e.TLSSecret},
		{TypeNFS, "pool", e.Pool}, {TypeNFS, "namespace", e.Namespace}, {TypeNFS, "file system", e.FS},
	} {
		if kind != f.kind && valueOf(f.value) != "" {
			err = errors.Join(err, fmt.Errorf("only an %s service has a %s", f.kind, f.name))
		}
	}
	if kind != TypeMDS && valueOf(e.Shared) {
		err = errors.Join(err, errors.New("only an mds service can be shared"))
	}
	if kind == TypeMDS && valueOf(e.Port) != 0 {
		err = errors.Join(err, notAGatewayPort(*e.Port))
	}
	describesExport := len(valueOf(e.Clients)) > 0 || valueOf(e.Squash) != ""
	if kind != TypeNFS && describesExport && valueOf(e.FS) == "" {
		err = errors.Join(err, errNoFS)
	}
	return err
}

func valueOf[T any](given *T) (value T) {
	setIfGiven(&value, given)
	return value
}

func setIfGiven[T any](into, given *T) {
	if given != nil {
		*into = *given
	}
}
