// Package apiv1 has the bodies of version 1 of the HTTP API. Lists are never null.
package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// Host is an enrolled host.
type Host struct {
	Name       string            `json:"name"`
	Addr       string            `json:"addr"`
	Rack       string            `json:"rack" doc:"Empty for a host in the default rack."`
	Datacenter string            `json:"datacenter"`
	Labels     map[string]string `json:"labels"`
	Taints     []string          `json:"taints"`
	SSH        SSH               `json:"ssh"`
	Status     string            `json:"status" enum:"unknown,online,offline,error,cordoned,draining,maintenance" doc:"What an operator has set, or else its reach."`
	Reach      string            `json:"reach" enum:"unknown,online,offline,error"`
	Supervisor string            `json:"supervisor" enum:"systemd,process"`
	Dir        string            `json:"dir" doc:"orchd's folder on the host."`
	Reason     string            `json:"reason"`
	Daemons    []string          `json:"daemons"`
	Facts      *Facts            `json:"facts,omitempty" doc:"What it last reported. There are none until it has answered the leader."`
	Capacity   *Resources        `json:"capacity,omitempty" doc:"From its spec, or else from its facts."`
	Reserved   Resources         `json:"reserved" doc:"Kept for its system."`
	Free       *Resources        `json:"free,omitempty" doc:"Its capacity, less what is reserved and the resources of its daemons. It is negative where those have been raised past it."`
}

// Resources are amounts of CPU and memory.
type Resources struct {
	CPU    float64 `json:"cpu" doc:"In CPUs."`
	Memory int64   `json:"memory" doc:"In bytes."`
}

// Facts describe a machine.
type Facts struct {
	OS        string `json:"os" example:"Debian GNU/Linux 12 (bookworm)"`
	OSID      string `json:"os_id" example:"debian"`
	OSVersion string `json:"os_version" example:"12"`
	Kernel    string `json:"kernel"`
	Arch      string `json:"arch" example:"amd64"`
	CPUs      int    `json:"cpus"`
	Memory    uint64 `json:"memory" doc:"In bytes."`
	Disks     []Disk `json:"disks"`
}

// Disk is a block device that has hardware, real or virtual, behind it.
type Disk struct {
	Path       string `json:"path"`
	Model      string `json:"model"`
	Size       uint64 `json:"size" doc:"In bytes."`
	Rotational bool   `json:"rotational"`
}

// SSH is how orchd logs in to a host.
type SSH struct {
	User        string `json:"user"`
	Port        int    `json:"port"`
	Jump        string `json:"jump"`
	Sudo        bool   `json:"sudo"`
	Fingerprint string `json:"fingerprint" doc:"Of the pinned host key."`
}

// HostEdit changes the fields that it has.
type HostEdit struct {
	Addr       *string  `json:"addr,omitempty"`
	Rack       *string  `json:"rack,omitempty"`
	Datacenter *string  `json:"datacenter,omitempty"`
	User       *string  `json:"user,omitempty"`
	Port       *int     `json:"port,omitempty"`
	Jump       *string  `json:"jump,omitempty" doc:"[USER@]HOST[:PORT], or several with commas; empty for none."`
	Trust      Trust    `json:"trust,omitzero"`
	NoSudo     *bool    `json:"no_sudo,omitempty" doc:"Run daemons as the user who logs in."`
	Supervisor *string  `json:"supervisor,omitempty" enum:"systemd,process"`
	HostKey    string   `json:"host_key,omitempty" doc:"The key to pin: a SHA256: fingerprint or a public key."`
	Labels     []string `json:"labels,omitempty" doc:"KEY[=VALUE] sets a label and KEY- removes it."`
	Taints     []string `json:"taints,omitempty" doc:"KEY[=VALUE]:EFFECT sets a taint and KEY- removes it."`
}

// Hosts names the hosts of an action.
type Hosts struct {
	Hosts  []string `json:"hosts" minItems:"1"`
	Fenced bool     `json:"host_is_fenced,omitempty" doc:"For retire: the operator has made sure that nothing runs on them."`
}

// Service is a service and how it is doing.
type Service struct {
	Name              string            `json:"name"`
	Driver            string            `json:"driver" doc:"generic, or else the type."`
	State             spec.ServiceState `json:"state" enum:"New,Creating,Running,Pending,Updating,Degraded,Failed,Stopped,Deleting"`
	Reason            string            `json:"reason"`
	Since             time.Time         `json:"since"`
	Progress          spec.Progress     `json:"progress" enum:"done,working,blocked,failed" doc:"Only working changes by itself."`
	Wanted            int               `json:"wanted"`
	Ready             int               `json:"ready"`
	Revision          int               `json:"revision"`
	Placement         string            `json:"placement"`
	PlacedBy          Placer            `json:"placed_by" enum:"scheduler,driver,nobody" doc:"What gives it daemons. A service that stands for a whole cluster has none."`
	Paused            bool              `json:"paused"`
	Stopped           bool              `json:"stopped,omitempty" doc:"An operator has stopped it."`
	StaysThroughDrain bool              `json:"stays_through_drain,omitempty" doc:"It runs on every host of the fleet, drained ones too."`
	Job               bool              `json:"job,omitempty" doc:"Its daemons run to their end. Those that can run count as ready."`
	Set               string            `json:"set,omitempty" doc:"The group of files that it was applied with."`
}

// Placer is what gives a service its daemons.
type Placer string

// The placers.
const (
	PlacedByScheduler Placer = "scheduler"
	PlacedByDriver    Placer = "driver"
	PlacedByNobody    Placer = "nobody"
)

// ServiceDetail is a service with its daemons.
type ServiceDetail struct {
	Service
	Activity   *Activity      `json:"activity,omitempty" doc:"Left out unless its driver has work for it outside its daemons."`
	Daemons    []Daemon       `json:"daemons"`
	Pending    []Pending      `json:"pending"`
	Warnings   []string       `json:"warnings"`
	Data       []Data         `json:"data" doc:"What its removed daemons have left."`
	RolledBack *spec.Rollback `json:"rolled_back,omitempty" doc:"Why the last rollout was taken back, if it was."`
	View       uint64         `json:"view" doc:"Pass it as after to wait for news."`
}

// Activity is how far that work has come.
type Activity struct {
	Progress spec.Progress `json:"progress" enum:"done,working,blocked,failed"`
	Reason   string        `json:"reason"`
	Behind   bool          `json:"behind,omitempty" doc:"Its driver has yet to act on the latest change to its cluster."`
}

// Data is a folder that a removed daemon has left.
type Data struct {
	Daemon  string    `json:"daemon"`
	Ordinal int       `json:"ordinal"`
	Host    string    `json:"host"`
	Path    string    `json:"path"`
	Fate    spec.Fate `json:"fate" enum:"retire,set-aside,leave,purge,fenced,released"`
}

// ServiceEdit changes the fields that it has.
type ServiceEdit struct {
	Placement *string  `json:"placement,omitempty" doc:"Replaces the count, count_per_host, label, hosts and host_pattern." example:"3 label:mds"`
	Count     *int     `json:"count,omitempty"`
	Label     *string  `json:"label,omitempty" doc:"Empty to select by no label."`
	Ceph      CephEdit `json:"ceph,omitzero"`
}

// Daemon is a daemon and how it is doing.
type Daemon struct {
	Placed
	State     spec.DaemonState `json:"state" enum:"Creating,Running,Failed,Stopped,Unknown,Removing,Completed"`
	Reason    string           `json:"reason"`
	Progress  spec.Progress    `json:"progress" enum:"done,working,blocked,failed"`
	Job       bool             `json:"job,omitempty" doc:"It has a process only during a run."`
	Stopped   bool             `json:"stopped,omitempty" doc:"An operator has stopped it, so it stays down until one starts it."`
	Foreign   bool             `json:"foreign,omitempty" doc:"Ceph lists it, and orchd did not start it. Only a list by type has these."`
	Role      string           `json:"role" doc:"For an MDS: active, standby or standby-replay."`
	PID       int              `json:"pid"`
	Started   *time.Time       `json:"started" doc:"When its process started, by its host's clock. Null unless it runs."`
	Restarts  int              `json:"restarts" doc:"How often it has been started again after a death, since orchd last stopped it."`
	CPU       float64          `json:"cpu" doc:"The CPUs that it and its children have used over the last few seconds."`
	Memory    int64            `json:"memory" doc:"Their resident memory, in bytes."`
	Revision  int              `json:"revision"`
	Stale     bool             `json:"stale" doc:"Whether it runs with inputs that have changed since it started."`
	Ports     map[string]int   `json:"ports"`
	Why       string           `json:"why" doc:"Why it was put on its host."`
	HookError string           `json:"hook_error" doc:"Why before_remove last kept it from leaving."`
	Misplaced string           `json:"misplaced" doc:"Why it may not stay there, and yet does."`
	Log       []string         `json:"log" doc:"The end of a failed daemon's log."`
}

// Placed says where a daemon is.
type Placed struct {
	Name    string `json:"name"`
	Service string `json:"service"`
	Ordinal int    `json:"ordinal"`
	Host    string `json:"host"`
	Rack    string `json:"rack"`
}

// NewDaemon asks for one more daemon, on a host.
type NewDaemon struct {
	Host string   `json:"host"`
	Name string   `json:"name,omitempty" doc:"Names it SERVICE.NAME."`
	Ceph CephEdit `json:"ceph,omitzero" doc:"Changes the whole service, as in an update."`
}

// Event is one thing that happened.
type Event struct {
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Service string    `json:"service"`
	Daemon  string    `json:"daemon"`
	Host    string    `json:"host"`
	Message string    `json:"message"`
	Repeats int       `json:"repeats" doc:"How many earlier events like it this one stands for."`
}

// Status sums up the cluster and the fleet.
type Status struct {
	Cluster       Cluster        `json:"cluster"`
	Hosts         int            `json:"hosts"`
	HostsOnline   int            `json:"hosts_online"`
	HostsByStatus map[string]int `json:"hosts_by_status" doc:"How many are cordoned, draining and in maintenance."`
	Services      []Service      `json:"services"`
	Storage       []Storage      `json:"storage,omitempty"`
	Operations    []Operation    `json:"operations,omitempty" doc:"Those that have not ended."`
	Problems      []Problem      `json:"problems"`
	Warnings      []string       `json:"warnings"`
}

// Problem is something that needs an operator.
type Problem struct {
	Subject  string     `json:"subject"`
	Message  string     `json:"message"`
	Since    time.Time  `json:"since,omitzero"`
	Next     string     `json:"next" doc:"What to run."`
	Affected []Affected `json:"affected,omitempty" doc:"The daemons that the problem of a host or a storage cluster is the cause for. Their services have no problem of their own for that."`
}

// Affected is a daemon whose trouble follows from a problem.
type Affected struct {
	Daemon  string `json:"daemon"`
	Service string `json:"service"`
	Next    string `json:"next,omitempty" doc:"What to run if the host stays as it is."`
}
