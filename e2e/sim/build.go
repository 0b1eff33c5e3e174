// Package sim builds and runs the simulation. Each seed is one process of the program in ./round, which
// plays its rounds on a fake clock. docs/chaos.md has the method.
package sim

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orchd/orchd/e2e/overlay"
)

var (
	//go:embed runtime.go.txt
	runtimeAdditions string
	//go:embed context.go.txt
	contextAdditions string
	//go:embed hooks.go.txt
	roundHooks string
)

// runtimePatches make a round repeatable, and give each server a wall clock of its own. They build on the fake
// clock of testing/synctest, which alone leaves the order of goroutines, maps and select to chance.
func runtimePatches(goroot string) []overlay.Patch {
	in := func(file string) string { return filepath.Join(goroot, "src/runtime", file) }
	inContext := func(file string) string { return filepath.Join(goroot, "src/context", file) }
	return []overlay.Patch{
		{File: in("simulation.go"), New: runtimeAdditions},
		{File: "e2e/sim/round/hooks.go", New: roundHooks},

		// Every random choice follows from the seed.
		{File: in("rand.go"), Old: "func rand() uint64 {", New: "func rand() uint64 {\nif isSimulated() { return simulatedRand() }"},
		{File: in("select.go"), Old: "cheaprandn(uint32(norder + 1))", New: "uint32(rand() % uint64(norder+1))"},
		{File: in("time.go"), Old: "t.rand = cheaprand()", New: "t.rand = uint32(simulatedRand())"},
		{File: in("alg.go"), Old: "hashkey[i] = uintptr(bootstrapRand())", New: "hashkey[i] = uintptr(simulatedRand())"},
		{File: in("alg.go"), Old: "\tkey[i] = bootstrapRand()", New: "\tkey[i] = simulatedRand()"},

		// Nor does a pointer's address decide anything, as it would as a map's key.
		{File: in("malloc.go"), Old: "uintptr(bootstrapRand()), 64", New: "uintptr(simulatedRand()), 64"},
		{File: inContext("simulation.go"), New: contextAdditions},
		{File: inContext("context.go"), Old: "children map[canceler]struct{}", New: "children map[canceler]int"},
		{File: inContext("context.go"), Old: "make(map[canceler]struct{})", New: "make(map[canceler]int)"},
		{File: inContext("context.go"), Old: "p.children[child] = struct{}{}", New: "p.children[child] = nextChild()"},
		{File: inContext("context.go"), Old: "for child := range c.children {", New: "for _, child := range oldestFirst(c.children) {"},

		// A round collects no garbage, so much of its time would go to faults on small pages.
		overlay.Before(in("mem_linux.go"), "// Disable huge pages if the GODEBUG for it is set.", "sysHugePageOS(v, n)"),

		// Real time decides nothing: no goroutine is preempted, and no mutex changes its mode.
		{File: in("proc.go"), Old: `const haveSysmon = GOARCH != "wasm"`, New: "const haveSysmon = false"},
		{File: in("sema.go"), Old: "func internal_sync_nanotime() int64 {\n\treturn nanotime()", New: "func internal_sync_nanotime() int64 {\n\treturn 1"},

		// The fake clock goes on while a goroutine waits for a mutex, whose holder may be asleep.
		overlay.Before(in("runtime2.go"), "waitReasonSynctestSelect:        true,",
			"waitReasonSyncMutexLock: true, waitReasonSyncRWMutexRLock: true, waitReasonSyncRWMutexLock: true,"),

		// A goroutine inherits its wall clock, which can jump while the monotonic one does not.
		overlay.Before(in("runtime2.go"), "bubble  *synctestBubble", "wallOffset *int64"),
		overlay.Before(in("proc.go"), "newg.bubble = callergp.bubble", "newg.wallOffset = callergp.wallOffset"),
		{File: in("time.go"), Old: "return sec, nsec, 0\n", New: "return simulatedNow(bubble.now)\n"},
	}
}

// Build compiles a round's program into the folder, from the checkout with any further patches.
func Build(ctx context.Context, checkout, folder string, patches ...overlay.Patch) (program string, err error) {
	// Go patches nothing in its module cache, where a toolchain that it has downloaded is. So that gets another name.
	printed, err := goCommand(ctx, checkout, "go", "env", "GOROOT").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	goroot := filepath.Join(folder, "goroot")
	if err := os.Symlink(strings.TrimSpace(string(printed)), goroot); err != nil {
		return "", err
	}
	texts, err := overlay.Apply(checkout, slices.Concat(runtimePatches(goroot), patches))
	if err != nil {
		return "", err
	}
	listing, err := overlay.Write(folder, texts)
	if err != nil {
		return "", err
	}
	program = filepath.Join(folder, "round")
	build := goCommand(ctx, checkout, filepath.Join(goroot, "bin/go"), "build", "-trimpath", "-ldflags=-w", "-overlay", listing, "-o", program, "./e2e/sim/round")
	build.Env = append(os.Environ(), "GOROOT="+goroot, "GOTOOLCHAIN=local", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return program, nil
}

func goCommand(ctx context.Context, checkout, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir = checkout
	return cmd
}
