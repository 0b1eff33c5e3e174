package scheduler

// bracket finds the first of a fixed number of entries, as a knockout does. The
// zero T is an empty place. Entries may change in what orders them, any number
// at once, provided that each is set again before the winner is read.
type bracket[T comparable] struct {
	order func(a, b T) int
	// nodes[i] is the winner of nodes[2i] and nodes[2i+1]. The second half are the places.
	nodes []T
}

func newBracket[T comparable](entries []T, order func(a, b T) int) *bracket[T] {
	b := &bracket[T]{order, make([]T, 2*max(len(entries), 1))}
	copy(b.nodes[len(entries):], entries)
	for i := len(entries) - 1; i > 0; i-- {
		b.play(i)
	}
	return b
}

func (b *bracket[T]) winner() T { return b.nodes[1] }

func (b *bracket[T]) at(place int) T { return b.nodes[len(b.nodes)/2+place] }

func (b *bracket[T]) set(place int, entry T) {
	i := len(b.nodes)/2 + place
	for b.nodes[i] = entry; i > 1; i /= 2 {
		b.play(i / 2)
	}
}

func (b *bracket[T]) play(i int) {
	var empty T
	first, second := b.nodes[2*i], b.nodes[2*i+1]
	if first == empty || second != empty && b.order(second, first) < 0 {
		first = second
	}
	b.nodes[i] = first
}

// league finds the first of the entries that a service's cells put forward, in
// an order that may look at the counts of their racks and datacenters. Each
// datacenter has a bracket to itself, so that its count decides only the final.
type league[T comparable] struct {
	entry     func(*cell) T
	final     *bracket[T]
	divisions []*bracket[T]
	places    map[*cell]leaguePlace
	// divisionOf goes by a cell's datacenter.
	divisionOf map[*int]int
}

type leaguePlace struct{ division, place int }

func newLeague[T comparable](cells []*cell, entry func(*cell) T, order func(a, b T) int) *league[T] {
	l := &league[T]{entry: entry, places: make(map[*cell]leaguePlace, len(cells)), divisionOf: map[*int]int{}}
	var entries [][]T
	for _, c := range cells {
		division, known := l.divisionOf[c.datacenter]
		if !known {
			division, entries = len(entries), append(entries, nil)
			l.divisionOf[c.datacenter] = division
		}
		l.places[c] = leaguePlace{division, len(entries[division])}
		entries[division] = append(entries[division], entry(c))
	}
	winners := make([]T, len(entries))
	for i := range entries {
		l.divisions = append(l.divisions, newBracket(entries[i], order))
		winners[i] = l.divisions[i].winner()
	}
	l.final = newBracket(winners, order)
	return l
}

func (l *league[T]) winner() T { return l.final.winner() }

// entryOf is what the cell last put forward.
func (l *league[T]) entryOf(c *cell) (entry T) {
	if at, plays := l.places[c]; plays {
		entry = l.divisions[at.division].at(at.place)
	}
	return entry
}

// update has to follow every change in a cell, even in one that does not play: its rack or datacenter may.
func (l *league[T]) update(changed *cell) {
	for _, c := range changed.rack.cells {
		if at, plays := l.places[c]; plays {
			l.divisions[at.division].set(at.place, l.entry(c))
			l.promote(at.division)
		}
	}
	if division, plays := l.divisionOf[changed.datacenter]; plays {
		l.promote(division)
	}
}

func (l *league[T]) promote(division int) { l.final.set(division, l.divisions[division].winner()) }
