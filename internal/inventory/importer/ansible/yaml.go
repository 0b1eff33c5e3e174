package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

const maxNesting = 100

var (
	groupKeys = []string{"hosts", "children", "vars"}
	// The parser quotes what follows a *, & or !, which may be a password that lacks its quotes.
	quotingError = regexp.MustCompile(`not valid YAML: .*\b(anchor|alias|tag|construct)\b.*`)
)

// Parse is yamlfile.Parse for a file that may hold passwords.
func Parse(name string, data []byte) (*yamlfile.File, []yamlfile.Node, error) {
	file, documents := yamlfile.Parse(name, data)
	if err := file.Err(); err != nil {
		return nil, nil, errors.New(quotingError.ReplaceAllString(err.Error(), "not valid YAML: an alias or tag is unknown or malformed; put text that starts with *, & or ! in quotes"))
	}
	return file, documents, nil
}

// IsListing reports whether a document is what ansible-inventory --list or an inventory script prints.
func IsListing(document yamlfile.Node) bool {
	_, ok := document.Lookup("_meta")
	return ok
}

// IsInventory reports whether a document has groups.
func IsInventory(document yamlfile.Node) bool {
	return IsListing(document) || slices.ContainsFunc(document.Pairs(), func(g yamlfile.Pair) bool {
		return g.Key == groupAll || slices.ContainsFunc(g.Value.Pairs(), func(p yamlfile.Pair) bool { return slices.Contains(groupKeys, p.Key) })
	})
}

type yamlReader struct {
	*Inventory
	listing bool
}

// AddYAML reads a file in YAML or JSON.
func (inv *Inventory) AddYAML(file *yamlfile.File, document yamlfile.Node) error {
	r := yamlReader{inv, IsListing(document)}
	for _, pair := range document.Pairs() {
		if pair.Key == "_meta" {
			continue
		}
		if err := r.readGroup(r.group(pair.Key, pair.At.Position()), pair.Value, 0); err != nil {
			return err
		}
	}
	return errors.Join(r.readHostVars(document), file.Err())
}

func (r yamlReader) readHostVars(document yamlfile.Node) error {
	meta, ok := document.Lookup("_meta")
	if ok {
		meta, ok = meta.Lookup("hostvars")
	}
	if !ok {
		return nil
	}
	for _, pair := range meta.Pairs() {
		if err := r.readHost(r.groups[groupAll], pair); err != nil {
			return err
		}
	}
	return nil
}

func (r yamlReader) readGroup(g *group, body yamlfile.Node, depth int) error {
	g.declared = true
	switch {
	case depth > maxNesting:
		return fmt.Errorf("%s: groups are nested more than %d deep, or an alias contains itself", body.Position(), maxNesting)
	case body.IsList() && r.listing:
		return r.readSection(g, "hosts", body, depth)
	case !body.IsMap() && !body.IsNull():
		r.warnf("%s: %.80q is left out, because it is not a group with hosts, children or vars", body.Position(), keyName(g.name))
	}
	for _, section := range body.Pairs() {
		if !slices.Contains(groupKeys, section.Key) {
			r.warnf("%s: %.80q%s is left out, because a group has only hosts, children and vars; check its indentation",
				section.At.Position(), keyName(section.Key), words.DidYouMean(section.Key, groupKeys))
		} else if err := r.readSection(g, section.Key, section.Value, depth); err != nil {
			return err
		}
	}
	return nil
}

func (r yamlReader) readSection(g *group, kind string, section yamlfile.Node, depth int) error {
	entries := section.Pairs()
	switch {
	case section.IsNull() || section.IsMap():
	case kind == "vars":
		return fmt.Errorf("%s: write vars as NAME: VALUE, one a line", section.Position())
	default:
		for _, item := range section.Items() {
			item = unwrap(item)
			if !item.IsScalar() {
				return fmt.Errorf("%s: write %s as NAME:, one a line, with no '-' before it", item.Position(), kind)
			}
			entries = append(entries, yamlfile.Pair{Key: item.Raw(), At: item, Value: item})
		}
	}
	for _, entry := range entries {
		var err error
		switch position := entry.At.Position(); kind {
		case "hosts":
			err = r.readHost(g, entry)
		case "vars":
			err = at(position, r.setGroupVar(g, entry.Key, yamlValue{entry.Value, position}))
		default:
			child := r.group(entry.Key, position)
			child.parents = append(child.parents, g)
			if hasBody(entry) {
				err = r.readGroup(child, entry.Value, depth+1)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasBody is false for an item of a list, which stands for itself, and for a key that is left empty.
func hasBody(entry yamlfile.Pair) bool {
	return entry.Value != entry.At && (!entry.Value.IsScalar() || !entry.Value.IsNull() && entry.Value.Raw() != "")
}

func (r yamlReader) readHost(g *group, entry yamlfile.Pair) error {
	position := entry.At.Position()
	if hasBody(entry) && !entry.Value.IsMap() {
		return fmt.Errorf("%s: expected a host, with its variables as NAME: VALUE below it; check the indentation", position)
	}
	own := varsOf(entry.Value, r.RackFrom)
	if !r.listing {
		return at(position, r.addPattern(g, entry.Key, position, own))
	}
	m, err := r.addHost(g, entry.Key, position)
	if err == nil {
		m.vars.overlay(own)
	}
	return at(position, err)
}

// keyName cuts off the value that a key has in it if the space after its colon was forgotten.
func keyName(key string) string { return key[:strings.IndexAny(key+":", ":= ")] }

func at(position string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", position, err)
	}
	return nil
}
