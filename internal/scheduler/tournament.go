package scheduler

// tournament is a tournament tree: it keeps the least of a fixed number of entries, and replaces one in
// logarithmic time. The zero T is an empty leaf, which loses to any entry.
//
// Unlike in a heap, any number of entries may change their order at once,
// provided that each is set again before the winner is read.
type tournament[T comparable] struct {
	order func(a, b T) int
	// nodes[i] is the winner of nodes[2i] and nodes[2i+1]. The second half are the leaves.
	nodes []T
}

func newTournament[T comparable](entries []T, order func(a, b T) int) *tournament[T] {
	t := &tournament[T]{order: order, nodes: make([]T, 2*max(len(entries), 1))}
	copy(t.nodes[len(entries):], entries)
	for i := len(entries) - 1; i > 0; i-- {
		t.play(i)
	}
	return t
}

// winner returns the least entry, or the zero T if every leaf is empty.
func (t *tournament[T]) winner() T { return t.nodes[1] }

func (t *tournament[T]) at(leaf int) T { return t.nodes[len(t.nodes)/2+leaf] }

func (t *tournament[T]) set(leaf int, entry T) {
	i := len(t.nodes)/2 + leaf
	t.nodes[i] = entry
	for ; i > 1; i /= 2 {
		t.play(i / 2)
	}
}

// play sets node i to the lesser of its children. The left one wins a tie.
func (t *tournament[T]) play(i int) {
	var empty T
	first, second := t.nodes[2*i], t.nodes[2*i+1]
	if first == empty || second != empty && t.order(second, first) < 0 {
		first = second
	}
	t.nodes[i] = first
}

// classTournament keeps the least of one entry for each host class, in an order that may depend on how many daemons
// a service has in the class's rack and datacenter.
//
// Each datacenter has a tree of its own, and their winners meet in a final. So a change in a datacenter's count
// replays only the final, and not every class in that datacenter.
type classTournament[T comparable] struct {
	// entry works out a class's entry anew.
	entry func(*classCount) T
	trees []*tournament[T]
	final *tournament[T]
	// positions has the classes that take part.
	positions map[*classCount]position
	// treeOf has each datacenter's index in trees, which is also its leaf in the final.
	treeOf map[*int]int
}

// position is where a class's entry is in a classTournament.
type position struct{ tree, leaf int }

func newClassTournament[T comparable](classes []*classCount, entry func(*classCount) T, order func(a, b T) int) *classTournament[T] {
	t := &classTournament[T]{
		entry:     entry,
		positions: make(map[*classCount]position, len(classes)),
		treeOf:    map[*int]int{},
	}
	var entries [][]T
	for _, class := range classes {
		tree, known := t.treeOf[class.datacenter]
		if !known {
			tree = len(entries)
			entries = append(entries, nil)
			t.treeOf[class.datacenter] = tree
		}
		t.positions[class] = position{tree: tree, leaf: len(entries[tree])}
		entries[tree] = append(entries[tree], entry(class))
	}
	winners := make([]T, len(entries))
	for i := range entries {
		t.trees = append(t.trees, newTournament(entries[i], order))
		winners[i] = t.trees[i].winner()
	}
	t.final = newTournament(winners, order)
	return t
}

func (t *classTournament[T]) winner() T { return t.final.winner() }

// entryOf returns the class's entry as of its last update, or the zero T if it takes no part.
func (t *classTournament[T]) entryOf(class *classCount) (entry T) {
	if at, takesPart := t.positions[class]; takesPart {
		entry = t.trees[at.tree].at(at.leaf)
	}
	return entry
}

// update has to follow every change in a class. That holds even for one that takes no part,
// since it shares the counts of its rack and datacenter with others that may.
func (t *classTournament[T]) update(changed *classCount) {
	for _, class := range changed.rack.classCounts {
		if at, takesPart := t.positions[class]; takesPart {
			t.trees[at.tree].set(at.leaf, t.entry(class))
			t.replayFinal(at.tree)
		}
	}
	if tree, takesPart := t.treeOf[changed.datacenter]; takesPart {
		t.replayFinal(tree)
	}
}

func (t *classTournament[T]) replayFinal(tree int) { t.final.set(tree, t.trees[tree].winner()) }
