package reconciler

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/sshexec"
)

func TestOnlySoManyHostsAreWorkedOnAtOnceAndHungOnesGiveWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hosts []string
		for i := range 2*maxTurns + 1 {
			hosts = append(hosts, fmt.Sprint("h", i))
		}
		w := newWorld(t, hosts...)
		w.place("0")
		w.after(time.Minute)
		const work, looks = false, true
		underWay := func(kind bool, after time.Duration) (n int) {
			time.Sleep(after)
			assert.NoError(t, w.loop.onLoop(t.Context(), func() {
				for _, h := range w.loop.hosts {
					if h.busy && h.looking == kind {
						n++
					}
				}
			}))
			return n
		}
		assert.NoError(t, w.loop.ObserveAll(t.Context()))
		for _, host := range hosts {
			w.fault("hang "+host, sshexec.ErrInterrupted)
		}
		w.place(fmt.Sprint(len(hosts)))
		assert.Equal(t, maxTurns, underWay(work, 4*time.Second))
		assert.Equal(t, leastRound/4, underWay(looks, idlePoll+slowLook/2-4*time.Second), "looks give way to changes that wait")

		for _, host := range hosts {
			w.fault("hang "+host, nil)
		}
		assert.Equal(t, len(hosts), w.after(10*time.Minute).Ready)

		for _, host := range hosts {
			w.fault("hang "+host, sshexec.ErrInterrupted)
		}
		w.elect()
		assert.Equal(t, 2*maxTurns, underWay(work, warmUp+slowGreeting/4))
		assert.Equal(t, len(hosts), underWay(work, slowGreeting))
	})
}

func TestWhenEveryHostIsSlowNoMoreTurnsAreGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, h := newTurns(time.Second), &host{}
		lapses := func(err error) bool {
			turns.expire()
			turns.take(h, 1)
			time.Sleep(5 * time.Second)
			turns.expire()
			defer turns.end(h, err)
			return turns.counted == 0
		}
		for range 10 {
			assert.True(t, lapses(errFault), "a host that hangs and fails says nothing of the others")
		}
		for range 10 {
			lapses(nil)
		}
		assert.False(t, lapses(nil))
	})
}
