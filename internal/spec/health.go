package spec

import "errors"

// Health is what a check or a driver says of one daemon.
type Health struct {
	// Alive daemons take part in the service, so the gate asks their driver before one stops.
	Alive bool
	Ready bool
	// Active daemons do work that another would have to take over.
	Active bool
	// Role and Detail are for people: "standby", "rank 0 of myfs, up:replay".
	Role   string
	Detail string
	// Group is the ID of the service whose work it does. One that Yields loses that work to a daemon of that service.
	Group  string
	Yields bool
}

// ErrUnavailable marks an error that may pass by itself: what a driver
// depends on cannot be asked now. Daemons wait on it rather than fail.
var ErrUnavailable = errors.New("unavailable")
