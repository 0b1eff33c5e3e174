package store

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// storedFields lists the path of each field below a type that a server which reads the format knows.
func storedFields(of reflect.Type, prefix string, format int) (paths []string) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return storedFields(of.Elem(), prefix, format)
	case reflect.Struct:
		for field := range of.Fields() {
			if !field.IsExported() || field.Tag.Get("json") == "-" || formatOf(field) > format {
				continue
			}
			if field.Anonymous {
				paths = append(paths, storedFields(field.Type, prefix, format)...)
				continue
			}
			path := prefix + "." + jsonName(field)
			paths = append(append(paths, path), storedFields(field.Type, path, format)...)
		}
	}
	return paths
}

// A server stops at a field that it does not know. So a new field needs a format tag, and a released list never changes.
func TestAReleasedFormatGainsAndLosesNoField(t *testing.T) {
	fields := storedFields(reflect.TypeFor[change](), "", 1)
	for _, row := range []string{".services.put", ".revisions.put"} {
		fields = append(fields, storedFields(reflect.TypeFor[generic.Config](), row+".spec", 1)...)
		for _, config := range []spec.Config{ceph.MDSConfig{}, ceph.RGWConfig{}, ceph.NFSConfig{}} {
			fields = append(fields, storedFields(reflect.TypeOf(config), row+".ceph", 1)...)
		}
	}
	// Format 1 has Ceph's options only under a service's config. TestFormat1IsWrittenAsItsReleaseWroteIt shows that.
	neverWritten := []string{".services.put.ceph.options", ".revisions.put.ceph.options", ".revisions.put.config"}
	fields = spec.SortedSet(slices.DeleteFunc(fields, func(path string) bool { return slices.Contains(neverWritten, path) }))
	released, err := os.ReadFile("testdata/format-1.fields")
	require.NoError(t, err)
	assert.Equal(t, strings.Fields(string(released)), fields)
}

func TestNothingOfANewerFormatIsWrittenUntilTheClusterIsUpgraded(t *testing.T) {
	memory := NewMemory()
	putService := func(update spec.Update) error {
		return memory.Update(t.Context(), func(s *State) error {
			s.Services.Put(spec.Service{Type: "web", Update: update})
			return nil
		})
	}
	snapshot := func() string {
		state, _ := memory.Watch()
		encoded, err := state.Encode()
		require.NoError(t, err)
		return string(encoded)
	}
	monitored := spec.Update{Monitor: new(spec.Duration(0))}

	require.NoError(t, putService(spec.Update{MaxUnavailable: spec.Portion{Count: 2}}))
	assert.Equal(t, &FormatError{Field: "update.monitor", Needs: 2}, putService(monitored))
	assert.Contains(t, snapshot(), `{"format":1,`)
	assert.NotContains(t, snapshot(), "monitor")

	require.NoError(t, memory.Update(t.Context(), func(s *State) error {
		s.Upgrade(time.Now())
		return nil
	}))
	require.NoError(t, putService(monitored))
	assert.Contains(t, snapshot(), fmt.Sprintf(`{"format":%d,`, Format))
}
