package services

import (
	"slices"
	"sync"

	"github.com/orchd/orchd/internal/spec"
)

var registry struct {
	sync.RWMutex
	inOrder []Driver
	byName  map[string]Driver
}

// Register makes a driver known under the name that its config gives, which is also the type of its services.
// It panics if the name is taken. Package drivers registers the drivers that orchd comes with.
func Register(driver Driver) {
	registry.Lock()
	defer registry.Unlock()
	name := NameOf(driver)
	if _, taken := registry.byName[name]; taken {
		panic("services: driver " + name + " is registered twice")
	}
	if registry.byName == nil {
		registry.byName = map[string]Driver{}
	}
	registry.byName[name] = driver
	registry.inOrder = append(registry.inOrder, driver)
}

// NameOf returns the name under which a driver is registered.
func NameOf(driver Driver) string { return driver.ZeroConfig().Driver() }

// Lookup returns the driver of the name, or nil.
func Lookup(name string) Driver {
	registry.RLock()
	defer registry.RUnlock()
	return registry.byName[name]
}

// Of returns the driver of a service.
func Of(svc spec.Service) Driver { return Lookup(svc.DriverName()) }

// Drivers lists the drivers in the order of their registration.
func Drivers() []Driver {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Clone(registry.inOrder)
}
