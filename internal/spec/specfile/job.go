package specfile

import (
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/spec/schedule"
	"github.com/orchd/orchd/internal/yamlfile"
)

const maxRetries = 100

func readJob(n yamlfile.Node) *spec.Job {
	var job spec.Job
	n.Map(yamlfile.Fields{
		"schedule": field.Checked(&job.Schedule, func(text string) error {
			_, err := schedule.Parse(text, "")
			return err
		}),
		"time_zone": field.Checked(&job.TimeZone, func(name string) error {
			_, err := schedule.Zone(name)
			return err
		}),
		"timeout": field.Parsed(&job.Timeout),
		"retries": field.Number(&job.Retries, 0, maxRetries),
	})
	if _, scheduled := n.Get("schedule"); job.TimeZone != "" && !scheduled {
		n.Failf("it has a time_zone and no schedule, so it would run at once")
	}
	return &job
}

// checkJob refuses what has no meaning for a process that runs to its end.
func checkJob(document yamlfile.Node, svc spec.Service) {
	if svc.Job == nil {
		refuseEmptyJob(document)
		return
	}
	at, _ := document.Get("job")
	traits := svc.Traits()
	var hasHealth bool
	if body, found := document.Get("spec"); found {
		_, hasHealth = body.Get("health")
	}
	switch {
	case svc.DriverName() != spec.GenericDriver:
		at.Failf("only a service with spec.command or spec.image can be a job")
	case traits.Stateful:
		at.Failf("a job cannot be stateful; data_dir keeps its files")
	case hasHealth:
		at.Failf("a job has no health check; its exit status says how it went")
	case traits.JoinsInTurn() || traits.LeavesInTurn() || traits.BeforeRollout:
		at.Failf("a job has no hooks; after puts it behind another job")
	case svc.Update.Canary != spec.Portion{}:
		at.Failf("a job has no canaries")
	case svc.Unmanaged:
		at.Failf("a job cannot be unmanaged; orchctl service pause holds it")
	}
}

// refuseEmptyJob is for "job:" with no value. Like any empty key it would count as not given, and the command would be restarted for ever.
func refuseEmptyJob(document yamlfile.Node) {
	document.Each(func(key, value yamlfile.Node) {
		if key.String() == "job" && value.IsNull() {
			value.Failf("it is empty; write job: {} to run once for each revision, or delete the key")
		}
	})
}
