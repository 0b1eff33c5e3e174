// Package tmpl renders the templates in a generic spec.
package tmpl

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"unicode/utf8"
)

var (
	// ErrSecretExposed is for a secret anywhere but in env and files.
	ErrSecretExposed = errors.New("a secret here would show in the host's process list or in messages; put it in env or a file")
	// ErrOutOfRange is for an index past the end of a list.
	ErrOutOfRange = errors.New("out of range")
)

// Host is what a template sees of a host.
type Host struct {
	Name       string
	Addr       string
	Rack       string
	Datacenter string
	Labels     map[string]string
}

// Member is what a template sees of a daemon.
type Member struct {
	Name    string
	Service string
	Ordinal int
	Host    Host
	Ports   map[string]int
}

// Data is the dot of a template.
type Data struct {
	Member
	// Dir is the daemon's own folder.
	Dir       string
	DataDir   string
	Bootstrap bool
	// Peers includes the daemon itself. It is in order of ordinal, and Seeds has its first in each rack.
	Peers []Member
	Seeds []Member
}

// Daemon is the daemon itself, as an item of Peers.
func (d Data) Daemon() Member { return d.Member }

// Lookups gives a template what is outside its own service.
type Lookups struct {
	// Members lists all of a service's, and Ready those that may take traffic.
	Members, Ready func(service string) []Member
	// Secret is nil where none may be used.
	Secret func(name string) (string, error)
	// Budget, if there is one, is charged with the steps.
	Budget *Budget
}

// Render executes a template. A key that is missing is an error.
func Render(text string, data Data, lookups Lookups) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	parsed, m, err := compile(text, lookups)
	if err == nil {
		m.attach(parsed)
		err = parsed.Execute(m, data)
	}
	if err != nil {
		return "", explain(err, text)
	}
	return m.out.String(), nil
}

// compile returns a template, and the meter that has to be attached before it runs.
func compile(text string, lookups Lookups) (*template.Template, *meter, error) {
	m := &meter{shared: lookups.Budget}
	if err := m.admit(text); err != nil {
		return nil, nil, err
	}
	funcs := m.builders()
	funcs["members"], funcs["ready"], funcs["index"] = lookups.Members, lookups.Ready, index
	if lookups.Secret != nil {
		funcs["secret"] = func(name string) (string, error) { return m.built(lookups.Secret(name)) }
	}
	parsed, err := template.New("").Option("missingkey=error").Funcs(funcs).Parse(text)
	return parsed, m, err
}

// index replaces the built-in one, which gives a zero for a missing key.
func index(collection, key reflect.Value) (reflect.Value, error) {
	switch {
	case collection.Kind() == reflect.Map && key.Kind() == reflect.String:
		if value := collection.MapIndex(key); value.IsValid() {
			return value, nil
		}
		return reflect.Value{}, fmt.Errorf("map has no entry for key %q", key)
	case collection.Kind() == reflect.Slice && key.CanInt():
		if i := int(key.Int()); i >= 0 && i < collection.Len() {
			return collection.Index(i), nil
		}
		return reflect.Value{}, fmt.Errorf("%d is %w: the list has %d", key.Int(), ErrOutOfRange, collection.Len())
	}
	return reflect.Value{}, errors.New("it takes a map and a key, or a list and a number")
}

func hostport(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// quote writes a string that JSON, YAML and TOML all read.
func quote(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("the value is not UTF-8 text")
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(text)
	return strings.TrimSuffix(quoted.String(), "\n"), err
}
