//go:build e2e

package ui

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

// addStorage gives each of the first racks four disks, a quarter full, and adds the service that stands for them.
func (m *madeUp) addStorage(racks int) *apiv1.Storage {
	const tib = 1 << 40
	storage := apiv1.Storage{
		Service: "ceph", Grade: spec.GradeOK, Health: "HEALTH_OK",
		Disks: apiv1.Disks{Count: 4 * racks, Up: 4 * racks, UsedBytes: 4 * tib * int64(racks), TotalBytes: 16 * tib * int64(racks)},
	}
	for _, rack := range m.fleet.Racks[:racks] {
		disks := apiv1.Disks{Count: 4, Up: 4, UsedBytes: 4 * tib, TotalBytes: 16 * tib}
		storage.Racks = append(storage.Racks, apiv1.StorageRack{Name: rack.Name, Disks: disks})
	}
	m.edit(func() {
		m.fleet.Storage = []apiv1.Storage{storage}
		m.fleet.Services = append(m.fleet.Services, apiv1.MapService{Pending: []apiv1.Pending{}, Warnings: []string{}, Service: apiv1.Service{
			Name: "ceph", State: spec.ServiceRunning, Progress: spec.Done, Since: time.Now(), Revision: 1, Reason: "0 ready, 0 wanted",
		}})
	})
	return &m.fleet.Storage[0]
}

func TestStorageShowsItsHealthItsCapacityAndEachRacksDisks(t *testing.T) {
	m, p := openMadeUp(t, 4, 3)
	p.shows("#verdict", "All well")
	p.has(0, "#storage")

	storage := m.addStorage(3)
	p.shows("#storage .good", "HEALTH_OK")
	p.shows("#storage", "12T of 48T used")
	p.shows("#storage", "12 of 12 disks up")
	assert.InDelta(t, 0.25, eval[float64](t, p, all("#storage progress")+"[0].position"), 0.001)
	p.has(3, ".rack .disks")
	p.shows(".rack[title=r1] .disks", "4.0T of 16T")

	m.edit(func() {
		storage.Grade = spec.GradeWarning
		storage.Health = "<b>HEALTH_WARN</b>"
		storage.Up--
		storage.Racks[1].Up--
	})
	p.shows("#storage .warn", "<b>HEALTH_WARN</b>")
	m.edit(func() { storage.Health = "HEALTH_WARN" })
	p.shows("#verdict", "ceph: HEALTH_WARN")
	p.shows(".rack[title=r2] .disks.warn", "3/4 disks")
	p.choose("service", "ceph")
	p.has(3, "#detail .bar")
	p.shows("#detail .bar.warn", "r2")
	p.shoot("storage")

	m.edit(func() {
		*storage = apiv1.Storage{Service: "ceph", Grade: spec.GradeUnknown, Racks: []apiv1.StorageRack{{Name: "r1", Disks: apiv1.Disks{Count: 4}}}}
	})
	p.shows("#storage", "health unknown")
	p.has(1, ".rack .disks")
	p.has(0, ":is(#storage, .disks, #detail) progress")

	m.edit(func() { m.fleet.Storage = nil })
	p.has(0, "#storage, .disks")
}

func TestAServiceThatWantsNoDaemonsDoesNotLookShortOfThem(t *testing.T) {
	m, p := openMadeUp(t, 4, 3)
	m.addStorage(3)
	const row = `#services a[href="#service=ceph"]`
	p.shows(row, "no daemons")
	p.has(0, row+" progress")

	p.do(chromedp.Click(chromedp.CSS(row)))
	p.shows("#detail h3", "ceph")
	assert.NotRegexp(t, "0 wanted|Rollout|Spread|Daemons", eval[string](t, p, "detail.textContent"))
	p.has(0, "#map.choosing")
}

func TestAThousandHostsWithStorageFitOneScreen(t *testing.T) {
	m, p := openMadeUp(t, 40, 25)
	p.prefer("dark")
	storage := m.addStorage(40)
	m.edit(func() {
		storage.Grade = spec.GradeError
		storage.Health = "HEALTH_ERR"
		storage.Up -= 4
		storage.Racks[30].Up = 0
		m.fleet.Problems = []apiv1.Problem{{Subject: "ceph", Message: "4 disks are down", Next: "orchctl ps"}}
	})
	p.has(40, ".rack .disks")
	p.shows(".rack[title=r31] .disks.bad .mark", "0/4")
	p.choose("service", "ceph")
	p.shows("#detail .bar:first-of-type", "r31")
	assert.True(t, p.mapFits())
	p.shoot("thousand-storage")
}
