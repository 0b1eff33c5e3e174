package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/orchd/orchd/internal/spec"
)

var (
	storageHealth = describe("storage_health", "1 for the grade that the storage cluster has.", "service", "grade")
	storageUsed   = describe("storage_used_bytes", "Raw capacity that is used.", "service")
	storageTotal  = describe("storage_total_bytes", "Raw capacity.", "service")
	rackDisks     = describe("storage_rack_disks", "Disks in the rack.", "service", "rack")
	rackDisksUp   = describe("storage_rack_disks_up", "Disks in the rack whose daemons all run.", "service", "rack")
	rackUsed      = describe("storage_rack_used_bytes", "Raw capacity that is used in the rack.", "service", "rack")
	rackTotal     = describe("storage_rack_total_bytes", "Raw capacity in the rack.", "service", "rack")
)

func (g gauges) ofStorage(storage spec.Storage) {
	name := storage.Service
	g.set(storageHealth, 1, name, string(storage.Grade))
	for _, rack := range storage.Racks {
		g.set(rackDisks, rack.Disks, name, rack.Name)
		g.set(rackDisksUp, rack.Up, name, rack.Name)
	}
	// Zeros would make a cluster that does not answer look empty.
	if storage.Grade == spec.GradeUnknown {
		return
	}
	g.bytes(storageUsed, storage.Used, name)
	g.bytes(storageTotal, storage.Total, name)
	for _, rack := range storage.Racks {
		g.bytes(rackUsed, rack.Used, name, rack.Name)
		g.bytes(rackTotal, rack.Total, name, rack.Name)
	}
}

func (g gauges) bytes(desc *prometheus.Desc, value int64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}
