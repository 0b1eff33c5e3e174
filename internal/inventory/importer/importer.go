// Package importer reads the lists of hosts that people already keep. It contacts nothing.
package importer

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/inventory/importer/ansible"
	"github.com/orchd/orchd/internal/inventory/importer/hostrange"
	"github.com/orchd/orchd/internal/yamlfile"
)

// The values of Result.Format.
const (
	AnsibleINI  = "Ansible INI"
	AnsibleYAML = "Ansible YAML"
	AnsibleJSON = "Ansible JSON"
	CSV         = "CSV"
	Specs       = "host specs"
	List        = "list of names"
)

const (
	knownFormats = "give an Ansible inventory, CSV with a name column, host specs, or one name a line"
	viaAnsible   = "import the output of ansible-inventory -i FILE --list instead"
)

var (
	yamlStart = regexp.MustCompile(`^(---|%YAML|\{|-(\s|$)|\[\s*($|[{"\]])|[^\s=,;]+\s*:(\s|$))`)
	// iniLine is a section's header, or a host with a variable.
	iniLine = regexp.MustCompile(`^\[[^:\]]+(:\s*[A-Za-z]{2,}\s*)?\]\s*([#;].*)?$|^[^\s#;,]+\s+[A-Za-z_]\w*=`)
	// invisible are the marks that editors and web pages leave in text.
	invisible = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ", "\x1a", "")
)

// Options changes how a file is read.
type Options struct {
	// RackFrom is the Ansible variable or CSV column that has the rack.
	RackFrom string
}

// Entry is one host as the file gives it. Addr, Rack, Datacenter, SSH.User and SSH.Port are empty or 0 where the file
// is silent, so that flags, ssh config and what is stored can fill them in.
type Entry struct {
	Host inventory.Host
	// Position is FILE:LINE.
	Position string
}

// Problem is a host that cannot be taken. Message names the cause and the fix. Host is empty if it has no usable name.
type Problem struct{ Position, Host, Message string }

// Result is what a file holds, in its own order. No name is among both Entries and Problems.
type Result struct {
	Format   string
	Entries  []Entry
	Problems []Problem
	Warnings []string
}

// Expand turns node[01:20] into names, as Ansible does, up to 100,000 of them. A name without a range gives itself.
func Expand(pattern string) ([]string, error) {
	names, err := hostrange.Expand(pattern)
	if err != nil {
		return nil, fmt.Errorf("host name %.80q is malformed: %w", pattern, err)
	}
	return names, nil
}

// Read tells the format from the content. name is for messages, and for finding group_vars and host_vars beside the
// file; "-" has none. An error means that the file as a whole cannot be read, or that it names no host.
func Read(name string, data []byte, o Options) (Result, error) {
	r := reader{name: name, options: ansible.Options{RackFrom: o.RackFrom}, labels: map[string]label{}}
	if name != "-" {
		r.options.Dir = filepath.Dir(name)
	}
	text, err := decode(data)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", name, err)
	}
	if err := r.read(text); err != nil {
		return Result{}, err
	}
	if len(r.Entries)+len(r.Problems) == 0 {
		return Result{}, errors.New(strings.Join(append(r.Warnings, name+": it names no host"), "\n"))
	}
	if o.RackFrom != "" && (r.Format == Specs || r.Format == List) {
		r.warnf("%s: --rack-from has no effect, because this is neither an Ansible inventory nor CSV", name)
	}
	r.dropRepeats()
	return r.Result, nil
}

// reader gathers one file's Result.
type reader struct {
	Result
	name    string
	options ansible.Options
	// labels has what became of each group or tag so far.
	labels map[string]label
	// labelCount is how many the rows of a table have given out.
	labelCount int
}

func (r *reader) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *reader) position(line int) string { return fmt.Sprintf("%s:%d", r.name, line) }

// decode returns a file's text. What is neither UTF-8 nor marked as UTF-16 is read as Windows-1252, which Excel writes.
func decode(data []byte) (string, error) {
	text := yamlfile.ToUTF8(data)
	switch {
	case strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "\xd0\xcf\x11\xe0"):
		return "", errors.New("it is a workbook or an archive; save the sheet as CSV")
	case strings.Contains(text, "\x00"):
		return "", errors.New("it is not text, or is UTF-16 with no byte order mark; save it as UTF-8")
	case ansible.IsVault(text):
		return "", errors.New("it is encrypted with Ansible Vault; " + viaAnsible)
	case strings.HasPrefix(text, "#!"):
		return "", errors.New("it is a script, which orchctl does not run; " + viaAnsible)
	case !utf8.ValidString(text):
		text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a meaning
	}
	return norm.NFC.String(invisible.Replace(text)), nil
}

func (r *reader) read(text string) error {
	lines := strings.Split(text, "\n")
	first := ""
	isINI := false
	hasUsers := false
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if isBlank(line) {
			continue
		}
		if first == "" && strings.HasPrefix(line, "```") {
			return fmt.Errorf("%s: this line is a Markdown fence; delete it, and the one at the end", r.position(i+1))
		}
		if first == "" {
			first = line
		}
		isINI = isINI || iniLine.MatchString(line)
		hasUsers = hasUsers || strings.Contains(line, "@")
	}
	header, isTable := findHeader(lines, r.options.RackFrom)
	switch {
	case yamlStart.MatchString(first):
		// "Exported: today" may be the title of a table.
		if err := r.readYAML(text); r.Format != "" || !header.certain {
			return err
		}
		return r.readCSV(lines, header)
	case header.certain || isTable && !isINI:
		return r.readCSV(lines, header)
	case isINI || !hasUsers && isList(lines) && ansible.HasVars(r.options.Dir):
		r.Format = AnsibleINI
		return r.takeAnsible(ansible.ReadINI(r.name, text, r.options))
	}
	return r.readList(lines)
}

// isBlank reports whether a trimmed line is empty or a comment.
func isBlank(line string) bool { return line == "" || line[0] == '#' || line[0] == ';' }

func (r *reader) readYAML(text string) error {
	file, documents, err := ansible.Parse(r.name, []byte(text))
	if err != nil || len(documents) == 0 {
		return err
	}
	if hasSpecs(documents) {
		r.readSpecs(documents)
		return file.Err()
	}
	document := documents[0]
	if plugin, ok := document.Lookup("plugin"); ok && plugin.Raw() != "" {
		return fmt.Errorf("%s: it configures an inventory plugin, which orchctl does not run; %s", r.name, viaAnsible)
	}
	switch {
	case !ansible.IsInventory(document):
		return errors.Join(file.Err(), fmt.Errorf("%s: it reads as YAML, but has neither Ansible groups nor a service_type; %s", document.Position(), knownFormats))
	case len(documents) > 1:
		return fmt.Errorf("%s: an Ansible inventory is one YAML document; remove the --- above this line", documents[1].Position())
	case ansible.IsListing(document):
		r.Format = AnsibleJSON
	default:
		r.Format = AnsibleYAML
	}
	return r.takeAnsible(ansible.ReadYAML(r.name, file, document, r.options))
}

func (r *reader) takeAnsible(found ansible.Result, err error) error {
	r.Warnings = found.Warnings
	for _, h := range found.Hosts {
		raw := rawHost{
			position: h.Position, name: h.Name, problems: h.Problems,
			addr: field(h.Addr), user: field(h.User), port: field(h.Port), rack: field(h.Rack), datacenter: field(h.Datacenter),
		}
		for _, group := range h.Groups {
			// A group is a key by itself, whatever is in its name.
			raw.labels = append(raw.labels, r.label("group", group, strings.ReplaceAll(group, "=", "-"), h.Position))
		}
		r.add(raw)
	}
	return err
}
