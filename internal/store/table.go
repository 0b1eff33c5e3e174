package store

import (
	"iter"
	"reflect"
	"slices"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"github.com/orchd/orchd/internal/immutable"
)

// Row is what a Table holds. Rows are shared between states, so never change
// one's maps or slices in place.
type Row interface {
	Key() string
}

// Table is a persistent map, ordered by key: changing a copy leaves the original as it was.
type Table[T Row] struct {
	tree *iradix.Tree[T]
	// index finds the keys of rows by the terms that indexTerms gives them.
	index immutable.Index
	// touched lists the keys written since the table was last committed.
	touched *touch
}

type touch struct {
	key      string
	previous *touch
}

// delta is a change to one table, as it is stored.
type delta[T Row] struct {
	Put    []T      `json:"put,omitempty"`
	Delete []string `json:"delete,omitempty"`
}

func (t Table[T]) rows() *iradix.Tree[T] {
	if t.tree == nil {
		return iradix.New[T]()
	}
	return t.tree
}

// Len counts the rows.
func (t Table[T]) Len() int { return t.rows().Len() }

// Get returns the row with the key.
func (t Table[T]) Get(key string) (row T, found bool) {
	if t.tree == nil {
		return row, false
	}
	return t.tree.Get([]byte(key))
}

// All yields the rows in order of key, as they were when it was called.
func (t Table[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		t.rows().Root().Walk(func(_ []byte, row T) bool { return !yield(row) })
	}
}

// Under lists the rows whose key starts with the prefix, in order of key.
func (t Table[T]) Under(prefix string) (rows []T) {
	t.rows().Root().WalkPrefix([]byte(prefix), func(_ []byte, row T) bool {
		rows = append(rows, row)
		return false
	})
	return rows
}

// Keys lists the keys in order.
func (t Table[T]) Keys() []string {
	keys := make([]string, 0, t.Len())
	for row := range t.All() {
		keys = append(keys, row.Key())
	}
	return keys
}

// Where lists the rows that match, in order of key.
func (t Table[T]) Where(match func(T) bool) []T {
	var found []T
	for row := range t.All() {
		if match(row) {
			found = append(found, row)
		}
	}
	return found
}

// Put adds or replaces a row. Putting an equal row is no change.
func (t *Table[T]) Put(row T) {
	old, existed := t.Get(row.Key())
	if existed && reflect.DeepEqual(old, row) {
		return
	}
	t.tree, _, _ = t.rows().Insert([]byte(row.Key()), row)
	t.index = t.index.Replace(row.Key(), termsOf(old, existed), indexTerms(row))
	t.touched = &touch{row.Key(), t.touched}
}

// Delete removes the row with the key, if there is one.
func (t *Table[T]) Delete(key string) {
	tree, old, existed := t.rows().Delete([]byte(key))
	if !existed {
		return
	}
	t.tree = tree
	t.index = t.index.Replace(key, indexTerms(old), nil)
	t.touched = &touch{key, t.touched}
}

func termsOf(row Row, exists bool) []string {
	if !exists {
		return nil
	}
	return indexTerms(row)
}

// indexed lists the rows that have the term, in order of key.
func (t Table[T]) indexed(term string) (rows []T) {
	for key := range t.index.Keys(term) {
		row, _ := t.Get(key)
		rows = append(rows, row)
	}
	return rows
}

// export returns the uncommitted writes, or with whole set, every row.
func (t Table[T]) export(whole bool) delta[T] {
	if whole {
		return delta[T]{Put: slices.Collect(t.All())}
	}
	return t.since(nil)
}

// ChangedFrom lists the rows that have been put since the table was copied from base, in order of key.
func (t Table[T]) ChangedFrom(base Table[T]) []T { return t.since(base.touched).Put }

func (t Table[T]) since(oldest *touch) (d delta[T]) {
	for _, key := range t.touchedSince(oldest) {
		if row, ok := t.Get(key); ok {
			d.Put = append(d.Put, row)
		} else {
			d.Delete = append(d.Delete, key)
		}
	}
	return d
}

// touchedSince lists the keys written after the oldest write, in order.
func (t Table[T]) touchedSince(oldest *touch) (keys []string) {
	for at := t.touched; at != oldest && at != nil; at = at.previous {
		keys = append(keys, at.key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// with returns the table after a committed change.
func (t Table[T]) with(d delta[T]) Table[T] {
	if len(d.Put)+len(d.Delete) == 0 {
		return Table[T]{tree: t.tree, index: t.index}
	}
	txn, index := t.rows().Txn(), t.index
	for _, key := range d.Delete {
		old, existed := txn.Delete([]byte(key))
		index = index.Replace(key, termsOf(old, existed), nil)
	}
	for _, row := range d.Put {
		old, existed := txn.Insert([]byte(row.Key()), row)
		index = index.Replace(row.Key(), termsOf(old, existed), indexTerms(row))
	}
	return Table[T]{tree: txn.Commit(), index: index}
}

// Same reports whether the two are one table, with no write between them.
func (t Table[T]) Same(other Table[T]) bool { return t.tree == other.tree }
