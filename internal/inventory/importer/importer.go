// Package importer reads the lists of hosts that people already keep. It contacts nothing.
package importer

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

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
	AnsibleDir  = "Ansible folder"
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
	invisible = strings.NewReplacer("\ufeff", "", "\u200b", "", "\u00a0", " ", "\x1a", "")
)

// Options changes how a file is read.
type Options struct {
	// RackFrom is the Ansible variable or CSV column that has the rack.
	RackFrom string
	// HasDefaultRack is set if hosts for which the file has no rack are given one.
	HasDefaultRack bool
	// Getenv leads to Ansible's own configuration. If it is nil, none is read.
	Getenv func(string) string
}

// Entry is one host as the file gives it. Addr, Rack, Datacenter, SSH.User and SSH.Port are empty or 0 where the file
// is silent, so that flags, ssh config and what is stored can fill them in.
type Entry struct {
	Host inventory.Host
	// Position is FILE:LINE.
	Position string
	Fallback Fallback
}

// Fallback is how Ansible would reach a host where its Entry is silent. Flags come before it, and the ssh config after.
type Fallback struct {
	User, Jump string
	Port       int
	// SSHConfig is the ssh config file to read in place of the operator's, or "none".
	SSHConfig string
	// UnknownWay says which setting leads to the host in a way that orchd cannot follow, if one does.
	UnknownWay string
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
	r := newReader(name, o)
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
	return r.finish()
}

// finish makes the checks that concern several hosts at once.
func (r *reader) finish() (Result, error) {
	if r.Format == List || r.Format == CSV {
		r.dropTitles()
	}
	if len(r.Entries)+len(r.Problems) == 0 {
		return Result{}, errors.New(strings.Join(append(r.Warnings, r.name+": it names no host"), "\n"))
	}
	if r.options.RackFrom != "" && (r.Format == Specs || r.Format == List) {
		r.warnf("%s: --rack-from has no effect, because this is neither an Ansible inventory nor CSV", r.name)
	}
	r.dropRepeats()
	r.dropRespeltRacks()
	r.warnOfShortNames()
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
	labelCount     int
	hasDefaultRack bool
}

func newReader(name string, o Options) *reader {
	return &reader{name: name, options: ansible.Options{RackFrom: o.RackFrom, Getenv: o.Getenv}, labels: map[string]label{}, hasDefaultRack: o.HasDefaultRack}
}

func (r *reader) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *reader) position(line int) string { return fmt.Sprintf("%s:%d", r.name, line) }

// decode returns a file's text. Bytes that are not UTF-8 stay as they are, and matter only in a value that is used.
func decode(data []byte) (string, error) {
	text := yamlfile.ToUnixText(data)
	switch {
	case strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "\xd0\xcf\x11\xe0"):
		return "", errors.New("it is a workbook or an archive; save the sheet as CSV")
	case strings.Contains(text, "\x00"):
		return "", errors.New("it is not text, or is UTF-16 with no byte order mark; save it as UTF-8")
	case ansible.IsVault(text):
		return "", errors.New("it is encrypted with Ansible Vault; " + viaAnsible)
	case strings.HasPrefix(text, "#!"):
		return "", errors.New("it is a script, which orchctl does not run; " + viaAnsible)
	}
	return norm.NFC.String(invisible.Replace(text)), nil
}

func (r *reader) read(text string) error {
	lines := strings.Split(text, "\n")
	first := ""
	firstLine := 0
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
			firstLine = i + 1
		}
		isINI = isINI || iniLine.MatchString(line)
		hasUsers = hasUsers || strings.Contains(line, "@")
	}
	header, isTable := findHeader(lines, r.options.RackFrom)
	switch {
	case !header.certain && (strings.HasPrefix(first, "//") || strings.HasPrefix(first, "/*")):
		return fmt.Errorf("%s: this line is a comment that starts with %s, which none of the formats has; delete it", r.position(firstLine), first[:2])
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
		found := ansible.New(r.name, r.options)
		if err := found.AddINI(r.name, text); err != nil {
			return err
		}
		return r.takeAnsible(found)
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
	if err := checkInventory(r.name, file, documents); err != nil {
		return err
	}
	r.Format = AnsibleYAML
	if ansible.IsListing(documents[0]) {
		r.Format = AnsibleJSON
		r.options.Dir = "" // a listing has its group_vars and host_vars merged in already
	}
	found := ansible.New(r.name, r.options)
	if err := found.AddYAML(file, documents[0]); err != nil {
		return err
	}
	return r.takeAnsible(found)
}
