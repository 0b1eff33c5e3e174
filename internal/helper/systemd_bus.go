package helper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	// privateSocket needs no D-Bus daemon. On it, systemd sends every signal without being asked.
	privateSocket = "/run/systemd/private"
	systemdName   = "org.freedesktop.systemd1"
	managerPath   = "/org/freedesktop/systemd1"
	manager       = systemdName + ".Manager."
	// ownUnitPaths starts the object paths of the units orchd-*.
	ownUnitPaths = managerPath + "/unit/orchd_2d"

	// callWait allows for a reload on a busy host.
	callWait = 90 * time.Second
	// connectWait allows for a systemd that is replacing itself, as at an upgrade of its package.
	connectWait  = 20 * time.Second
	connectRetry = 100 * time.Millisecond
)

// bus is the connection to systemd. It is made when it is needed, and again after systemd has replaced itself.
type bus struct {
	// onChange hears that one of orchd's units may have changed.
	onChange func()
	exits    exits

	connecting sync.Mutex
	conn       *dbus.Conn

	mu sync.Mutex
	// jobsEnded is closed, and replaced, whenever a job of one of orchd's units ends or the connection does.
	jobsEnded chan struct{}
}

func newBus(onChange func()) *bus { return &bus{onChange: onChange, jobsEnded: make(chan struct{})} }

// hearSignal goes by the names in a signal. A false match only leads to a question.
func (b *bus) hearSignal(raw []byte) {
	has := func(text string) bool { return bytes.Contains(raw, []byte(text)) }
	switch {
	case has(ownUnitPaths) && has("PropertiesChanged"):
		b.exits.hear(raw)
		b.onChange()
	case has("JobRemoved") && has(unitPrefix):
		b.hearJobEnd()
	}
}

// hearJobEnd is also for the end of the connection, with which a job's end may have been lost.
func (b *bus) hearJobEnd() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.jobsEnded)
	b.jobsEnded = make(chan struct{})
	b.onChange()
}

// nextJobEnd returns a channel that closes when a job may have ended.
func (b *bus) nextJobEnd() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.jobsEnded
}

func (b *bus) connect(ctx context.Context) (*dbus.Conn, error) {
	b.connecting.Lock()
	defer b.connecting.Unlock()
	if b.conn != nil && b.conn.Connected() {
		return b.conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	for {
		conn, err := b.dial(ctx)
		if err == nil {
			b.conn = conn
			return conn, nil
		}
		if neverConnected := b.conn == nil; neverConnected || !pause(ctx, connectRetry) {
			return nil, err
		}
	}
}

func (b *bus) dial(ctx context.Context) (*dbus.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", privateSocket)
	if err != nil {
		return nil, err
	}
	conn, err := dbus.NewConn(newSignalFilter(socket, b.hearSignal, b.hearJobEnd))
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	defer keep()
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))}); err != nil {
		conn.Close()
		return nil, err
	}
	// systemd leaves a first message unread if it arrives with the end of the login, until another follows.
	for {
		briefly, cancel := context.WithTimeout(ctx, connectRetry)
		err := conn.Object(systemdName, managerPath).CallWithContext(briefly, "org.freedesktop.DBus.Peer.Ping", 0).Err
		cancel()
		if err == nil {
			return conn, nil
		}
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			conn.Close()
			return nil, err
		}
	}
}

// call makes one call, and makes it again if the connection ends under it. Each of orchd's is safe to repeat.
func (b *bus) call(ctx context.Context, object dbus.ObjectPath, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(ctx, callWait)
	defer cancel()
	for {
		conn, err := b.connect(ctx)
		if err != nil {
			return &dbus.Call{Err: fmt.Errorf("systemd does not answer: %w", err)}
		}
		call := conn.Object(systemdName, object).CallWithContext(ctx, method, 0, args...)
		if _, refused := errors.AsType[dbus.Error](call.Err); call.Err == nil || refused {
			return call
		}
		if !pause(ctx, connectRetry) || conn.Connected() {
			return &dbus.Call{Err: fmt.Errorf("systemd does not answer: %w", call.Err)}
		}
	}
}

func (b *bus) callManager(ctx context.Context, method string, args ...any) *dbus.Call {
	return b.call(ctx, managerPath, manager+method, args...)
}

// serviceProperty reads one property. To read them all costs systemd as much as dozens of these.
func serviceProperty[T any](ctx context.Context, b *bus, u unit, name string, into *T) error {
	return b.call(ctx, u.Path, "org.freedesktop.DBus.Properties.Get", systemdName+".Service", name).Store(into)
}

// unit is a row of systemd's list of units.
type unit struct {
	Name, Description, LoadState, ActiveState, SubState, Follows string
	Path                                                         dbus.ObjectPath
	JobID                                                        uint32
	JobType                                                      string
	JobPath                                                      dbus.ObjectPath
}

// loadedUnits returns orchd's, by name. It loads none, and one that is not loaded does not run.
func (b *bus) loadedUnits(ctx context.Context) (map[string]unit, error) {
	var rows []unit
	err := b.callManager(ctx, "ListUnitsByPatterns", []string{}, []string{unitName("*")}).Store(&rows)
	units := make(map[string]unit, len(rows))
	for _, row := range rows {
		units[row.Name] = row
	}
	return units, err
}

func (u unit) isInactive() bool {
	return u.ActiveState == "" || u.ActiveState == "inactive" || u.ActiveState == "failed"
}
