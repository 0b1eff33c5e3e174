package control

import (
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/store"
)

// Export writes the hosts and services as specs that Apply takes. It leaves out those that are on their way out.
func Export(state store.State) string {
	var documents []string
	for h := range state.Hosts.All() {
		if h.Status != inventory.Offline {
			documents = append(documents, yamlOf(specfile.ForHost(h)))
		}
	}
	for svc := range state.Services.All() {
		if !svc.Deleting && svc.Owner == "" {
			documents = append(documents, exportText(svc))
		}
	}
	return strings.Join(documents, "---\n")
}

func exportText(svc spec.Service) string { return yamlOf(specfile.ForService(svc)) }

// ExportService writes one service as a spec.
func ExportService(state store.State, name string) (string, error) {
	svc, err := FindService(state, name)
	if err != nil {
		return "", err
	}
	return exportText(svc), nil
}

// Revision is one that a service has kept.
type Revision struct {
	spec.Revision
	Current bool
	// Daemons is how many run it.
	Daemons int
	// Diff is from the kept revision before it.
	Diff []string
}

// History lists a service's kept revisions, oldest first.
func History(state store.State, name string) (history []Revision, err error) {
	svc, err := FindService(state, name)
	if err != nil {
		return nil, err
	}
	running := map[int]int{}
	for _, d := range state.DaemonsOf(name) {
		running[d.Revision]++
	}
	previous := ""
	for _, r := range state.RevisionsOf(name) {
		revision := Revision{Revision: r, Current: r.Number == svc.Revision, Daemons: running[r.Number]}
		text := exportText(svc.Running(r))
		if previous != "" {
			revision.Diff = diffLines(name, previous, text)
		}
		previous = text
		history = append(history, revision)
	}
	return history, nil
}
