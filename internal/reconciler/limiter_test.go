package reconciler

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/sshexec"
)

func TestOnlySoManyHostsAreWorkedOnAtOnceAndHungOnesGiveWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hosts []string
		for i := range 2*maxAtOnce + 1 {
			hosts = append(hosts, fmt.Sprint("h", i))
		}
		w := newWorld(t, hosts...)
		w.place("0")
		w.after(time.Minute)
		const work, polls = false, true
		underWay := func(kind bool, after time.Duration) (n int) {
			time.Sleep(after)
			w.loop.request(func() {
				for _, h := range w.loop.hosts {
					if _, polling := w.loop.polls.begun[h]; h.busy && polling == kind {
						n++
					}
				}
			})
			w.after(0)
			return n
		}
		assert.NoError(t, w.loop.ObserveAll(t.Context()))
		for _, host := range hosts {
			w.fault("hang "+host, sshexec.ErrInterrupted)
		}
		w.place(fmt.Sprint(len(hosts)))
		assert.Equal(t, maxAtOnce, underWay(work, 4*time.Second))
		const firstPolls = lifecycle.IdlePoll * 4 / 5
		assert.Equal(t, leastPolls/4, underWay(polls, firstPolls+slowPoll/2-4*time.Second), "polls give way to changes that wait")

		for _, host := range hosts {
			w.fault("hang "+host, nil)
		}
		assert.Equal(t, len(hosts), w.after(10*time.Minute).Ready)

		for _, host := range hosts {
			w.fault("hang "+host, sshexec.ErrInterrupted)
		}
		w.elect()
		assert.Equal(t, 2*maxAtOnce, underWay(work, warmUp+slowGreeting/4))
		assert.Equal(t, len(hosts), underWay(work, slowGreeting))
	})
}

func TestWhenEveryHostIsSlowNoMoreAreAdmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, h := newLimiter(time.Second), &host{}
		lapses := func(err error) bool {
			l.expire(time.Now())
			l.take(h, 1, time.Now())
			time.Sleep(5 * time.Second)
			l.expire(time.Now())
			defer l.end(h, err, time.Now())
			return l.counted == 0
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
