package lifecycle

import (
	"testing"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

func TestMissingData(t *testing.T) {
	const starts = "Stopped, working: installing"
	missing := func(loss string) string {
		return "Failed, failed: its data is missing: /data/db.0 on h1 is " + loss + "; it starts by itself once the data is back"
	}
	emptied := member(spec.DataHeld, hostapi.FolderEmpty)
	noAnswer := member(spec.DataHeld, "")
	verdicts{
		{"its folder is gone", steps{stopped, member(spec.DataMade, hostapi.FolderMissing)}, missing("not there")},
		{"even while it runs", steps{dataGone}, missing("not there")},
		{"it has held files and is empty", steps{stopped, emptied}, missing("empty")},
		{"a process may empty its own", steps{emptied}, isReady},
		{"but is not restarted on that", steps{emptied, restarted}, missing("empty")},
		{"it never held any", steps{stopped, member(spec.DataMade, hostapi.FolderEmpty)}, starts},
		{"it was never made", steps{stopped, member(spec.DataUnclaimed, hostapi.FolderMissing)}, starts},
		{"it is no member yet, and its host would refuse the install", steps{preparing, absent, dataGone}, missing("not there")},
		{"it is no member yet, and has had no folder", steps{preparing, absent, member(spec.DataUnclaimed, hostapi.FolderMissing)}, "Creating, working: installing"},
		{"a disk that does not answer changes nothing", steps{stopped, dataGone, poll, noAnswer}, missing("not there")},
		{"its return forgets the failed starts", steps{stopped, acts(errBroken, dataGone), dataBack}, starts},
		{"an operator accepts the loss", steps{stopped, dataGone, poll, acceptsLoss, restarted}, "Creating, working: installing"},
	}.check(t)
}
