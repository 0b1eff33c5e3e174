package tmpl

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/suggest"
)

var (
	words = regexp.MustCompile(`"[^"]*"|\w+`)
	// A trial takes only some branches, so secrets are also looked for in the text.
	actions    = regexp.MustCompile(`(?s)\{\{[^"/].*?\}\}`)
	secretCall = regexp.MustCompile(`\bsecret\s+"([^"]*)"`)
)

// Uses lists the secrets and other services that a template asks for.
type Uses struct {
	Secrets  []string
	Services []string
}

// Check finds the mistakes that show without a fleet, by rendering the template
// for a made-up daemon, and adds what it uses to u. Any label, secret, or port
// of another service is taken to exist.
func (u *Uses) Check(text string, ports map[string]int, allowSecrets bool) error {
	if !strings.Contains(text, "{{") {
		return nil
	}
	self := Member{Host: Host{Labels: map[string]string{}}, Ports: ports}
	other := Member{Host: self.Host, Ports: map[string]int{}}
	for _, word := range words.FindAllString(text, -1) {
		word = strings.Trim(word, `"`)
		self.Host.Labels[word], other.Ports[word] = word, 1
	}
	lookups := Lookups{Members: func(service string) []Member {
		u.Services = append(u.Services, service)
		return []Member{other, other}
	}}
	if allowSecrets {
		for _, call := range secretCall.FindAllStringSubmatch(strings.Join(actions.FindAllString(text, -1), ""), -1) {
			u.Secrets = append(u.Secrets, call[1])
		}
		lookups.Secret = func(name string) (string, error) {
			u.Secrets = append(u.Secrets, name)
			return "secret", nil
		}
	}
	// Two rounds take most conditions both ways.
	for _, peers := range [][]Member{{self}, {self, self, self}} {
		_, err := Render(text, Data{Member: self, Peers: peers, Seeds: peers, Bootstrap: len(peers) == 1}, lookups)
		if key, missing := strings.CutPrefix(missingKey.FindString(errorText(err)), "no entry for key "); missing {
			return errors.New(err.Error() + suggest.DidYouMean(strings.Trim(key, `"`), slices.Sorted(maps.Keys(ports))))
		}
		if err != nil && !errors.Is(err, ErrOutOfRange) {
			return err
		}
	}
	return nil
}

var missingKey = regexp.MustCompile(`no entry for key "[^"]*"`)

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// renderError reads well, and still matches its cause.
type renderError struct {
	text  string
	cause error
}

func (e *renderError) Error() string { return e.text }
func (e *renderError) Unwrap() error { return e.cause }

func explain(err error, multiline bool) error {
	text, where := err.Error(), ""
	if strings.Contains(text, `function "secret" not defined`) {
		return ErrSecretExposed
	}
	if multiline {
		where = "line $1 of the template: "
	}
	text = noise.ReplaceAllString(text, where)
	if match := unknownField.FindStringSubmatch(text); match != nil {
		var known []string
		for _, sample := range []reflect.Type{reflect.TypeFor[Data](), reflect.TypeFor[Member](), reflect.TypeFor[Host]()} {
			for _, field := range reflect.VisibleFields(sample) {
				if sample.Name() == match[2] && !field.Anonymous {
					known = append(known, field.Name)
				}
			}
		}
		text = strings.Replace(text, match[0], "there is no "+match[1]+suggest.DidYouMean(match[1], known)+"; the keys are "+strings.Join(known, ", "), 1)
	}
	return &renderError{text, err}
}
