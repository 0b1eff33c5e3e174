// Package immutable has maps that are cheap to copy: a change returns a new one, and leaves the old as it was.
package immutable

import (
	"iter"
	"slices"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// Map is ordered by key. The zero value is empty.
type Map[V any] struct{ tree *iradix.Tree[V] }

// Get returns the value of the key, or the zero value.
func (m Map[V]) Get(key string) (value V, found bool) {
	if m.tree == nil {
		return value, false
	}
	return m.tree.Get([]byte(key))
}

// With returns the map with the key set.
func (m Map[V]) With(key string, value V) Map[V] {
	if m.tree == nil {
		m.tree = iradix.New[V]()
	}
	m.tree, _, _ = m.tree.Insert([]byte(key), value)
	return m
}

// Without returns the map with the key deleted.
func (m Map[V]) Without(key string) Map[V] {
	if m.tree != nil {
		m.tree, _, _ = m.tree.Delete([]byte(key))
	}
	return m
}

// All yields the entries in order of key.
func (m Map[V]) All() iter.Seq2[string, V] { return m.under("") }

// under yields the entries whose key starts with the prefix, with that cut off.
func (m Map[V]) under(prefix string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		if m.tree == nil {
			return
		}
		m.tree.Root().WalkPrefix([]byte(prefix), func(key []byte, value V) bool {
			return !yield(string(key[len(prefix):]), value)
		})
	}
}

// Index finds keys by the terms that they have. No term may contain a NUL. The zero value is empty.
type Index struct{ entries Map[struct{}] }

const separator = "\x00"

// Replace returns the index after the key's terms have changed from old to now.
func (x Index) Replace(key string, old, now []string) Index {
	if slices.Equal(old, now) {
		return x
	}
	for _, term := range old {
		x.entries = x.entries.Without(term + separator + key)
	}
	for _, term := range now {
		x.entries = x.entries.With(term+separator+key, struct{}{})
	}
	return x
}

// Keys yields those that have the term, in order.
func (x Index) Keys(term string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range x.entries.under(term + separator) {
			if !yield(key) {
				return
			}
		}
	}
}

// Has reports whether any key has the term.
func (x Index) Has(term string) bool {
	for range x.Keys(term) {
		return true
	}
	return false
}
