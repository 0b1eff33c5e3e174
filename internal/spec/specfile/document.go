package specfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// serviceDocument is the services.Document that a driver reads.
type serviceDocument struct {
	reader *reader
	node   yamlfile.Node
	// service takes the fields that every service has.
	service *spec.Service
}

func (d serviceDocument) Service() spec.Service { return *d.service }

func (d serviceDocument) Node() yamlfile.Node { return d.node }

func (d serviceDocument) Read(own yamlfile.Fields, gaps ...services.Gap) {
	fields := yamlfile.Fields{"networks": onlyForExporters, "config": onlyForExporters, "replicas": field.Ignore}
	refuseReplicas(d.node)
	maps.Copy(fields, own)
	maps.Copy(fields, d.reader.commonFields(d.service))
	d.ReadNested(d.node, fields, gaps...)
}

// refuseReplicas names orchd's field for the count of Kubernetes and Compose. It refuses the key even if that has no value.
func refuseReplicas(document yamlfile.Node) {
	document.Each(func(key, _ yamlfile.Node) {
		if key.String() == "replicas" {
			key.Failf(`unknown key "replicas"; write placement: {count: N}`)
		}
	})
}

func (d serviceDocument) ReadNested(n yamlfile.Node, own yamlfile.Fields, gaps ...services.Gap) {
	n.Map(d.reader.withGaps(n, d.service.Name(), own, slices.Concat(serviceGaps, gaps)...))
}

func (d serviceDocument) ReadForeign(n yamlfile.Node, own yamlfile.Fields, isVital func(string) bool, gaps ...services.Gap) {
	fields := d.reader.withGaps(n, d.service.Name(), own, slices.Concat(serviceGaps, gaps)...)
	// A key that belongs at the top or in the placement is here by a slip of the indentation.
	known := slices.Concat(slices.Collect(maps.Keys(fields)), slices.Collect(maps.Keys(d.reader.commonFields(d.service))), placingKeys)
	for _, pair := range n.Pairs() {
		if _, isRead := fields[pair.Key]; isRead || words.DidYouMean(strings.ToLower(pair.Key), known) != "" {
			continue
		}
		fields[pair.Key] = func(v yamlfile.Node) {
			switch key := keyOf(n, pair.Key); {
			case isVital(pair.Key):
				key.Failf("unknown key %q; it cannot be skipped, as it may bear on security or on data", pair.Key)
			case !d.reader.source.SkipUnsupported:
				key.Failf("unknown key %q; --skip-unsupported takes the rest", pair.Key)
			case !field.IsEmpty(v):
				d.reader.unsupported(key, pair.Key+" of "+d.service.Name(), "orchd does not know that key")
			}
		}
	}
	n.Map(fields)
}

func (d serviceDocument) Unsupported(n yamlfile.Node, what, why string) {
	d.reader.unsupported(n, what, why)
}

func (d serviceDocument) AddSecret(name string, value []byte) {
	if d.reader.set.Secrets == nil {
		d.reader.set.Secrets = map[string][]byte{}
	}
	d.reader.set.Secrets[name] = value
}

func (d serviceDocument) Hash(source string) (string, error) {
	if err := d.checkSource(source, "sha256"); err != nil {
		return "", err
	}
	return d.reader.source.Beside.Hash(source)
}

func (d serviceDocument) Text(source string) (string, error) {
	if err := d.checkSource(source, "content"); err != nil {
		return "", err
	}
	text, err := d.reader.source.Beside.Text(source)
	if err != nil {
		return "", err
	}
	if text, err = d.reader.batch.Expand(text); err != nil {
		return "", fmt.Errorf("%s: %w", source, err)
	}
	return text, nil
}

func (d serviceDocument) Image(source spec.ImageSource) (spec.Image, error) {
	if err := d.checkSource(source.Archive+source.Ref, "platforms"); err != nil {
		return spec.Image{}, err
	}
	return d.reader.source.Beside.Image(source)
}

// checkSource takes the key that a document can have in the source's place.
func (d serviceDocument) checkSource(source, instead string) error {
	switch {
	case source == "":
		return errors.New("it names no file")
	case d.reader.source.Beside == nil:
		return errors.New("no file can be read here; give its " + instead)
	}
	return nil
}

func (d serviceDocument) TemplateBudget() *tmpl.Budget { return d.reader.steps }
