// Package specfile reads and writes the YAML documents that describe hosts and services.
// A service's own fields are left to its driver, which has to be registered with package services.
package specfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// Source is one file.
type Source struct {
	Name string
	Text []byte
	// Beside finds what the text names outside itself. Without it, nothing may be named.
	Beside Beside
	// SkipUnsupported lists in Set.Skipped what cephadm has and orchd has not, where it would be refused.
	SkipUnsupported bool
	// IsTended reports whether orchd looks after a cluster already. Without it, only the files can say so.
	IsTended func(cluster string) bool
}

// Beside is the files and images that a spec file names. Its methods are those of a services.Document.
type Beside interface {
	Hash(source string) (string, error)
	Text(source string) (string, error)
	Image(source spec.ImageSource) (spec.Image, error)
}

// Set is the documents of one or more files.
type Set struct {
	Hosts    []At[inventory.Host]
	Services []At[spec.Service]
	Daemons  []At[Daemon]
	// Skipped has a line, "FILE:LINE: what, and why", for each document or field that was left out.
	Skipped []string
	// Secrets are those that the documents carry inline, by name.
	Secrets map[string][]byte
}

// At is a document and where it starts, as FILE:LINE.
type At[T any] struct {
	Value    T
	Position string
}

// Daemon is a daemon that a simulation takes to exist.
type Daemon struct {
	Service string
	Ordinal int
	Host    string
	State   string
	Active  bool
	Pinned  bool
}

// The states of a Daemon. Of a retired one only the data is left.
const (
	Running = "Running"
	Failed  = "Failed"
	Retired = "Retired"
)

// Read returns the documents, or every mistake in them.
func Read(sources ...Source) (Set, error) { return ReadWith(nil, sources...) }

// ReadWith is Read for files with variables. Those are replaced in the templates that the files name too.
func ReadWith(variables yamlfile.Variables, sources ...Source) (Set, error) {
	if err := variables.Check(); err != nil {
		return Set{}, err
	}
	if len(sources) > maxSources {
		return Set{}, fmt.Errorf("there are %d files, and the limit is %d", len(sources), maxSources)
	}
	r := reader{defined: map[string]string{}, steps: &tmpl.Budget{Limit: maxSteps}}
	if slices.ContainsFunc(sources, func(s Source) bool { return s.SkipUnsupported }) {
		r.types = typesIn(variables, sources)
	}
	r.batch.Variables = variables
	var errs []error
	for _, r.source = range sources {
		errs = append(errs, r.batch.Read(r.source.Name, r.source.Text, r.documentsIn).Err())
	}
	return r.set, errors.Join(errs...)
}

type reader struct {
	set    Set
	source Source
	batch  yamlfile.Batch
	// defined has the position of each host and service so far.
	defined map[string]string
	// types has those of all the documents, if any source may skip some.
	types map[string]bool

	documents, totalCount int
	steps                 *tmpl.Budget
}

// documentsIn also takes a list of documents, which is what export writes as JSON.
func (r *reader) documentsIn(n yamlfile.Node) {
	for _, item := range n.Items() {
		if item.Stopped() {
			return
		}
		r.documents++
		r.document(item)
		r.checkTotals(item)
	}
}

func (r *reader) document(n yamlfile.Node) {
	kind, ok := n.Get("service_type")
	if !ok {
		n.Each(func(key, _ yamlfile.Node) { hintType(key) })
		if _, isHost := n.Get("hostname"); isHost {
			n.Failf(`a document needs a service_type; add "service_type: host", or give the output of ceph orch host ls to orchctl host import`)
		} else {
			n.Failf("a document needs a service_type")
		}
		return
	}
	switch kind.String() {
	case "host":
		host := r.host(n)
		if host.Name != "" {
			r.define(n, "host "+host.Name)
		}
		r.set.Hosts = append(r.set.Hosts, At[inventory.Host]{host, n.Position()})
	case "daemon":
		r.set.Daemons = append(r.set.Daemons, At[Daemon]{readDaemon(n), n.Position()})
	default:
		if r.foreign(n, kind) {
			return
		}
		svc := r.service(n, kind)
		r.define(n, "service "+svc.Name())
		if count := svc.Placement.Count; count != nil {
			r.totalCount += *count
		}
		r.set.Services = append(r.set.Services, At[spec.Service]{svc, n.Position()})
	}
}

// hintType reports a key that may be a misspelt service_type.
func hintType(key yamlfile.Node) {
	if hint := words.DidYouMean(key.String(), []string{"service_type"}); hint != "" && key.String() != "service_type" {
		key.Failf("unknown key %q%s", key.String(), hint)
	}
}

func (r *reader) define(n yamlfile.Node, what string) {
	if first, twice := r.defined[what]; twice {
		n.Failf("%s is given twice, first at %s", what, first)
	}
	r.defined[what] = n.Position()
}

func readDaemon(n yamlfile.Node) Daemon {
	d := Daemon{State: Running}
	n.Map(yamlfile.Fields{
		"service_type": field.Ignore,
		"service":      field.Text(&d.Service),
		"host":         field.Text(&d.Host),
		"ordinal":      field.Number(&d.Ordinal, 0, 1<<30),
		"state":        func(v yamlfile.Node) { d.State = v.OneOf(Running, Failed, Retired) },
		"active":       field.Flag(&d.Active),
		"pinned":       field.Flag(&d.Pinned),
	})
	field.Require(n, "service", "ordinal", "host")
	return d
}

// ForCluster refuses what only a simulation can take, and names the first of each kind.
func (s Set) ForCluster() (err error) {
	if len(s.Daemons) > 0 {
		err = fmt.Errorf("%s: a daemon document is only for orchctl simulate", s.Daemons[0].Position)
	}
	for _, h := range s.Hosts {
		if h.Value.Status == inventory.Offline {
			return errors.Join(err, fmt.Errorf("%s: status offline is only for orchctl simulate", h.Position))
		}
	}
	return err
}
