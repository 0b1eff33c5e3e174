package spec

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Requires is what is put on a host before a daemon starts there.
type Requires struct {
	Packages Packages `json:"packages,omitzero"`
	// Users are system users, each with a group of its name.
	Users   []string `json:"users,omitempty"`
	Sysctls Sysctls  `json:"sysctls,omitempty"`
}

// Packages are sorted names, by package manager.
type Packages struct {
	Apt []string `json:"apt,omitempty"`
	Dnf []string `json:"dnf,omitempty"`
	// A host that has the program UnlessProgram and these libraries needs no package, wherever it got them. Only drivers set them.
	UnlessProgram   string   `json:"-"`
	UnlessLibraries []string `json:"-"`
}

// IsZero reports whether nothing is required.
func (r Requires) IsZero() bool { return r.Packages.IsZero() && len(r.Users)+len(r.Sysctls) == 0 }

// IsZero reports whether there are none.
func (p Packages) IsZero() bool { return len(p.Apt)+len(p.Dnf) == 0 }

// byManager is Packages without its methods.
type byManager Packages

// MarshalJSON writes one list if that serves both managers, as a spec may.
func (p Packages) MarshalJSON() ([]byte, error) {
	if slices.Equal(p.Apt, p.Dnf) {
		return json.Marshal(p.Apt)
	}
	return json.Marshal(byManager(p))
}

// UnmarshalJSON implements json.Unmarshaler. Like the store, it refuses a field that it does not know.
func (p *Packages) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte("[")) {
		err := json.Unmarshal(text, &p.Apt)
		p.Dnf = p.Apt
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*byManager)(p))
}

// Sysctls are the values of kernel settings, by their names with dots.
type Sysctls map[string]string

// Names lists them in order.
func (s Sysctls) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Conflict returns the first name to which the other gives a different value, or "".
func (s Sysctls) Conflict(other Sysctls) (first string) {
	for name, value := range s {
		if theirs, has := other[name]; has && theirs != value && (first == "" || name < first) {
			first = name
		}
	}
	return first
}
