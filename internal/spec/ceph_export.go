package spec

import (
	"errors"
	"fmt"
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

var errNoClients = errors.New("an export needs clients: list the subnets that may mount it, such as 192.0.2.0/24, " +
	"or '*' for anyone who reaches the port, under spec.clients or with --clients")

// WithExplicitExport spells out what an export of format 1 means: open unless it
// lists clients, and with no squashing. Anything else is returned as it is.
func (c Ceph) WithExplicitExport() Ceph {
	if c.FS == "" || c.Squash != "" {
		return c
	}
	c.Squash = SquashNone
	if len(c.Clients) == 0 {
		c.Clients = []string{AnyClient}
	}
	return c
}

// WithDefaultSquash squashes root in a new export that does not say otherwise.
func (c Ceph) WithDefaultSquash() Ceph {
	if c.FS != "" && c.Squash == "" {
		c.Squash = SquashRoot
	}
	return c
}

// OpenToAll reports whether there is an export that any client may mount.
func (c Ceph) OpenToAll() bool { return slices.Contains(c.WithExplicitExport().Clients, AnyClient) }

// validateExport lets an export of format 1, which has no Squash, do without clients.
func (c Ceph) validateExport() error {
	switch {
	case c.FS == "" && (c.Pseudo != "" || c.Squash != "" || len(c.Clients) > 0):
		return errors.New("pseudo, clients and squash describe the export of a file system, so they need fs")
	case c.Pseudo != "" && !pseudoPattern.MatchString(c.Pseudo):
		return fmt.Errorf("pseudo %q is not an absolute path of letters, digits and _.-", c.Pseudo)
	case !slices.Contains([]string{"", SquashRoot, SquashNone}, c.Squash):
		return fmt.Errorf("squash %q is neither root nor none", c.Squash)
	case c.Squash != "" && len(c.Clients) == 0:
		return errNoClients
	case len(c.Clients) > 1 && c.OpenToAll():
		return errors.New("clients has '*', which admits anyone, beside other entries; give one or the other")
	}
	return nil
}
