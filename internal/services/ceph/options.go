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

// originals has each option that orchd has set for a service, with the value that it had before, if any.
// It is kept in Ceph and written first, so that whoever leads can put everything back.
type originals map[string]*string

// options is what Ceph has for one service.
type options struct {
	section, key string
	current      []option
	originals    originals
}

func readOptions(ctx context.Context, fleet services.Fleet, svc spec.Service) (options, error) {
	o := options{section: entity(svc.Name()), key: "orchd/" + svc.Name() + "/options", originals: originals{}}
	var records map[string]string
	if err := askCeph(ctx, fleet, []command{{"config", "dump"}, {"config-key", "dump", o.key}}, &o.current, &records); err != nil {
		return o, fmt.Errorf("cannot read Ceph's options: %w", err)
	}
	if text := records[o.key]; text != "" {
		if err := json.Unmarshal([]byte(text), &o.originals); err != nil {
			return o, fmt.Errorf("config-key %s is damaged: %w", o.key, err)
		}
	}
	return o, nil
}

// orchestratorIn names the backend of ceph orch, if the options have one.
func orchestratorIn(all []option) string {
	if i := slices.IndexFunc(all, func(o option) bool { return o.Name == orchestratorOption }); i >= 0 {
		return all[i].Value
	}
	return ""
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
	for _, name := range slices.Sorted(maps.Keys(o.originals)) {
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
	wanted := optionsOf(svc)
	before := maps.Clone(o.originals)
	var changes []command
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if _, noted := before[name]; !noted {
			before[name] = o.valueOf(name)
		}
		changes = append(changes, command{"config", "set", o.section, name, wanted[name]})
	}
	after := maps.Clone(before)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, stays := wanted[name]; stays {
			continue
		}
		delete(after, name)
		if before[name] == nil {
			changes = append(changes, command{"config", "rm", o.section, name})
		} else {
			changes = append(changes, command{"config", "set", o.section, name, *before[name]})
		}
	}
	// A batch goes on after a failure, so each step that must not has its own.
	for _, batch := range [][]command{before.store(o.key, o.originals.text()), changes, after.store(o.key, before.text())} {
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
	if isUnformed(fleet) {
		return nil
	}
	svc.Config = nil
	return o.Configure(ctx, fleet, svc)
}

func (o originals) text() string {
	if len(o) == 0 {
		return ""
	}
	text, _ := json.Marshal(o) // strings always have a form in JSON
	return string(text)
}

// store returns the command that writes the originals, unless they are stored already.
func (o originals) store(key, stored string) []command {
	switch text := o.text(); text {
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
