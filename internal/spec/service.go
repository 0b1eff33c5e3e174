// Package spec holds services, placements and daemons as plain data.
package spec

import (
	"fmt"
	"regexp"
	"strings"
)

const maxServiceID = 100

var (
	typePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
	idPattern   = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)
)

// Service is what an operator wants to run.
type Service struct {
	Type string `json:"type"`
	// ID is the optional group: for an MDS, the file system.
	ID        string    `json:"id,omitempty"`
	Placement Placement `json:"placement"`
	// Revision numbers what the daemons run. Count and placement are no part of it.
	Revision int `json:"revision"`
	// Deleting services lose their daemons and then go themselves.
	Deleting bool `json:"deleting,omitempty"`
}

// NewService returns revision 1 of the service called TYPE or TYPE.ID.
func NewService(name string) (Service, error) {
	kind, id, hasID := strings.Cut(name, ".")
	if !typePattern.MatchString(kind) {
		return Service{}, fmt.Errorf("service type %q is malformed: use at most 32 lower-case letters, digits, '-' and '_'", kind)
	}
	if hasID && (len(id) > maxServiceID || !idPattern.MatchString(id)) {
		return Service{}, fmt.Errorf("name %q is malformed: use at most %d letters, digits, '-' and '_', with single dots between them", id, maxServiceID)
	}
	return Service{Type: kind, ID: id, Revision: 1}, nil
}

// Name is TYPE or TYPE.ID.
func (s Service) Name() string {
	if s.ID == "" {
		return s.Type
	}
	return s.Type + "." + s.ID
}

// Key is the service's identity in the store.
func (s Service) Key() string { return s.Name() }

// TypeOf returns the type part of a service's or daemon's name.
func TypeOf(name string) string {
	kind, _, _ := strings.Cut(name, ".")
	return kind
}
