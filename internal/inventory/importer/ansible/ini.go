package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/yamlfile"
)

const maxMistakes = 20

var (
	sectionLine = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childLine   = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	comment     = regexp.MustCompile(`\s[#;]`)

	// Ansible reads a value as a Python literal if it is one, and only then may a comment follow it.
	pythonString = regexp.MustCompile(`^[uU]?(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*(?:#.*)?$`)
	pythonWord   = regexp.MustCompile(`^([-+]?[0-9]+(?:\.[0-9]*)?|True|False|None)\s*(?:#.*)?$`)
	pythonNested = regexp.MustCompile(`^(?:\{\s*['"}]|\[\s*['"\]0-9])`)
)

type iniReader struct {
	*Inventory
	current *group
	kind    string
}

// AddINI reads a file in INI form. Like Ansible, it refuses the file for one line that is malformed.
func (inv *Inventory) AddINI(name, text string) error {
	r := iniReader{Inventory: inv, current: inv.groups[groupUngrouped], kind: "hosts"}
	var errs []error
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		position := fmt.Sprintf("%s:%d", name, i+1)
		err := r.line(line, position)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", position, err))
		}
		// After a bad header, there is no telling what the next lines are.
		if err != nil && (line[0] == '[' || len(errs) == maxMistakes || errors.Is(err, errTooLarge)) {
			break
		}
	}
	return errors.Join(errs...)
}

// checkDeclared finds the misspelt names in sections of vars and children.
func (inv *Inventory) checkDeclared() error {
	var errs []error
	for _, g := range inv.used {
		if !g.declared && len(errs) < maxMistakes {
			g.declared = true
			errs = append(errs, fmt.Errorf("%s: this group has no section of hosts or children; add one, or correct its name", g.position))
		}
	}
	return errors.Join(errs...)
}

func (r *iniReader) line(line, position string) error {
	if match := sectionLine.FindStringSubmatch(line); match != nil {
		return r.section(match[1], match[2], position)
	}
	switch {
	case line[0] == '[' && line[len(line)-1] == ']':
		return errors.New("a section is [GROUP], [GROUP:vars] or [GROUP:children], with no spaces")
	case r.kind == "vars":
		name, text, ok := strings.Cut(line, "=")
		if !ok {
			return errors.New("expected NAME=VALUE in a section of vars")
		}
		return r.setGroupVar(r.current, strings.TrimSpace(name), iniValue{strings.TrimSpace(text), position})
	case r.kind == "children":
		match := childLine.FindStringSubmatch(line)
		if match == nil {
			return errors.New("expected one group's name in a section of children")
		}
		child := r.group(match[1], position)
		child.parents = append(child.parents, r.current)
		r.used = append(r.used, child)
		return nil
	}
	return r.hostLine(line, position)
}

func (r *iniReader) section(name, kind, position string) error {
	r.current = r.group(name, position)
	r.kind = kind
	switch kind {
	case "", "hosts", "children":
		r.current.declared = true
	case "vars":
		r.used = append(r.used, r.current)
	default:
		return errors.New("only vars or children may follow the ':' in a section's name")
	}
	return nil
}

func (r *iniReader) hostLine(line, position string) error {
	words, err := splitWords(line)
	if err != nil {
		return err
	}
	if strings.Contains(words[0], "=") || len(words) > 1 && strings.HasPrefix(words[1], "=") {
		return errors.New("a variable stands where a host is expected; put it after a host's name, or in a section [GROUP:vars]")
	}
	var own vars
	for i, word := range words[1:] {
		name, text, ok := strings.Cut(word, "=")
		if !ok {
			return fmt.Errorf("word %d is not NAME=VALUE; put a value that has spaces in quotes, and start a comment with #", i+2)
		}
		own.set(name, iniValue{text, position}, r.RackFrom)
	}
	return r.addPattern(r.current, words[0], position, own)
}

// splitWords splits a line as Python's shlex does, where # starts a comment even within a word.
// A line that starts with neither a space nor a comment has at least one word.
func splitWords(line string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	var escaped, inWord bool
scan:
	for _, c := range line {
		switch {
		case escaped:
			if quote != 0 && c != quote && c != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(c)
			escaped = false
		case c == '\\' && quote != '\'':
			escaped, inWord = true, true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'':
			quote, inWord = c, true
		case c == '#':
			break scan
		case !unicode.IsSpace(c):
			word.WriteRune(c)
			inWord = true
		case inWord:
			words = append(words, word.String())
			inWord = false
			word.Reset()
		}
	}
	switch {
	case quote != 0:
		return nil, errors.New("a quote is not closed")
	case escaped:
		return nil, errors.New("the line ends in a backslash; a host and its variables go on one line")
	case inWord:
		words = append(words, word.String())
	}
	return words, nil
}

// iniValue is the text after '='.
type iniValue struct{ text, position string }

func (v iniValue) read(keys []string) value {
	text := strings.TrimSpace(v.text)
	if match := pythonString.FindStringSubmatch(text); match != nil {
		text = match[1] + match[2]
	} else if match := pythonWord.FindStringSubmatch(text); match != nil {
		text = strings.TrimPrefix(match[1], "None")
	} else if len(keys) == 0 && comment.MatchString(text) && !jinja.MatchString(text) && !pythonNested.MatchString(text) {
		return value{text: text, flaw: commented, position: v.position}
	}
	// Python's dicts and lists of strings and numbers are YAML too.
	if pythonNested.MatchString(text) {
		if file, documents := yamlfile.Parse("", []byte(text)); file.Err() == nil && len(documents) == 1 {
			return yamlValue{documents[0], v.position}.read(keys)
		}
	}
	return readText(text, v.position, keys)
}
