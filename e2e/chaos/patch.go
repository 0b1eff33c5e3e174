package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Patch replaces a text that stands once in a file of package helper. The rig builds with
// such copies in place of the files, so that orchd itself has no tap and no switch for the fence.
type Patch struct{ File, Old, New string }

func before(file, line, added string) Patch { return Patch{file, line, added + "\n" + line} }

func importsTap(file string) Patch {
	return before(file, `"github.com/orchd/orchd/internal/hostapi/wire"`, `"github.com/orchd/orchd/e2e/chaos/tap"`)
}

// WithTap calls package tap. A request takes no notice of the end of its session, so only the fence can stop a late one.
var WithTap = []Patch{
	importsTap("host.go"),
	before("host.go", "if r.Batch != nil || r.Log != nil {", "defer tap.Catch(r)(&reply, &err)"),
	{"host.go", "h.raiseFence(ctx, mainLane, fence)", "h.raiseFence(context.WithoutCancel(ctx), mainLane, fence)"},
	importsTap("batch.go"),
	before("batch.go", "b.deleteDaemons(leaving)", "tap.Hold(tap.BeforeDelete)"),
	before("batch.go", "b.pruneArtifacts(work.Prune)", "tap.Hold(tap.BeforeInstall)"),
	before("batch.go", "b.startAll(ctx, installs)", "tap.Hold(tap.BeforeStart)"),
}

// WithoutFence takes out the refusals of late commands.
var WithoutFence = []Patch{
	{"fence.go", "if err == nil && compareLeaders(fence, stored.Fence) < 0 {", "if _ = stored; false {"},
	{"fence.go", "if !isAbove(fence, stored.Fence) {", "if false {"},
}

// Apply returns the patched texts by their paths, below the top of the checkout.
func Apply(checkout string, patches []Patch) (map[string]string, error) {
	texts := map[string]string{}
	for _, p := range patches {
		file := filepath.Join("internal/helper", p.File)
		if texts[file] == "" {
			text, err := os.ReadFile(filepath.Join(checkout, file))
			if err != nil {
				return nil, err
			}
			texts[file] = string(text)
		}
		if found := strings.Count(texts[file], p.Old); found != 1 {
			return nil, fmt.Errorf("cannot patch %s: it has %q %d times, and not once", file, p.Old, found)
		}
		texts[file] = strings.Replace(texts[file], p.Old, p.New, 1)
	}
	return texts, nil
}
