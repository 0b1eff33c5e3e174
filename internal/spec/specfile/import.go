package specfile

import (
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/yamlfile"
)

// ReadHost reads one host document by itself, so that a mistake in another does not keep it from being imported.
// skipped is as in a Set.
func ReadHost(document yamlfile.Node) (host inventory.Host, skipped []string, err error) {
	r := reader{source: Source{SkipUnsupported: true}}
	err = document.Try(func(n yamlfile.Node) { host = r.host(n) })
	return host, r.set.Skipped, err
}
