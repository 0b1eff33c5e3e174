package services

import (
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/yamlfile"
)

// Document is one service in a spec file, as its driver reads it. Package field has readers for the values.
type Document interface {
	// Service has the type and the ID.
	Service() spec.Service
	// Node is the whole document.
	Node() yamlfile.Node
	// Read reads the document's keys: the driver's own, most often just spec, and those that every service has.
	// ReadConfig calls it exactly once.
	Read(own yamlfile.Fields, gaps ...Gap)
	// ReadNested reads a mapping below the top, in which the keys of the gaps may stand too.
	ReadNested(n yamlfile.Node, own yamlfile.Fields, gaps ...Gap)
	// ReadForeign is ReadNested for a mapping to which another tool adds keys from release to release.
	// One that is not known counts as unsupported, unless it may be a mistake or is vital.
	ReadForeign(n yamlfile.Node, own yamlfile.Fields, isVital func(key string) bool, gaps ...Gap)
	// Unsupported refuses something, or lists it as skipped if the operator allows that.
	Unsupported(n yamlfile.Node, what, why string)
	// AddSecret has a value that the document carries stored as a secret.
	AddSecret(name string, value []byte)
	// Hash returns the SHA-256 of a file that the document names as an artifact's source.
	Hash(source string) (string, error)
	// Text returns the content of a file that the document names as a template's source.
	Text(source string) (string, error)
	// Image returns one that the document names.
	Image(source spec.ImageSource) (spec.Image, error)
	// TemplateBudget is shared by all the documents of one reading.
	TemplateBudget() *tmpl.Budget
}

// Gap is a group of another tool's keys that orchd lacks for one reason. No message quotes their values, which may be passwords.
type Gap struct {
	// Keys are separated by spaces.
	Keys string
	Why  string
	// Vital reports whether going without the value could turn TLS off or widen access, so that it cannot be skipped. It may be nil.
	Vital func(yamlfile.Node) bool
}
