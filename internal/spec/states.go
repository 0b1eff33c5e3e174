package spec

import "slices"

// ServiceState is where a service stands in its lifecycle.
type ServiceState string

// The service states. docs/states.md says what each means.
const (
	ServiceNew      ServiceState = "New"
	ServiceCreating ServiceState = "Creating"
	ServiceRunning  ServiceState = "Running"
	ServicePending  ServiceState = "Pending"
	ServiceUpdating ServiceState = "Updating"
	ServiceDegraded ServiceState = "Degraded"
	ServiceFailed   ServiceState = "Failed"
	ServiceStopped  ServiceState = "Stopped"
	ServiceDeleting ServiceState = "Deleting"
)

// leadsTo is the lifecycle: every change of state that may happen.
var leadsTo = map[ServiceState][]ServiceState{
	ServiceNew:      {ServiceCreating, ServicePending, ServiceFailed, ServiceStopped, ServiceDeleting},
	ServiceCreating: {ServiceRunning, ServicePending, ServiceFailed, ServiceStopped, ServiceDeleting},
	ServiceRunning:  {ServiceUpdating, ServiceDegraded, ServicePending, ServiceFailed, ServiceStopped, ServiceDeleting},
	ServicePending:  {ServiceCreating, ServiceUpdating, ServiceRunning, ServiceDegraded, ServiceFailed, ServiceStopped, ServiceDeleting},
	ServiceUpdating: {ServiceRunning, ServicePending, ServiceDegraded, ServiceFailed, ServiceStopped, ServiceDeleting},
	ServiceDegraded: {ServiceUpdating, ServiceRunning, ServiceFailed, ServiceStopped, ServiceDeleting},
	ServiceFailed:   {ServiceCreating, ServiceRunning, ServicePending, ServiceUpdating, ServiceDegraded, ServiceStopped, ServiceDeleting},
	ServiceStopped:  {ServiceCreating, ServiceRunning, ServicePending, ServiceUpdating, ServiceDegraded, ServiceFailed, ServiceDeleting},
	ServiceDeleting: {},
}

// Toward returns the state to enter on the way to target: target itself if the
// lifecycle allows it, else a state between the two, else s.
func (s ServiceState) Toward(target ServiceState) ServiceState {
	if s == target || slices.Contains(leadsTo[s], target) {
		return target
	}
	for _, via := range leadsTo[s] {
		if via != ServiceFailed && via != ServicePending && via != ServiceStopped && slices.Contains(leadsTo[via], target) {
			return via
		}
	}
	return s
}

// DaemonState is what is known of a daemon now.
type DaemonState string

// The daemon states. Running means ready.
const (
	DaemonCreating DaemonState = "Creating"
	DaemonRunning  DaemonState = "Running"
	DaemonFailed   DaemonState = "Failed"
	DaemonStopped  DaemonState = "Stopped"
	DaemonUnknown  DaemonState = "Unknown"
	DaemonRemoving DaemonState = "Removing"
	// DaemonCompleted is for a job's daemon whose last run succeeded.
	DaemonCompleted DaemonState = "Completed"
)

// Progress tells a waiting client whether more is going to happen.
type Progress string

// The kinds of progress. Only Working changes without help from outside.
const (
	Done    Progress = "done"
	Working Progress = "working"
	Blocked Progress = "blocked"
	Failed  Progress = "failed"
)

// And is the progress of two things taken together.
func (p Progress) And(other Progress) Progress {
	order := []Progress{Done, Blocked, Failed, Working}
	return order[max(slices.Index(order, p), slices.Index(order, other))]
}
