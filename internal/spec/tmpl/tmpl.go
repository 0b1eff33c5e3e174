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

// MaxOutput bounds what one template may produce.
const MaxOutput = 1 << 20

// maxWrites ends a loop that would hold a server up.
const maxWrites = 4 * MaxOutput

var (
	// ErrSecretExposed is for a secret anywhere but in env and files.
	ErrSecretExposed = errors.New("a secret here would show in the host's process list or in messages; put it in env or a file")
	errTooLong       = fmt.Errorf("the result is over %d MiB; use an artifact", MaxOutput>>20)
	errEndless       = errors.New("it loops too often")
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

// Lookups reach beyond the service.
type Lookups struct {
	Members func(service string) []Member
	// Secret is nil where none may be used.
	Secret func(name string) (string, error)
}

// Render executes a template. A key that is missing is an error.
func Render(text string, data Data, lookups Lookups) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	var out bounded
	parsed, err := compile(text, lookups)
	if err == nil {
		err = parsed.Execute(&out, data)
	}
	if err != nil {
		return "", explain(err, text)
	}
	return out.text.String(), nil
}

func compile(text string, lookups Lookups) (*template.Template, error) {
	funcs := template.FuncMap{"members": lookups.Members, "index": index, "hostport": hostport, "quote": quote}
	if lookups.Secret != nil {
		funcs["secret"] = lookups.Secret
	}
	parsed, err := template.New("").Option("missingkey=error").Funcs(funcs).Parse(text)
	if err == nil {
		meter(parsed)
	}
	return parsed, err
}

type bounded struct {
	text   strings.Builder
	writes int
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.writes++; b.writes > maxWrites {
		return 0, errEndless
	}
	if b.text.Len()+len(p) > MaxOutput {
		return 0, errTooLong
	}
	return b.text.Write(p)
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
