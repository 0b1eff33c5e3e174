package control

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

func (dg *diagnoser) checkOperations() {
	for _, op := range dg.view.State.OpenOperations() {
		problem := Problem{Subject: op.Name(), Message: op.Reason, Since: op.HeldUp}
		switch {
		case op.State == spec.OperationFailed:
			problem.Since = dg.lastEvent("OperationFailed", "")
			problem.Next = fmt.Sprintf("orchctl operation show %d, and then resume or cancel it", op.ID)
			dg.add(problem)
		case op.Blocked(time.Now()):
			problem.Next = fmt.Sprintf("orchctl operation show %d", op.ID)
			dg.add(problem)
		case op.State == spec.OperationPaused:
			dg.warnf("%s (%s) is paused; orchctl operation resume %d lets it go on", op.Name(), op.Kind(), op.ID)
		}
	}
}
