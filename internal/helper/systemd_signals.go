package helper

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
)

// The fixed start of a D-Bus message. The header's fields follow it, and then, at the next multiple of 8, the body.
const (
	fixedHeaderSize = 16
	typeAt          = 1
	bodySizeAt      = 4
	fieldsSizeAt    = 12
	typeSignal      = 4
)

// signalFilter is the socket to systemd, with the signals taken out of what is read. On its private socket systemd sends
// every signal of every unit, each with dozens of values. To decode those would be most of the helper's work on a busy host.
type signalFilter struct {
	net.Conn
	buffered *bufio.Reader
	// onSignal gets a signal as it is on the wire, and onEnd hears that the connection has ended.
	onSignal func(raw []byte)
	onEnd    func()
	// framed is set once the login's lines are over, and messages follow.
	framed atomic.Bool
	// unread is the rest of a message that is being passed on.
	unread int
	signal bytes.Buffer
}

func newSignalFilter(conn net.Conn, onSignal func([]byte), onEnd func()) *signalFilter {
	return &signalFilter{Conn: conn, buffered: bufio.NewReaderSize(conn, 16<<10), onSignal: onSignal, onEnd: onEnd}
}

// Write sees the end of the login, after which systemd sends no more lines.
func (f *signalFilter) Write(data []byte) (int, error) {
	if bytes.HasPrefix(data, []byte("BEGIN")) {
		f.framed.Store(true)
	}
	return f.Conn.Write(data)
}

func (f *signalFilter) Read(buffer []byte) (int, error) {
	if !f.framed.Load() {
		return f.buffered.Read(buffer)
	}
	for f.unread == 0 {
		if err := f.nextMessage(); err != nil {
			f.onEnd()
			return 0, err
		}
	}
	n, err := f.buffered.Read(buffer[:min(len(buffer), f.unread)])
	f.unread -= n
	return n, err
}

// nextMessage takes in a signal, or sets unread for any other message.
func (f *signalFilter) nextMessage() error {
	header, err := f.buffered.Peek(fixedHeaderSize)
	if err != nil {
		return err
	}
	// systemd is on this machine, and so writes in its order.
	fields, body := int(binary.NativeEndian.Uint32(header[fieldsSizeAt:])), int(binary.NativeEndian.Uint32(header[bodySizeAt:]))
	size := fixedHeaderSize + (fields+7)&^7 + body
	if header[typeAt] != typeSignal {
		f.unread = size
		return nil
	}
	f.signal.Reset()
	if _, err := io.CopyN(&f.signal, f.buffered, int64(size)); err != nil {
		return err
	}
	f.onSignal(f.signal.Bytes())
	return nil
}
