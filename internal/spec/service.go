// Package spec holds services, placements and daemons as plain data.
package spec

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const maxServiceID = 100

var (
	typePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
	idPattern   = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)
)

// Service is what an operator wants to run.
type Service struct {
	Type string `json:"type"`
	// ID tells services of one type apart. A driver may give it a meaning.
	ID        string    `json:"id,omitempty"`
	Placement Placement `json:"placement"`
	// Config is nil only for a deleted service of which data is left. The store encodes it.
	Config Config `json:"-"`
	Update Update `json:"update,omitzero"`
	// After names the services that have to be running before it is started or rolled out.
	After []string `json:"after,omitempty" since:"2"`
	// Job is nil unless its daemons run to their end.
	Job     *Job       `json:"job,omitempty" since:"2"`
	History JobHistory `json:"history,omitzero" since:"2"`
	// Owner is set on a job that orchd has made to run that service's before_rollout.
	Owner string `json:"owner,omitempty" since:"2"`
	// Set names the group of files that it was applied with, for pruning.
	Set string `json:"set,omitempty" since:"2"`
	// ReplaceAfter is a duration or Never.
	ReplaceAfter string `json:"replace_after,omitempty"`
	// Unmanaged services are observed, and changed only by add and rm.
	Unmanaged bool `json:"unmanaged,omitempty"`
	// Revision numbers what the daemons run. Count and placement are no part of it.
	Revision int `json:"revision"`
	// Good is the revision that a failed rollout goes back to, and RolledBack says why one did.
	Good       int       `json:"good,omitempty"`
	RolledBack *Rollback `json:"rolled_back,omitempty"`
	// Promoted is set once its revision may go beyond the canaries.
	Promoted bool `json:"promoted,omitempty" since:"2"`
	// RestartRequest numbers the latest restart that an operator has asked for. It is 0 before the first.
	RestartRequest int `json:"round,omitempty"`
	// Ungated is set until a rollout for which an operator accepted downtime has ended.
	Ungated bool `json:"ungated,omitempty"`
	Paused  bool `json:"paused,omitempty"`
	// Stopped services have all of their daemons stopped, and none is added, moved or removed until an operator starts them.
	Stopped bool `json:"stopped,omitempty" since:"2"`
	// GivenFolders are data folders, as HOST:PATH, whose files an operator has given to daemons that are not assigned yet.
	GivenFolders []string `json:"given_folders,omitempty" since:"2"`
	// Deleting services lose their daemons and then go themselves.
	Deleting bool `json:"deleting,omitempty"`
	// Purge and SkipHooks say how a deleting service goes.
	Purge     bool `json:"purge,omitempty"`
	SkipHooks bool `json:"skip_hooks,omitempty"`
}

// Rollback is a rollout that was taken back.
type Rollback struct {
	Revision int      `json:"revision"`
	Cause    string   `json:"cause"`
	Log      []string `json:"log"`
}

// Never is the ReplaceAfter of a service whose daemons wait for a lost host for good.
const Never = "never"

// Grace is how long a daemon's host may be lost before it is replaced, if it ever is.
func (s Service) Grace() (grace time.Duration, ends bool) {
	given := Duration(15 * time.Minute)
	if s.ReplaceAfter != "" && given.UnmarshalText([]byte(s.ReplaceAfter)) != nil {
		return 0, false
	}
	return time.Duration(given), true
}

// RollsBack reports whether a failed rollout is taken back by itself. That of a job never is, since it would run the earlier revision again.
func (s Service) RollsBack() bool {
	if s.Job != nil {
		return false
	}
	if s.Update.AutoRollback == nil {
		return !s.Traits().Stateful
	}
	return *s.Update.AutoRollback
}

// Update says how a change reaches the daemons. Each field that is not set has a default.
type Update struct {
	MaxUnavailable Portion   `json:"max_unavailable,omitzero"`
	MinReady       *Duration `json:"min_ready,omitempty"`
	Deadline       Duration  `json:"deadline,omitempty"`
	AutoRollback   *bool     `json:"auto_rollback,omitempty"`
	Monitor        *Duration `json:"monitor,omitempty" since:"2"`
	Canary         Portion   `json:"canary,omitzero" since:"2"`
	// Promote is a duration, or Manual, which is the default.
	Promote string `json:"promote,omitempty" since:"2"`
}

// MonitorFor is how long after its rollout a revision can still turn out bad.
func (u Update) MonitorFor() time.Duration {
	if u.Monitor == nil {
		return 2 * time.Minute
	}
	return time.Duration(*u.Monitor)
}

// Budget is how many of so many daemons may be down for a restart to go ahead, itself included.
func (u Update) Budget(daemons int) int { return max(u.MaxUnavailable.Of(daemons), 1) }

// ReadyFor is how long a daemon has to stay ready before it counts.
func (u Update) ReadyFor() time.Duration {
	if u.MinReady == nil {
		return time.Second
	}
	return time.Duration(*u.MinReady)
}

// StandsForCluster reports whether it is the service, with no daemons, that the others of its cluster belong to.
func (s Service) StandsForCluster() bool {
	return s.Config != nil && s.Traits().Cluster == s.DriverName()
}

// HoldsStill reports whether the scheduler leaves the service's daemons where they are, and as many as they are.
func (s Service) HoldsStill() bool { return s.Unmanaged || s.Traits().PlacedByDriver != "" }

// StaysThroughDrain reports whether it serves each host of the fleet as such, as a node exporter does, so that a drain has nowhere to move it.
// A service whose daemons count on each other has to leave a drained host all the same.
func (s Service) StaysThroughDrain() bool {
	if !s.Placement.OnWholeFleet() || s.Job != nil {
		return false
	}
	traits := s.Traits()
	return traits.Cluster == "" && !traits.LeavesInTurn()
}

// HostCap is the most daemons that one host may have, or 0 for no limit.
func (s Service) HostCap() int {
	p := s.Placement
	switch {
	case s.Traits().NamedAfterHost:
		return 1
	case p.OnEveryHost() && p.MaxPerHost > 0:
		return min(p.PerHost(), p.MaxPerHost)
	case p.OnEveryHost():
		return p.PerHost()
	case p.MaxPerHost == 0 && s.wantsAHostEach():
		return 1
	}
	return p.MaxPerHost
}

// wantsAHostEach reports whether max_per_host is 1 by default, so that clients find every daemon on the spec's own ports.
func (s Service) wantsAHostEach() bool {
	traits := s.Traits()
	return len(traits.Ports) > 0 && !traits.SharesHosts
}

// SetCount replaces count_per_host by a count, without letting that lower the cap on a host.
func (s *Service) SetCount(count int) {
	if p := &s.Placement; p.MaxPerHost == 0 && p.CountPerHost > 1 && s.wantsAHostEach() {
		p.MaxPerHost = p.CountPerHost
	}
	s.Placement.Count = &count
	s.Placement.CountPerHost = 0
}

// NewService returns revision 1 of the service called TYPE or TYPE.ID.
func NewService(name string) (Service, error) {
	kind, id, hasID := strings.Cut(name, ".")
	if !typePattern.MatchString(kind) {
		return Service{}, fmt.Errorf("service type %q is malformed: use at most 32 lower-case letters, digits, '-' and '_'", kind)
	}
	if hasID && id == "" {
		return Service{}, fmt.Errorf("service name %q is malformed: it ends in a dot; write %s, or add an ID after the dot", name, kind)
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
