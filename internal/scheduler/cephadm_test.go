package scheduler_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services/ceph"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers for package scheduler's own tests too, which cannot import them
	"github.com/orchd/orchd/internal/spec"
)

func TestNetworksAndNoScheduleRuleHostsOut(t *testing.T) {
	at := func(addr string) []netip.Addr { return []netip.Addr{netip.MustParseAddr(addr)} }
	svc := spec.Service{Type: "rgw", ID: "e", Placement: spec.Placement{MaxPerHost: 1}, Config: ceph.RGWConfig{Common: ceph.Common{Networks: []string{"192.0.2.0/24"}}}}
	plan := scheduler.Schedule(scheduler.Input{Services: []scheduler.Service{{Service: svc}}, Hosts: []scheduler.Host{
		{Host: inventory.Host{Name: "h1", Addresses: at("192.0.2.1"), Labels: inventory.Labels{"_no_schedule": ""}}},
		{Host: inventory.Host{Name: "h2", Addresses: at("198.51.100.2")}},
		{Host: inventory.Host{Name: "h3", Addresses: at("192.0.2.3")}},
	}}).For("rgw.e")
	assert.Equal(t, 1, plan.Pending)
	assert.Equal(t, []string{"h1 has label _no_schedule", "h2 has no address in 192.0.2.0/24", "h3 is at the limit of 1 per host"}, plan.PendingReasons[1:])
}
