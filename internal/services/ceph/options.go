package ceph

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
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

// options is what Ceph has for one service.
type options struct {
	section, key string
	current      []option
	ledger       ledger
}

func readOptions(ctx context.Context, fleet services.Fleet, svc spec.Service) (options, error) {
	o := options{section: entity(svc.Name()), key: "orchd/" + svc.Name() + "/options", ledger: ledger{}}
	var records map[string]string
	if err := askCeph(ctx, fleet, []command{{"config", "dump"}, {"config-key", "dump", o.key}}, &o.current, &records); err != nil {
		return o, fmt.Errorf("cannot read Ceph's options: %w", err)
	}
	if text := records[o.key]; text != "" {
		if err := json.Unmarshal([]byte(text), &o.ledger); err != nil {
			return o, fmt.Errorf("config-key %s is damaged: %w", o.key, err)
		}
	}
	return o, nil
}

// valueOf returns nil for an option that is not set.
func (o options) valueOf(name string) *string {
	if i := slices.IndexFunc(o.current, func(c option) bool { return c.Section == o.section && c.Name == name && c.Mask == "" }); i >= 0 {
		return &o.current[i].Value
	}
	return nil
}

// Preview implements services.Configurer. It names no value, since one may be a secret, and Ceph may spell a value its own way.
func (base) Preview(ctx context.Context, fleet services.Fleet, svc spec.Service) (changes []string, err error) {
	o, err := readOptions(ctx, fleet, svc)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(optionsOf(svc))) {
		if value := o.valueOf(name); value == nil || *value != optionsOf(svc)[name] {
			changes = append(changes, "option "+name+" is set as the spec has it")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.ledger)) {
		if _, wanted := optionsOf(svc)[name]; !wanted {
			changes = append(changes, "option "+name+" is taken back, since the spec does not have it")
		}
	}
	return changes, nil
}

// Configure implements services.Configurer.
func (base) Configure(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	o, err := readOptions(ctx, fleet, svc)
	if err != nil {
		return err
	}
	section, key, before := o.section, o.key, maps.Clone(o.ledger)
	var changes []command
	for _, name := range slices.Sorted(maps.Keys(optionsOf(svc))) {
		if _, noted := before[name]; !noted {
			before[name] = o.valueOf(name)
		}
		changes = append(changes, command{"config", "set", section, name, optionsOf(svc)[name]})
	}
	after := maps.Clone(before)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, wanted := optionsOf(svc)[name]; wanted {
			continue
		}
		if delete(after, name); before[name] == nil {
			changes = append(changes, command{"config", "rm", section, name})
		} else {
			changes = append(changes, command{"config", "set", section, name, *before[name]})
		}
	}
	// A batch goes on after a failure, so each step that must not has its own.
	for _, batch := range [][]command{before.store(key, o.ledger.text()), changes, after.store(key, before.text())} {
		if len(batch) == 0 {
			continue
		}
		if _, err := runCeph(ctx, fleet, fleet.Change, batch...); err != nil {
			return fmt.Errorf("cannot set Ceph's options: %w", err)
		}
	}
	return nil
}

// Dismantle implements services.Configurer.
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
	for _, name := range slices.Sorted(maps.Keys(optionsOf(svc))) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("config: Ceph has no option %s%s", name, words.DidYouMean(name, known))
		}
	}
	return refused
}
