package generic

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/yamlfile"
)

func (r *reader) files(n yamlfile.Node) {
	for _, item := range n.Items() {
		r.Files = append(r.Files, r.file(item))
	}
}

func (r *reader) file(n yamlfile.Node) (f FileTemplate) {
	if once, ok := n.Get("once"); ok {
		f.Once = once.Bool()
	}
	n.Map(yamlfile.Fields{
		"once":    field.Ignore,
		"path":    func(v yamlfile.Node) { f.Path = r.filePath(v, f.Once) },
		"content": func(v yamlfile.Node) { f.Content = r.template(v, v.String(), true) },
		"source": func(v yamlfile.Node) {
			f.Content = r.sourceTemplate(v)
		},
		"mode":  field.Parsed(&f.Mode),
		"owner": field.Checked(&f.Owner, r.validateUser),
		"on_change": func(v yamlfile.Node) {
			f.OnChange = spec.OnChange(v.OneOf(string(spec.Nothing), string(spec.Reload), string(spec.Restart)))
		},
	})
	field.Require(n, "path")
	_, hasContent := n.Get("content")
	if _, hasSource := n.Get("source"); hasSource && hasContent {
		n.Failf("give only one of content and source")
	}
	if f.Once && f.OnChange != "" {
		n.Failf("on_change does not go with once: orchd never changes such a file")
	}
	if f.OnChange == spec.Restart && r.listsReady(f.Content) {
		n.Failf("on_change: restart does not go with ready, since each restart changes such a list and could set off the next; use reload, or members")
	}
	return f
}

func (r *reader) listsReady(template string) bool {
	uses := tmpl.Uses{Budget: r.doc.TemplateBudget()}
	if !strings.Contains(template, "ready") || uses.Budget.Exhausted() {
		return false
	}
	_ = uses.Check(template, r.Ports, true) // its mistakes have been reported
	return uses.ListsReady
}

// sourceTemplate returns the text of the file that the value names.
func (r *reader) sourceTemplate(n yamlfile.Node) string {
	source := strings.TrimSpace(n.String())
	text, err := r.doc.Text(source)
	n.Check(err)
	if err := r.checkTemplate(text, true); err != nil {
		n.Failf("%s: %v", source, err)
	}
	return text
}

func (r *reader) filePath(n yamlfile.Node, once bool) string {
	switch {
	case once && path.IsAbs(n.String()):
		n.Failf("a file with once is in the data folder, so its path is relative to that")
		return ""
	case once:
		return claim(&r.oncePaths, n, readPath(n))
	case r.hasImage && path.IsAbs(n.String()):
		return claim(&r.paths, n, readImagePath(n))
	}
	return claim(&r.paths, n, readPath(n))
}

func (r *reader) artifacts(n yamlfile.Node) {
	for _, item := range n.Items() {
		a := spec.Artifact{Path: "."}
		var hashed string
		item.Map(yamlfile.Fields{
			"source": field.Checked(new(string), func(source string) (err error) {
				hashed, err = r.doc.Hash(source)
				return err
			}),
			"sha256": field.Checked(&a.SHA256, func(hash string) error {
				a.SHA256 = strings.ToLower(hash)
				return spec.ValidateHash(a.SHA256)
			}),
			"path":    func(v yamlfile.Node) { a.Path = readPath(v) },
			"extract": field.Flag(&a.Extract),
			"mode":    field.Parsed(&a.Mode),
		})
		if a.SHA256 == "" {
			field.Require(item, "source")
			a.SHA256 = hashed
		} else if hashed != "" && hashed != a.SHA256 {
			item.Failf("the source has sha256 %s, not %s", hashed, a.SHA256)
		}
		if at, ok := item.Get("path"); !a.Extract && ok {
			claim(&r.paths, at, a.Path)
		} else if !a.Extract {
			field.Require(item, "path")
		} else if a.Mode != 0 {
			item.Failf("mode does not go with extract: the archive has its own")
		}
		r.Artifacts = append(r.Artifacts, a)
	}
}

// readPath returns a clean path that stays in the daemon's folder.
func readPath(n yamlfile.Node) string {
	given := n.String()
	clean := path.Clean(given)
	top, _, _ := strings.Cut(clean, "/")
	switch {
	case path.IsAbs(clean) || top == "..":
		n.Failf("%q leaves the daemon's folder; give a path inside it", given)
	case strings.HasPrefix(top, spec.OwnFolder) || strings.HasSuffix(clean, ".orchd-new"):
		n.Failf("%q is orchd's own", given)
	default:
		n.Check(plainPath(given))
	}
	return clean
}

// claim refuses a path that another file has, or needs as a folder.
func claim(claimed *[]string, n yamlfile.Node, file string) string {
	if file == "." {
		n.Failf("it names no file")
	}
	for _, other := range *claimed {
		if within(file, other) || within(other, file) {
			n.Failf("%q clashes with %q", file, other)
		}
	}
	*claimed = append(*claimed, file)
	return file
}

func within(file, folder string) bool {
	rest, ok := strings.CutPrefix(file, folder)
	return ok && (rest == "" || rest[0] == '/')
}

func readAbsolute(n yamlfile.Node) string {
	clean := path.Clean(n.String())
	if !path.IsAbs(clean) {
		n.Failf("%q is not an absolute path", n.String())
	}
	n.Check(plainPath(clean))
	return clean
}

func readBelowRoot(n yamlfile.Node) string {
	if clean := path.Clean(n.String()); !path.IsAbs(clean) || clean == "/" {
		n.Failf("%q is not an absolute path below /", n.String())
		return clean
	}
	return readAbsolute(n)
}

func plainPath(text string) error {
	if len(text) > maxPath {
		return fmt.Errorf("the path is over the limit of %d bytes", maxPath)
	}
	if strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, "{{") {
		return errors.New("a path cannot hold a template or a control character")
	}
	return nil
}
