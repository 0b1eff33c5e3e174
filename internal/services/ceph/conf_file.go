package ceph

import (
	"maps"
	"slices"
	"strings"
)

// confFile is a ceph.conf: the options of each section, by name.
type confFile map[string]map[string]string

// parseConf reads one as Ceph does. A '#' or ';' starts a comment, unless it is quoted or escaped.
func parseConf(text string) confFile {
	file := confFile{}
	section := ""
	for line := range strings.Lines(joinContinued(text)) {
		if name, isHeading := sectionOf(line); isHeading {
			section = name
		} else if name, value, isOption := optionOf(line); isOption {
			if file[section] == nil {
				file[section] = map[string]string{}
			}
			file[section][name] = value
		}
	}
	return file
}

// continuation joins a line to the next.
const continuation = "\\\n"

func joinContinued(text string) string { return strings.ReplaceAll(text, continuation, "") }

// statementsOf has each line as it is written, with those that continue it. Each is ended, so that any line may follow it.
func statementsOf(text string) (statements []string) {
	var statement strings.Builder
	for line := range strings.Lines(text) {
		statement.WriteString(line)
		if strings.HasSuffix(line, "\n") && !strings.HasSuffix(line, continuation) {
			statements = append(statements, statement.String())
			statement.Reset()
		}
	}
	switch last := statement.String(); {
	case last == "":
		return statements
	case strings.HasSuffix(last, `\`):
		return append(statements, last+" \n")
	default:
		return append(statements, last+"\n")
	}
}

func globalOptions(text string) map[string]string { return parseConf(text)["global"] }

func sectionOf(line string) (name string, isHeading bool) {
	rest, isHeading := strings.CutPrefix(strings.TrimSpace(line), "[")
	name, _, _ = strings.Cut(rest, "]")
	return strings.TrimSpace(name), isHeading
}

// optionOf spells the name with '_', for which Ceph also takes ' ' and '-'.
func optionOf(line string) (name, value string, isOption bool) {
	name, value, isOption = strings.Cut(line, "=")
	if !isOption || strings.ContainsAny(name, "#;") {
		return "", "", false
	}
	name = strings.Join(strings.Fields(strings.ReplaceAll(name, "-", " ")), "_")
	return name, unquote(strings.TrimSpace(value)), true
}

func unquote(text string) string {
	ends := "#;"
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		ends, text = text[:1], text[1:]
	}
	var value []byte
	for i := 0; i < len(text) && !strings.Contains(ends, text[i:i+1]); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		value = append(value, text[i])
	}
	return strings.TrimSpace(string(value))
}

// setting is a line of a ceph.conf that Ceph reads back as the same value.
func setting(name, value string) string {
	if strings.ContainsAny(value, `#;"'\`) {
		value = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return name + " = " + value
}

// withMonHost returns the text of a ceph.conf with this value for mon_host, and everything else as it was.
func withMonHost(text, monHost string) string {
	wanted := "\t" + setting("mon_host", monHost) + "\n"
	var edited strings.Builder
	placed := false
	for _, statement := range statementsOf(text) {
		line := joinContinued(statement)
		if name, _, _ := optionOf(line); name == "mon_host" {
			continue
		}
		edited.WriteString(statement)
		if section, isHeading := sectionOf(line); isHeading && section == "global" && !placed {
			edited.WriteString(wanted)
			placed = true
		}
	}
	if !placed {
		edited.WriteString("[global]\n" + wanted)
	}
	return edited.String()
}

// settingsOf has a line for each option, in order of name.
func settingsOf(options map[string]string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		lines = append(lines, setting(name, options[name]))
	}
	return lines
}
