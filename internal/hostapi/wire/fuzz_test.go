package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// filler makes a value of any message's type from a fuzzer's bytes, so that a new field is covered with no change here.
type filler struct{ rest []byte }

func (f *filler) take(count int) []byte {
	taken := make([]byte, count)
	f.rest = f.rest[copy(taken, f.rest):]
	return taken
}

func (f *filler) upTo(most int) int { return int(f.take(1)[0]) % (most + 1) }

// fill leaves an empty list nil, since JSON does not always tell the two apart.
func (f *filler) fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(int64(binary.BigEndian.Uint32(f.take(4))), 0).UTC()))
	case kind == reflect.Bool:
		v.SetBool(f.upTo(1) == 1)
	case kind == reflect.String:
		v.SetString(strings.ToValidUTF8(string(f.take(f.upTo(7))), "?"))
	case v.CanInt():
		v.SetInt(int64(binary.BigEndian.Uint64(f.take(8)))) //nolint:gosec // negative numbers are wanted too
	case v.CanUint():
		v.SetUint(binary.LittleEndian.Uint64(append(f.take(int(v.Type().Size())), make([]byte, 8)...)))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case f.upTo(1) == 0:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice:
		for range 1 + f.upTo(2) {
			v.Set(reflect.Append(v, f.newValue(v.Type().Elem())))
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(f.newValue(v.Type().Key()), f.newValue(v.Type().Elem()))
	default:
		panic("the fuzzer cannot make a " + v.Type().String())
	}
}

func (f *filler) newValue(of reflect.Type) reflect.Value {
	v := reflect.New(of).Elem()
	f.fill(v)
	return v
}

func filled[M message](data []byte) (m M) {
	(&filler{data}).fill(reflect.ValueOf(&m).Elem())
	return m
}

// everyField makes a filler leave nothing zero.
var everyField = bytes.Repeat([]byte{3}, 4000)

// recorder is a Host that notes what it is sent, and has one answer.
type recorder struct {
	hello    Hello
	requests chan Request
	reply    Reply
}

func (r *recorder) Handle(_ context.Context, request Request) (Reply, error) {
	r.requests <- request
	return r.reply, nil
}

func (*recorder) Tick(context.Context) []Usage { return nil }

func FuzzSession(f *testing.F) {
	f.Add(everyField, everyField)
	f.Add(bytes.Repeat([]byte{0xff, 1, '"'}, 1500), bytes.Repeat([]byte{0xff}, 4000))
	f.Add([]byte{}, []byte{})
	f.Fuzz(func(t *testing.T, asked, answered []byte) {
		hello, request := filled[Hello](asked), filled[Request](asked)
		host := &recorder{requests: make(chan Request, 1), reply: filled[Reply](answered)}
		leaderEnd, helperEnd := net.Pipe()
		served := make(chan error, 1)
		go func() {
			served <- Serve(t.Context(), helperEnd, helperEnd, func(_ context.Context, hello Hello, _ func()) Host {
				host.hello = hello
				return host
			})
		}()
		reply, err := NewClient(leaderEnd, hello, func(Reply) {}).Call(t.Context(), request)
		require.NoError(t, errors.Join(err, leaderEnd.Close(), <-served))

		want := host.reply
		request.ID, want.ID = 1, 1
		require.Equal(t, request, <-host.requests)
		require.Equal(t, hello, host.hello)
		require.Equal(t, want, reply)
	})
}

func FuzzFrames(f *testing.F) {
	for _, frame := range [][]byte{encode(filled[Hello](everyField)), encode(filled[Request](everyField)), encode(filled[Reply](everyField))} {
		f.Add(frame[lengthSize:], int32(0))
	}
	f.Add([]byte(`{"ID": 1, "Command": {"Run": "exited", "Output": "/w=="}, "Usage": [null, {}]}{}`), int32(-2))
	f.Add([]byte(`{}`), int32(maxReply))
	// The length is given apart, or nearly every change of the text would make it wrong.
	f.Fuzz(func(t *testing.T, text []byte, wrongBy int32) {
		stream := append(binary.BigEndian.AppendUint32(nil, uint32(len(text)+int(wrongBy))), text...) //nolint:gosec // it may wrap
		checkFrame[Hello](t, stream)
		checkFrame[Request](t, stream)
		checkFrame[Reply](t, stream)
	})
}

func checkFrame[M message](t *testing.T, stream []byte) {
	from := bytes.NewReader(stream)
	m, err := read[M](from, maxReply)
	claimed, taken := int64(binary.BigEndian.Uint32(stream)), from.Size()-int64(from.Len())
	switch {
	case claimed > maxReply:
		require.ErrorIs(t, err, ErrMalformed)
		require.EqualValues(t, lengthSize, taken, "nothing is read of a frame that is over the limit")
	case lengthSize+claimed > from.Size():
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.Zero(t, m, "a frame that is cut short does nothing")
	case err != nil:
		require.ErrorIs(t, err, ErrMalformed)
	default:
		require.Equal(t, lengthSize+claimed, taken, "the next frame is left whole")
		again, err := read[M](bytes.NewReader(encode(m)), maxRequest)
		require.NoError(t, err)
		require.Equal(t, encode(m), encode(again))
	}
}
