package api

import (
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

// The map has used bytes to usedBits significant bits, which is within 0.4%, and in steps of at least finestStep.
const (
	usedBits   = 8
	finestStep = 1 << 20
)

func renderStorage(storage spec.Storage) apiv1.Storage {
	out := apiv1.Storage{
		Service: storage.Service, Grade: storage.Grade, Health: storage.Health, Observed: storage.Observed,
		Disks: apiv1.Disks{UsedBytes: storage.Used, TotalBytes: storage.Total},
		Racks: list(storage.Racks, renderStorageRack),
	}
	for _, rack := range storage.Racks {
		out.Count += rack.Disks
		out.Up += rack.Up
	}
	return out
}

func renderStorageRack(rack spec.StorageRack) apiv1.StorageRack {
	return apiv1.StorageRack{Name: rack.Name, Disks: apiv1.Disks{Count: rack.Disks, Up: rack.Up, UsedBytes: rack.Used, TotalBytes: rack.Total}}
}

// renderMapStorage rounds the used bytes and leaves the time out, or any write to the cluster and any look at it would send the whole map to every web page again.
func renderMapStorage(storage spec.Storage) apiv1.Storage {
	storage.Observed = time.Time{}
	storage.Capacity = roundUsed(storage.Capacity)
	storage.Racks = list(storage.Racks, func(rack spec.StorageRack) spec.StorageRack {
		rack.Capacity = roundUsed(rack.Capacity)
		return rack
	})
	return renderStorage(storage)
}

// roundUsed takes the used bytes to the nearest step, but not past the total.
func roundUsed(c spec.Capacity) spec.Capacity {
	step := int64(finestStep)
	for c.Used/step >= 1<<usedBits {
		step *= 2
	}
	nearest := (c.Used + step/2) / step * step
	c.Used = min(nearest, c.Total)
	return c
}
