package generic

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// This file reads what a service needs of its hosts, and what it may do there.

// docs/limits.md lists these.
const (
	maxPackages    = 256
	maxUsers       = 32
	maxGroups      = 32
	maxSysctls     = 64
	maxSysctlValue = 256
)

var (
	// apt takes a name that ends in "-" as one to remove.
	packageName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9+._-]{0,126}[A-Za-z0-9+])?$`)
	// These are the names that useradd takes on every system.
	systemUserName = regexp.MustCompile(`^[a-z_][a-z0-9_-]{0,31}$`)
	// A slash stands for a dot in an interface's name, as in sysctl.d(5).
	sysctlName = regexp.MustCompile(`^[a-z0-9_]+(\.[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*)+$`)
)

// sortedNames reads a list whose order means nothing, so that another order is no new revision.
func sortedNames(into *[]string, most int, check func(string) error) field.Reader {
	return field.Limited(most, func(n yamlfile.Node) {
		field.List(into, check)(n)
		*into = spec.SortedSet(*into)
	})
}

func (r *reader) requires(n yamlfile.Node) {
	if !n.IsMap() {
		n.Failf("it takes packages, users and sysctls, as in {packages: [curl]}")
		return
	}
	n.Map(yamlfile.Fields{
		"packages": r.packages,
		"users":    sortedNames(&r.Requires.Users, maxUsers, validateSystemUser),
		"sysctls":  field.Limited(maxSysctls, r.sysctls),
	})
}

func (r *reader) packages(n yamlfile.Node) {
	packages := &r.Requires.Packages
	apt, dnf := sortedNames(&packages.Apt, maxPackages, validatePackage), sortedNames(&packages.Dnf, maxPackages, validatePackage)
	if n.IsMap() {
		n.Map(yamlfile.Fields{"apt": apt, "dnf": dnf})
		return
	}
	apt(n)
	packages.Dnf = packages.Apt
}

func validatePackage(name string) error {
	if !packageName.MatchString(name) {
		return fmt.Errorf("%q is not a package's name; give names alone, in a list, with no version or pattern", name)
	}
	return nil
}

func validateSystemUser(name string) error {
	if !systemUserName.MatchString(name) {
		return fmt.Errorf("%q is not a name for a system user: start with a letter, and use at most 32 lower-case letters, digits, '-' and '_'", name)
	}
	return nil
}

func validateGroup(name string) error {
	if inventory.ValidateUser(name) != nil {
		return fmt.Errorf("%q is not a group's name or number", name)
	}
	return nil
}

// validateUser also takes USER:GROUP for an image.
func (r *reader) validateUser(name string) error {
	if user, group, both := strings.Cut(name, ":"); both && r.hasImage {
		return cmp.Or(inventory.ValidateUser(user), validateGroup(group))
	}
	return inventory.ValidateUser(name)
}

func (r *reader) sysctls(n yamlfile.Node) {
	n.Each(func(key, value yamlfile.Node) {
		name := key.String()
		// The kernel parts a value's numbers with tabs.
		text := strings.Join(strings.Fields(value.String()), " ")
		switch {
		case !sysctlName.MatchString(name) || len(name) > maxPath:
			key.Failf("%q is not a sysctl's name, such as vm.max_map_count", name)
		case !value.IsScalar():
		case slices.Contains([]string{"true", "false", "yes", "no"}, strings.ToLower(text)):
			value.Failf("the kernel takes 1 or 0, and not %s", text)
		case text == "" || len(text) > maxSysctlValue || strings.ContainsFunc(text, unicode.IsControl):
			value.Failf("it needs a value of at most %d bytes, with no control character", maxSysctlValue)
		}
		if r.Requires.Sysctls == nil {
			r.Requires.Sysctls = spec.Sysctls{}
		}
		r.Requires.Sysctls[name] = text
	})
}

func (r *reader) capabilities(n yamlfile.Node) {
	for _, item := range n.Items() {
		name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(item.String())), "CAP_")
		if item.IsScalar() && !slices.Contains(spec.Capabilities, name) {
			item.Failf("%q%s is not a capability", item.String(), words.DidYouMean(name, spec.Capabilities))
		}
		r.Capabilities = append(r.Capabilities, name)
	}
	r.Capabilities = spec.SortedSet(r.Capabilities)
}
