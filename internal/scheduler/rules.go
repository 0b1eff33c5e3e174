package scheduler

import "github.com/orchd/orchd/internal/spec"

// obstacle is what keeps a daemon off a host, said of one host and of many, and what would lift it.
type obstacle struct{ one, many, fix string }

func (o obstacle) none() bool { return o.one == "" }

func is(what, fix string) obstacle    { return obstacle{"is " + what, "are " + what, fix} }
func has(what, fix string) obstacle   { return obstacle{"has " + what, "have " + what, fix} }
func lacks(what, fix string) obstacle { return obstacle{"lacks " + what, "lack " + what, fix} }

func lacksLabel(label string) obstacle {
	return lacks("label "+label, "orchctl host label HOST "+label)
}

func lacksProgram(program string) obstacle {
	return lacks("the program "+program, "install "+program+" on a host, or name its package in requires")
}

// whyNotReceive says what keeps one more daemon off the host, in the end state so far.
func (p *planner) whyNotReceive(cand *candidate) obstacle {
	switch {
	case !cand.notReceive.none():
		return cand.notReceive
	case p.fillsHost(cand.count):
		return p.hostFull
	case p.fillsRack(cand.rack.count):
		return p.rackFull
	}
	return p.whyNotShare(cand.machine)
}

func (p *planner) fillsHost(count int) bool { return p.hostCap > 0 && count >= p.hostCap }

func (p *planner) fillsRack(count int) bool {
	return p.placement.MaxPerRack > 0 && count >= p.placement.MaxPerRack
}

// whyNotChosen is whyNotReceive for the scheduler's own choices, which also follow the default label and strict spread.
func (p *planner) whyNotChosen(cand *candidate) obstacle {
	if !cand.labelled {
		return p.unlabelled
	}
	if why := p.whyNotReceive(cand); !why.none() {
		return why
	}
	return p.whySkewed(cand.classCount, p.levels.least)
}

// whyNotClass is whyNotChosen for those of the class's hosts whose allocations are no obstacle.
func (p *planner) whyNotClass(c *classCount, least int) obstacle {
	switch {
	case !c.labelled:
		return p.unlabelled
	case !c.notReceive.none():
		return c.notReceive
	case p.fillsRack(c.rack.count):
		return p.rackFull
	}
	return p.whySkewed(c, least)
}

// whySkewed says why strict spread rules the class's hosts out, given the count in the emptiest rack.
func (p *planner) whySkewed(c *classCount, least int) obstacle {
	switch {
	case p.placement.Spread != spec.Strict:
	case !c.racked:
		return p.rackless
	case c.rack.count+1-least > p.placement.AllowedSkew():
		return p.tooUneven
	}
	return obstacle{}
}

func (p *planner) wanted() int {
	return wantedOf(p.svc, len(p.live), func() int { return len(p.view.matching) })
}
