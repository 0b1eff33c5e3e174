package control

import (
	"reflect"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/yamlfile"
)

// diffSpecs compares templates, not what they render to, so it holds no secret.
func diffSpecs(base, state store.State) []string {
	hosts := diffTable("host ", base.Hosts, state.Hosts, specfile.ForHost)
	return append(hosts, diffTable("", base.Services, state.Services, specfile.ForService)...)
}

// diffTable covers the rows that are new or changed.
func diffTable[T store.Row](prefix string, base, now store.Table[T], document func(T) specfile.Document) (lines []string) {
	for _, row := range now.ChangedFrom(base) {
		before := ""
		if old, existed := base.Get(row.Key()); existed {
			if reflect.DeepEqual(old, row) {
				continue
			}
			before = yamlOf(document(old))
		}
		lines = append(lines, diffLines(prefix+row.Key(), before, yamlOf(document(row)))...)
	}
	return lines
}

// diffLines is a unified diff without its first line, which only says "diff".
func diffLines(name, before, after string) []string {
	text := string(diff.Diff(name, []byte(before), name, []byte(after)))
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")[1:]
}

func yamlOf(document specfile.Document) string {
	text, _ := yamlfile.Marshal(document) // it holds only what has been read from YAML
	return string(text)
}
