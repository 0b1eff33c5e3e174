package ceph

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/suggest"
)

// option is a line of "ceph config dump".
type option struct {
	Section string `json:"section"`
	Mask    string `json:"mask"`
	Name    string `json:"name"`
	Value   string `json:"value"`
}

// ledger has each option that orchd has set for a service, with the value that it had before, if any.
// It is kept in Ceph and written first, so that whoever leads can put everything back.
type ledger map[string]*string

// Configure implements services.Driver.
func (base) Configure(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	section, key := entity(svc.Name()), "orchd/"+svc.Name()+"/options"
	var current []option
	var records map[string]string
	if err := askCeph(ctx, fleet, []command{{"config", "dump"}, {"config-key", "dump", key}}, &current, &records); err != nil {
		return fmt.Errorf("cannot read Ceph's options: %w", err)
	}
	before := ledger{}
	if text := records[key]; text != "" {
		if err := json.Unmarshal([]byte(text), &before); err != nil {
			return fmt.Errorf("config-key %s is damaged: %w", key, err)
		}
	}
	var changes []command
	for _, name := range slices.Sorted(maps.Keys(svc.Config)) {
		if _, noted := before[name]; !noted {
			before[name] = nil
			if i := slices.IndexFunc(current, func(o option) bool { return o.Section == section && o.Name == name && o.Mask == "" }); i >= 0 {
				before[name] = &current[i].Value
			}
		}
		changes = append(changes, command{"config", "set", section, name, svc.Config[name]})
	}
	after := maps.Clone(before)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, wanted := svc.Config[name]; wanted {
			continue
		}
		if delete(after, name); before[name] == nil {
			changes = append(changes, command{"config", "rm", section, name})
		} else {
			changes = append(changes, command{"config", "set", section, name, *before[name]})
		}
	}
	// A batch goes on after a failure, so each step that must not has its own.
	for _, batch := range [][]command{before.store(key, records[key]), changes, after.store(key, before.text())} {
		if len(batch) == 0 {
			continue
		}
		if _, err := runCeph(ctx, fleet, fleet.Change, batch...); err != nil {
			return fmt.Errorf("cannot set Ceph's options: %w", err)
		}
	}
	return nil
}

// Dismantle implements services.Driver.
func (o base) Dismantle(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	svc.Config = nil
	return o.Configure(ctx, fleet, svc)
}

func (l ledger) text() string {
	if len(l) == 0 {
		return ""
	}
	text, _ := json.Marshal(l) // strings always have a form in JSON
	return string(text)
}

// store returns the command that writes the ledger, unless it is stored already.
func (l ledger) store(key, stored string) []command {
	switch text := l.text(); text {
	case stored:
		return nil
	case "":
		return []command{{"config-key", "rm", key}}
	default:
		return []command{{"config-key", "set", key, text}}
	}
}

// unknownOption names the option behind a refusal that does not, or else returns that.
func unknownOption(ctx context.Context, fleet services.Fleet, svc spec.Service, refused error) error {
	var known []string
	if err := askCeph(ctx, fleet, []command{{"config", "ls"}}, &known); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(svc.Config)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("config: Ceph has no option %s%s", name, suggest.DidYouMean(name, known))
		}
	}
	return refused
}
