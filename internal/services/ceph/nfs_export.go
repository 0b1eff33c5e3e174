package ceph

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// AnyClient stands alone in an export's clients, and opens it to whoever reaches the port.
const AnyClient = "*"

// The values of an export's Squash.
const (
	// SquashRoot maps a client's root to the anonymous user.
	SquashRoot = "root"
	// SquashNone lets a client's root act as root in the file system.
	SquashNone = "none"
)

var (
	pseudoPattern = regexp.MustCompile(`^(/[A-Za-z0-9_][A-Za-z0-9_.-]*)+$|^/$`)

	errNoFS      = errors.New("pseudo, clients and squash describe the export of a file system, so they need fs")
	errNoClients = errors.New("an export needs clients: list the subnets that may mount it, such as 192.0.2.0/24, " +
		"or '*' for anyone who reaches the port, under spec.clients or with --clients")
)

// Export is the file system that an NFS service exports, and to whom.
type Export struct {
	// A service without an FS exports only what its shared configuration says.
	FS      string   `json:"fs,omitempty"`
	Pseudo  string   `json:"pseudo,omitempty"`
	Clients []string `json:"clients,omitempty"`
	// Squash is SquashRoot or SquashNone. Only an export of format 1 has neither.
	Squash string `json:"squash,omitempty" since:"2"`
}

// explicit spells out what an export of format 1 means: open unless it
// lists clients, and with no squashing. Any other is returned as it is.
func (x Export) explicit() Export {
	if x.FS == "" || x.Squash != "" {
		return x
	}
	x.Squash = SquashNone
	if len(x.Clients) == 0 {
		x.Clients = []string{AnyClient}
	}
	return x
}

// withDefaultSquash squashes root in a new export that does not say otherwise.
func (x Export) withDefaultSquash() Export {
	if x.FS != "" && x.Squash == "" {
		x.Squash = SquashRoot
	}
	return x
}

// openToAll reports whether any client may mount it.
func (x Export) openToAll() bool { return slices.Contains(x.explicit().Clients, AnyClient) }

// edited leaves an export of format 1 as it is unless the edit changes it, so that it can be scaled during an upgrade.
func (x Export) edited(e edit) Export {
	changesFS := e.FS != nil && *e.FS != x.FS
	if !changesFS && e.Clients == nil && e.Squash == nil {
		return x
	}
	x = x.explicit()
	setIfGiven(&x.FS, e.FS)
	if x.FS == "" {
		x = Export{}
	}
	setIfGiven(&x.Clients, e.Clients)
	setIfGiven(&x.Squash, e.Squash)
	if len(x.Clients) == 0 {
		x.Clients = nil // as it reads back from the store, so that revisions compare equal
	}
	return x.withDefaultSquash()
}

func (x Export) validate() error {
	err := validateOptionalName("file system", x.FS)
	for _, client := range x.Clients {
		err = errors.Join(err, validateClient(client))
	}
	return errors.Join(err, validatePseudo(x.Pseudo), x.validateTogether())
}

// validateTogether has the rules that concern more than one value. An export of format 1, which has no Squash, needs no clients.
func (x Export) validateTogether() error {
	switch {
	case x.FS == "" && (x.Pseudo != "" || x.Squash != "" || len(x.Clients) > 0):
		return errNoFS
	case !slices.Contains([]string{"", SquashRoot, SquashNone}, x.Squash):
		return fmt.Errorf("squash %q is neither root nor none", x.Squash)
	case x.Squash != "" && len(x.Clients) == 0:
		return errNoClients
	case len(x.Clients) > 1 && x.openToAll():
		return errors.New("clients has '*', which admits anyone, beside other entries; give one or the other")
	}
	return nil
}

func validateClient(client string) error {
	if client == AnyClient {
		return nil
	}
	return validateNetwork(client)
}

func validatePseudo(path string) error {
	if path != "" && !pseudoPattern.MatchString(path) {
		return fmt.Errorf("pseudo %q is not an absolute path of letters, digits and _.-", path)
	}
	return nil
}
