package specfile

import (
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// driverFor returns the driver that reads a document. One with a command or an image stays generic when its type gains
// a driver, so that its file keeps working. The types that had a driver in format 1 have never been generic.
func driverFor(document yamlfile.Node, kind string) services.Driver {
	driver := services.Lookup(kind)
	_, neverGeneric := driver.(services.Format1Codec)
	if neverGeneric || driver != nil && !hasCommand(document) {
		return driver
	}
	return services.Lookup(spec.GenericDriver)
}

func hasCommand(document yamlfile.Node) bool {
	body, found := document.Get("spec")
	if !found {
		return false
	}
	_, found = body.Get("command")
	return found || hasImage(body)
}

// hasImage is false for cephadm's key of that name, which is a single value.
func hasImage(body yamlfile.Node) bool {
	image, found := body.Get("image")
	return found && image.IsMap()
}

// predecessorOf names the tool that runs a type of service for which orchd has no driver, if one does.
func predecessorOf(kind string) (tool string, found bool) {
	if services.Lookup(kind) != nil {
		return "", false
	}
	for _, driver := range services.Drivers() {
		if successor, ok := driver.(services.Successor); ok {
			if tool, types := successor.Predecessor(); slices.Contains(types, kind) {
				return tool, true
			}
		}
	}
	return "", false
}

// knownTypes are those that a misspelt service_type may have been meant to be.
func knownTypes() []string {
	var own, foreign []string
	for _, driver := range services.Drivers() {
		if name := services.NameOf(driver); name != spec.GenericDriver {
			own = append(own, name)
		}
		if successor, ok := driver.(services.Successor); ok {
			_, types := successor.Predecessor()
			foreign = append(foreign, types...)
		}
	}
	return slices.Concat(own, []string{"host", "daemon"}, foreign)
}

// onlyForExporters refuses a key that stands beside spec only for a services.Exporter.
func onlyForExporters(n yamlfile.Node) {
	if field.IsEmpty(n) {
		return
	}
	var names []string
	for _, driver := range services.Drivers() {
		if _, ok := driver.(services.Exporter); ok {
			names = append(names, services.NameOf(driver))
		}
	}
	if last := len(names) - 1; last > 0 {
		names = []string{strings.Join(names[:last], ", "), names[last]}
	}
	n.Failf("it is only for %s services", strings.Join(names, " and "))
}
