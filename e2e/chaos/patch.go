package chaos

import "github.com/orchd/orchd/e2e/overlay"

const (
	hostFile  = "internal/helper/host.go"
	batchFile = "internal/helper/batch.go"
)

func importsTap(file string) overlay.Patch {
	return overlay.Before(file, `"github.com/orchd/orchd/internal/hostapi/wire"`, `"github.com/orchd/orchd/e2e/chaos/tap"`)
}

// WithTap has the helper call package tap. A request takes no notice of the end of its session, so only the fence can stop a late one.
var WithTap = []overlay.Patch{
	importsTap(hostFile),
	overlay.Before(hostFile, "if r.Batch != nil || r.Log != nil {", "defer tap.Catch(r)(&reply, &err)"),
	{File: hostFile, Old: "h.raiseFence(ctx, mainLane, fence)", New: "h.raiseFence(context.WithoutCancel(ctx), mainLane, fence)"},
	importsTap(batchFile),
	overlay.Before(batchFile, "b.deleteDaemons(leaving)", "tap.Hold(tap.BeforeDelete)"),
	overlay.Before(batchFile, "b.pruneArtifacts(work.Prune)", "tap.Hold(tap.BeforeInstall)"),
	overlay.Before(batchFile, "b.startAll(ctx, installs)", "tap.Hold(tap.BeforeStart)"),
}
