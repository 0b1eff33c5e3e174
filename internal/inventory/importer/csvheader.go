package importer

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxTitleLines is how many lines that are not blank may stand above the header.
	maxTitleLines = 50
	maxHeaderSize = 16 << 10
)

// A role is what a column gives.
type role string

const (
	roleName       role = "name"
	roleAddr       role = "addr"
	roleRack       role = "rack"
	roleDatacenter role = "datacenter"
	roleUser       role = "user"
	rolePort       role = "port"
	roleLabels     role = "labels"
	roleTags       role = "tags"
	roleStatus     role = "status"
	// roleRoom tells racks of one name apart, and roleKind servers from other equipment.
	roleRoom role = "room"
	roleKind role = "role"
)

// titles has each role's column titles in normalized form. A row's value comes from the first rank that has one.
var titles = map[role][][]string{
	roleName: {{"name", "hostname", "host", "devicename", "servername"}},
	roleAddr: {
		{"addr", "address", "ip", "ipaddress", "ipaddr", "primaryip", "primaryipaddress"},
		{"ipv4", "ipv4address", "primaryipv4", "primaryip4"},
		{"ipv6", "ipv6address", "primaryipv6", "primaryip6"},
		{"sship", "sshaddress", "hostip", "serverip"},
		{"mgmtip", "mgmtaddress", "mgmtipaddress", "managementip", "managementaddress", "managementipaddress"},
	},
	roleRack:       {{"rack", "rackname"}, {"rackno", "racknr", "racknumber"}, {"rackid"}},
	roleDatacenter: {{"datacenter", "datacentre", "dc"}, {"site", "sitename"}},
	roleUser:       {{"user", "username", "sshuser"}},
	rolePort:       {{"port", "sshport"}},
	roleLabels:     {{"labels", "label"}},
	roleTags:       {{"tags", "tag"}},
	roleStatus:     {{"status"}},
	roleRoom:       {{"location", "room", "hall", "rackgroup"}},
	roleKind:       {{"role", "devicerole"}},
}

// chosenRank is that of the column that --rack-from names.
const chosenRank = -1

type column struct {
	index, rank int
}

// header is the row that names a table's columns.
type header struct {
	// line counts from 0.
	line      int
	separator rune
	titles    []string
	// columns are in order of rank.
	columns map[role][]column
	// certain is set if the row is neither a comment nor a setting.
	certain bool
}

// normalize makes "Primary IP", "primary_ip" and "PrimaryIP" one.
func normalize(title string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, title)
}

func newCSVReader(text string, separator rune) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma = separator
	rows.FieldsPerRecord = -1
	rows.LazyQuotes = true
	rows.TrimLeadingSpace = separator != '\t' // with tabs, it would swallow empty cells
	return rows
}

// findHeader picks the row and separator that give a name and the most other columns. That skips titles and Excel's "sep=" line.
func findHeader(lines []string, rackFrom string) (best header, found bool) {
	passed, afterName := 0, false
	for i, line := range lines {
		if strings.Trim(line, ",; \t") == "" || len(line) > maxHeaderSize {
			continue
		}
		if passed++; passed > maxTitleLines {
			break
		}
		for _, separator := range ",;\t|" {
			h := parseHeader(line, separator, rackFrom)
			h.line = i
			switch isComment := isBlank(strings.TrimSpace(line)); {
			case len(h.columns[roleName]) == 0 || len(h.columns) <= len(best.columns):
			case len(h.titles) == 1 && (afterName || isComment || !isBareTitle(h.titles[0])):
			case isComment && !nextRowHas(lines[i+1:], separator):
			default:
				h.certain = len(h.columns) > 1 && !isComment && !strings.ContainsAny(line, "{=")
				best, found = h, true
			}
		}
		item := listItem(line)
		afterName = afterName || item != "" && isOneWord(item)
	}
	return best, found
}

// isBareTitle tells the header of a single column from a host that is called host-name, or a YAML key.
func isBareTitle(title string) bool { return !strings.ContainsAny(title, "-.:[") }

func nextRowHas(lines []string, separator rune) bool {
	i := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" && line[0] != '#' })
	return i >= 0 && strings.ContainsRune(lines[i], separator)
}

func parseHeader(line string, separator rune, rackFrom string) header {
	h := header{separator: separator, columns: map[role][]column{}}
	h.titles, _ = newCSVReader(line, separator).Read() // a line that is not CSV has no titles
	for i, title := range h.titles {
		h.titles[i] = strings.TrimSpace(title)
		title = normalize(title)
		if title != "" && title == normalize(rackFrom) {
			h.columns[roleRack] = append(h.columns[roleRack], column{i, chosenRank})
		}
		for role, ranks := range titles {
			if rank := slices.IndexFunc(ranks, func(names []string) bool { return slices.Contains(names, title) }); rank >= 0 {
				h.columns[role] = append(h.columns[role], column{i, rank})
			}
		}
	}
	for _, columns := range h.columns {
		slices.SortStableFunc(columns, func(a, b column) int { return a.rank - b.rank })
	}
	return h
}
