package helper

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/godbus/dbus/v5"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

// How a unit's last process ended, as in waitid(2).
const (
	codeExited = 1
	codeKilled = 2
	codeDumped = 3
)

// exitCodeField is how a signal's property of that name starts. Its 32-bit value follows with no padding.
const exitCodeField = "ExecMainCode\x00\x01i\x00"

// describeExit is empty for a process that has not ended.
func describeExit(code, number int32) string {
	switch code {
	case codeExited:
		return hostrules.ExitedWith(int(number))
	case codeKilled, codeDumped:
		return hostrules.KilledBy(int(number))
	}
	return ""
}

// exits has how each unit's main process last ended, as signals have told. systemd forgets that a second later, at the next start.
type exits struct {
	mu     sync.Mutex
	byUnit map[dbus.ObjectPath]string
}

// hear decodes only a signal that tells of an exit.
func (e *exits) hear(raw []byte) {
	_, value, _ := bytes.Cut(raw, []byte(exitCodeField))
	if len(value) < 4 || binary.NativeEndian.Uint32(value) == 0 {
		return
	}
	signal, err := dbus.DecodeMessage(bytes.NewReader(raw))
	if err != nil || len(signal.Body) < 2 {
		return
	}
	unit, _ := signal.Headers[dbus.FieldPath].Value().(dbus.ObjectPath)
	properties, _ := signal.Body[1].(map[string]dbus.Variant)
	code, _ := properties["ExecMainCode"].Value().(int32)
	number, _ := properties["ExecMainStatus"].Value().(int32)

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byUnit == nil {
		e.byUnit = map[dbus.ObjectPath]string{}
	}
	e.byUnit[unit] = describeExit(code, number)
}

func (e *exits) last(unit dbus.ObjectPath) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byUnit[unit]
}

// keepOnly forgets the units that systemd no longer has loaded.
func (e *exits) keepOnly(loaded map[string]unit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	kept := map[dbus.ObjectPath]string{}
	for _, u := range loaded {
		if exit, known := e.byUnit[u.Path]; known {
			kept[u.Path] = exit
		}
	}
	e.byUnit = kept
}
