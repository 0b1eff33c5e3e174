package cli

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/orchd/orchd/internal/yamlfile"
)

const maxVariablesFile = 1 << 20

// assignment is a line of a file in the manner of .env.
var assignment = regexp.MustCompile(`^(?:export\s+)?([^\s=:]+)\s*=\s*(.*)$`)

// readVariables returns nil if neither flag is given. A later file overrides an earlier one, and --var them all.
func (a *app) readVariables(files, pairs []string) (yamlfile.Variables, error) {
	if len(files)+len(pairs) == 0 {
		return nil, nil
	}
	variables := yamlfile.Variables{}
	for _, name := range files {
		data, err := a.readInput(name, maxVariablesFile)
		if err != nil {
			return nil, err
		}
		read, err := parseVariables(name, data)
		if err != nil {
			return nil, err
		}
		maps.Copy(variables, read)
	}
	for _, pair := range pairs {
		name, value, hasValue := strings.Cut(pair, "=")
		if !hasValue || !utf8.ValidString(value) {
			return nil, fmt.Errorf("--var %q is not NAME=VALUE, in UTF-8", pair)
		}
		variables[name] = value
	}
	return variables, variables.Check()
}

// parseVariables takes a YAML map, or lines of NAME=VALUE if the first is one.
func parseVariables(name string, data []byte) (yamlfile.Variables, error) {
	lines := strings.Split(yamlfile.ToUnixText(data), "\n")
	for _, line := range lines {
		if line = strings.TrimSpace(line); assignment.MatchString(line) && !isBlankOrComment(line) {
			return parseAssignments(name, lines)
		} else if !isBlankOrComment(line) {
			break
		}
	}
	variables := yamlfile.Variables{}
	file, documents := yamlfile.Parse(name, data)
	for i, document := range documents {
		if i > 0 {
			document.Failf("only one document is expected")
			break
		}
		document.Each(func(key, value yamlfile.Node) { variables[key.Literal()] = value.Literal() })
	}
	return variables, file.Err()
}

func isBlankOrComment(line string) bool { return line == "" || strings.HasPrefix(line, "#") }

func parseAssignments(file string, lines []string) (yamlfile.Variables, error) {
	variables := yamlfile.Variables{}
	for i, line := range lines {
		if line = strings.TrimSpace(line); isBlankOrComment(line) {
			continue
		}
		name, value, err := parseAssignment(line)
		if _, twice := variables[name]; twice {
			err = fmt.Errorf("%s is given twice", name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		variables[name] = value
	}
	return variables, nil
}

// parseAssignment takes the quotes off a value, and expands nothing. It refuses what tools that read such files disagree on.
func parseAssignment(line string) (name, value string, err error) {
	parts := assignment.FindStringSubmatch(line)
	if parts == nil || !utf8.ValidString(line) {
		return "", "", errors.New("the line is not NAME=VALUE, in UTF-8")
	}
	name, value = parts[1], parts[2]
	for _, quote := range []string{`"`, `'`} {
		rest, quoted := strings.CutPrefix(value, quote)
		if !quoted {
			continue
		}
		inside, after, closed := strings.Cut(rest, quote)
		if !closed || !isBlankOrComment(strings.TrimSpace(after)) || quote == `"` && strings.Contains(inside, `\`) {
			return "", "", fmt.Errorf("the value of %s has an open quote or an escape; write such a value in a YAML file", name)
		}
		return name, inside, nil
	}
	if strings.Contains(value, " #") || strings.Contains(value, "\t#") {
		return "", "", fmt.Errorf("the value of %s may end in a comment; put it in quotes", name)
	}
	return name, value, nil
}
