package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// Format is the newest version of log entries and snapshots that this orchd reads. It writes State.Format.
const Format = 2

// ErrNewerFormat means that the data was written by a later release.
var ErrNewerFormat = errors.New("it was written by a newer orchd; upgrade this server")

// change is a log entry: the rows that one write puts and deletes. It carries
// results rather than requests, so replaying it never depends on the rules of
// the release that reads it. A snapshot is the change from nothing.
type change struct {
	Format int `json:"format"`
	// Version is that of the state after the change. An entry applies only to the one before.
	Version  uint64   `json:"version"`
	Cluster  *Cluster `json:"cluster,omitempty"`
	Counters Counters `json:"counters,omitzero"`

	Servers   delta[Server]         `json:"servers,omitzero"`
	Tokens    delta[Token]          `json:"tokens,omitzero"`
	Hosts     delta[inventory.Host] `json:"hosts,omitzero"`
	Outages   delta[Outage]         `json:"outages,omitzero"`
	Services  delta[serviceRecord]  `json:"services,omitzero"`
	Statuses  delta[ServiceStatus]  `json:"statuses,omitzero"`
	Daemons   delta[daemonRecord]   `json:"daemons,omitzero"`
	Revisions delta[revisionRecord] `json:"revisions,omitzero"`
	Volumes   delta[spec.Volume]    `json:"volumes,omitzero"`
	Secrets   delta[Secret]         `json:"secrets,omitzero"`
	Events    delta[Event]          `json:"events,omitzero"`
	Receipts  delta[Receipt]        `json:"receipts,omitzero"`
	Trail     delta[AuditEntry]     `json:"audit,omitzero"`
	Rekeys    delta[Rekey]          `json:"rekeys,omitzero"`
	Orphans   delta[HostOrphans]    `json:"sightings,omitzero"`
	Given     delta[GivenSecret]    `json:"given,omitzero" since:"2"`
	Rollouts  delta[spec.Rollout]   `json:"rollouts,omitzero" since:"2"`
	Records   delta[Record]         `json:"records,omitzero" since:"2"`
	Runs      delta[spec.Run]       `json:"runs,omitzero" since:"2"`

	Operations delta[spec.Operation] `json:"operations,omitzero" since:"2"`
	Tasks      delta[spec.Task]      `json:"tasks,omitzero" since:"2"`
}

func (s State) export(whole bool) change {
	return change{
		Servers:   s.Servers.export(whole),
		Tokens:    s.Tokens.export(whole),
		Hosts:     s.Hosts.export(whole),
		Outages:   s.Outages.export(whole),
		Services:  convert(s.Services.export(whole), s.serviceRecord),
		Statuses:  s.Statuses.export(whole),
		Daemons:   convert(s.Daemons.export(whole), recordOf),
		Revisions: convert(s.Revisions.export(whole), s.revisionRecord),
		Volumes:   s.Volumes.export(whole),
		Secrets:   s.Secrets.export(whole),
		Events:    s.Events.export(whole),
		Receipts:  s.Receipts.export(whole),
		Trail:     s.Trail.export(whole),
		Rekeys:    s.Rekeys.export(whole),
		Orphans:   s.Orphans.export(whole),
		Given:     s.Given.export(whole),
		Rollouts:  s.Rollouts.export(whole),
		Records:   s.Records.export(whole),
		Runs:      s.Runs.export(whole),

		Operations: s.Operations.export(whole),
		Tasks:      s.Tasks.export(whole),
	}
}

func (s State) lastWrites() []*touch {
	return []*touch{
		s.Servers.touched, s.Tokens.touched, s.Hosts.touched, s.Outages.touched, s.Services.touched, s.Statuses.touched, s.Daemons.touched,
		s.Revisions.touched, s.Volumes.touched, s.Secrets.touched, s.Events.touched, s.Receipts.touched, s.Trail.touched, s.Rekeys.touched,
		s.Orphans.touched, s.Given.touched, s.Rollouts.touched, s.Records.touched, s.Runs.touched, s.Operations.touched, s.Tasks.touched,
	}
}

func (s State) with(c change) State {
	if c.Cluster != nil {
		s.Cluster = *c.Cluster
	}
	next := State{
		Version:   c.Version,
		Cluster:   s.Cluster,
		Counters:  c.Counters,
		Servers:   s.Servers.with(c.Servers),
		Tokens:    s.Tokens.with(c.Tokens),
		Hosts:     s.Hosts.with(c.Hosts),
		Outages:   s.Outages.with(c.Outages),
		Services:  s.Services.with(convert(c.Services, serviceRecord.service)),
		Statuses:  s.Statuses.with(c.Statuses),
		Daemons:   s.Daemons.with(convert(c.Daemons, daemonRecord.daemon)),
		Revisions: s.Revisions.with(convert(c.Revisions, revisionRecord.revision)),
		Volumes:   s.Volumes.with(c.Volumes),
		Secrets:   s.Secrets.with(c.Secrets),
		Events:    s.Events.with(c.Events),
		Receipts:  s.Receipts.with(c.Receipts),
		Trail:     s.Trail.with(c.Trail),
		Rekeys:    s.Rekeys.with(c.Rekeys),
		Orphans:   s.Orphans.with(c.Orphans),
		Given:     s.Given.with(c.Given),
		Rollouts:  s.Rollouts.with(c.Rollouts),
		Records:   s.Records.with(c.Records),
		Runs:      s.Runs.with(c.Runs),

		Operations: s.Operations.with(c.Operations),
		Tasks:      s.Tasks.with(c.Tasks),
	}
	next.journal = s.journal.after(s, next, c)
	return next
}

// changeFrom returns what was written to s since it was copied from base, if anything was.
func (s State) changeFrom(base State) (c change, changed bool) {
	c = s.export(false)
	if !reflect.DeepEqual(s.Cluster, base.Cluster) {
		c.Cluster = &s.Cluster
	}
	changed = !reflect.ValueOf(c).IsZero()
	c.Format, c.Version, c.Counters = s.Format(), base.Version+1, s.Counters
	return c, changed
}

// Differs reports whether anything was written to s since it was copied from base.
func (s State) Differs(base State) bool {
	return !slices.Equal(s.lastWrites(), base.lastWrites()) || !reflect.DeepEqual(s.Cluster, base.Cluster)
}

func (s State) snapshot() change {
	c := s.export(true)
	c.Format, c.Version, c.Cluster, c.Counters = s.Format(), s.Version, &s.Cluster, s.Counters
	return c
}

// decodeChange refuses fields that it does not know, so that none is ever dropped.
func decodeChange(data []byte) (c change, err error) {
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return c, fmt.Errorf("it is damaged: %w", err)
	}
	if header.Format > Format {
		return c, fmt.Errorf("it has format %d and this orchd reads up to %d: %w", header.Format, Format, ErrNewerFormat)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return c, fmt.Errorf("it is damaged, or written by a newer orchd: %w", err)
	}
	if err := c.decodeConfigs(); err != nil {
		return c, fmt.Errorf("it is damaged, or written by a newer orchd: %w", err)
	}
	for _, record := range c.Daemons.Put {
		if err := record.check(); err != nil {
			return c, fmt.Errorf("it is damaged, or written by a newer orchd: %w", err)
		}
	}
	return c, nil
}
