package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// Map is the whole fleet, as the web page draws it.
type Map struct {
	Cluster    Cluster      `json:"cluster"`
	Racks      []MapRack    `json:"racks"`
	Services   []MapService `json:"services"`
	Storage    []Storage    `json:"storage,omitempty"`
	Operations []Operation  `json:"operations,omitempty" doc:"Those that have not ended."`
	Problems   []Problem    `json:"problems"`
	Warnings   []string     `json:"warnings"`
	Events     []Event      `json:"events" doc:"The newest, oldest first."`
}

// MapRack is a rack and all that is in it.
type MapRack struct {
	Name  string    `json:"name" doc:"RACK, or DATACENTER/RACK."`
	Hosts []MapHost `json:"hosts"`
}

// MapHost is a host and its daemons.
type MapHost struct {
	Name    string      `json:"name"`
	Addr    string      `json:"addr"`
	Reach   string      `json:"reach" enum:"unknown,online,offline,error"`
	Status  string      `json:"status,omitempty" doc:"What an operator has set."`
	Reason  string      `json:"reason,omitempty"`
	Daemons []MapDaemon `json:"daemons"`
}

// MapDaemon is the little that the map needs of a daemon.
type MapDaemon struct {
	Name     string           `json:"name"`
	Service  string           `json:"service"`
	Ordinal  int              `json:"ordinal"`
	State    spec.DaemonState `json:"state" enum:"Creating,Running,Failed,Stopped,Unknown,Removing"`
	Reason   string           `json:"reason,omitempty"`
	Role     string           `json:"role,omitempty"`
	Revision int              `json:"revision"`
}

// MapService is a service, with what holds it up.
type MapService struct {
	Service
	Pending    []Pending      `json:"pending"`
	Warnings   []string       `json:"warnings"`
	RolledBack *spec.Rollback `json:"rolled_back,omitempty"`
	Canaries   int            `json:"canaries,omitempty" doc:"How many daemons may have its revision until that is promoted. Left out unless it waits for that."`
}

// NewLink asks for a login link.
type NewLink struct {
	TTLSeconds int64 `json:"ttl_seconds,omitempty" minimum:"0" maximum:"31622400" doc:"How long the browser stays logged in; 0 is 30 days."`
}

// Link logs a browser in, at https://SERVER/ui/#login=SECRET.
type Link struct {
	Secret         string    `json:"secret"`
	Server         string    `json:"server" doc:"The address of the server that made it. Any other takes it too."`
	Expires        time.Time `json:"expires"`
	SessionExpires time.Time `json:"session_expires"`
}

// Session stands in for a token, with role viewer, for as long as that token is good.
type Session struct {
	Secret  string    `json:"secret"`
	Expires time.Time `json:"expires"`
}

// Target is one port of one daemon, in the form of Prometheus's http_sd.
type Target struct {
	Targets []string     `json:"targets"`
	Labels  TargetLabels `json:"labels"`
}

// TargetLabels are for relabelling.
type TargetLabels struct {
	Service    string `json:"__meta_orchd_service"`
	Daemon     string `json:"__meta_orchd_daemon"`
	Ordinal    string `json:"__meta_orchd_ordinal"`
	Port       string `json:"__meta_orchd_port_name"`
	Host       string `json:"__meta_orchd_host"`
	HostStatus string `json:"__meta_orchd_host_status"`
	Rack       string `json:"__meta_orchd_rack"`
	Datacenter string `json:"__meta_orchd_datacenter"`
}
