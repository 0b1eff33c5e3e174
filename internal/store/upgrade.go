package store

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// A cluster stays at its format until every server reads the next. A stored field that came after
// format 1 says so in a tag, as in `since:"2"`, and has to be left out of the JSON while it is zero.

// FormatError refuses a write that a server of an earlier release could not read.
type FormatError struct {
	Field string
	Needs int
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("storing %s needs format %d", e.Field, e.Needs)
}

// Format is the one in which the state is written.
func (s State) Format() int { return cmp.Or(s.Cluster.Format, 1) }

// Upgrade migrates the state to the newest format. The caller has made sure that every server reads it.
func (s *State) Upgrade(now time.Time) {
	if s.Format() == Format {
		return
	}
	s.upgradeData()
	s.upgradeSecrets()
	s.upgradeConfigs()
	s.Cluster.Format = Format
	s.Record(now, Event{Type: "ClusterUpgraded", Message: fmt.Sprintf("every server reads format %d, which is written from now on", Format)})
}

// CheckFormat returns a *FormatError if what has been written to s is newer than its format.
func (s State) CheckFormat() error {
	if s.Format() == Format {
		return nil
	}
	written := s.export(false)
	written.Cluster = &s.Cluster
	if newer := findNewerField(reflect.ValueOf(written), s.Format(), ""); newer != nil {
		return newer
	}
	return nil
}

// findNewerField returns the first field below a value that is set, and that the format lacks. parent names the value.
func findNewerField(value reflect.Value, format int, parent string) *FormatError {
	switch value.Kind() {
	case reflect.Pointer:
		return findNewerField(value.Elem(), format, parent)
	case reflect.Interface:
		if config, ok := reflect.TypeAssert[spec.Config](value); ok {
			parent = config.Driver()
		}
		return findNewerField(value.Elem(), format, parent)
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			if newer := findNewerField(item, format, parent); newer != nil {
				return newer
			}
		}
	case reflect.Struct:
		for field, content := range value.Fields() {
			if !field.IsExported() || content.IsZero() {
				continue
			}
			name := jsonName(field)
			if needs := formatOf(field); needs > format {
				return &FormatError{Field: strings.TrimPrefix(parent+"."+name, "."), Needs: needs}
			}
			if name == "put" || field.Anonymous {
				name = parent // a table's rows go by the table's name
			}
			if newer := findNewerField(content, format, name); newer != nil {
				return newer
			}
		}
	}
	return nil
}

// formatOf returns the first format that has the field.
func formatOf(field reflect.StructField) int {
	tagged, _ := strconv.Atoi(field.Tag.Get("since")) // most have no tag
	return max(tagged, 1)
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return cmp.Or(name, field.Name)
}
