package overlay

// WithoutFence takes out a host's refusals of late commands.
var WithoutFence = []Patch{
	{"internal/hostapi/wire/fence.go", "cmp.Compare(f.Seq, last.Seq)) > 0", "cmp.Compare(f.Seq, last.Seq)) > 0 || true"},
	{"internal/hostapi/wire/fence.go", "return f.compareLeaders(last) < 0", "return false"},
}
