package importer

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/inventory/importer/hostrange"
)

const maxLabels = 2_000_000

// listItem is a line without its comment.
func listItem(line string) string {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	if isBlank(line) {
		return ""
	}
	return strings.TrimRight(line, ",; \t")
}

func isOneWord(item string) bool {
	return !strings.ContainsAny(item, ",;") && !strings.ContainsFunc(item, unicode.IsSpace)
}

// isList reports whether no line has more than one word.
func isList(lines []string) bool {
	for _, line := range lines {
		if !isOneWord(listItem(line)) {
			return false
		}
	}
	return true
}

// readList reads [USER@]NAME[:PORT] from each line. If most lines have several words, the file is something else.
func (r *reader) readList(lines []string) error {
	r.Format = List
	names := 0
	others := 0
	firstOther := ""
	for i, line := range lines {
		item := listItem(line)
		position := r.position(i + 1)
		switch {
		case item == "":
		case isOneWord(item):
			names++
			raw := rawHost{position: position}
			if at := strings.LastIndexByte(item, '@'); at > 0 {
				raw.user = field{item[:at], "the user before the '@'"}
				item = item[at+1:]
			}
			name, port := hostrange.SplitPort(item)
			raw.name = name
			raw.port = quoted("port", port)
			if err := r.addRange(raw); err != nil {
				return err
			}
		default:
			if others++; others == 1 {
				firstOther = position
			}
			r.Problems = append(r.Problems, Problem{position, "", "the line has several words; write one name a line, or start a comment with #"})
		}
	}
	if others > names {
		return fmt.Errorf("%s: this is not one name, and no row above it is a header such as name,addr,rack; %s", firstOther, knownFormats)
	}
	return nil
}

// addRange adds the host once for each name that its pattern stands for.
func (r *reader) addRange(raw rawHost) error {
	names, err := hostrange.Expand(raw.name)
	if err != nil {
		r.Problems = append(r.Problems, Problem{raw.position, "", err.Error()})
	}
	if len(r.Entries)+len(r.Problems)+len(names) > hostrange.MaxNames {
		return fmt.Errorf("%s: the file has more than %d hosts; split it", raw.position, hostrange.MaxNames)
	}
	r.labelCount += len(names) * len(raw.labels)
	if r.labelCount > maxLabels {
		return fmt.Errorf("%s: the hosts have more than %d labels in all; split the file", raw.position, maxLabels)
	}
	if len(names) > 1 && raw.addr.Text != "" {
		r.Problems = append(r.Problems, Problem{raw.position, "", "a range of names cannot share one address; give each host its own row"})
		return nil
	}
	for _, raw.name = range names {
		r.add(raw)
	}
	return nil
}
