package helper

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// shortestSample is the least time over which CPU is measured. Below it, the kernel's ticks would say little.
const shortestSample = time.Second

// meter measures what the running daemons take.
type meter struct {
	mu      sync.Mutex
	samples []sample
}

// sample is the latest of one daemon. Before the first, it has only its name and pid.
type sample struct {
	daemon string
	wire.Usage
	// at is the uptime at which its processes had used cpu.
	at, cpu time.Duration
}

// follow makes the running ones among these the daemons that are measured.
func (m *meter) follow(daemons []wire.Daemon) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := map[int]sample{}
	for _, s := range m.samples {
		before[s.PID] = s
	}
	m.samples = nil
	for _, d := range daemons {
		if d.State == wire.Running {
			s := before[d.PID]
			s.daemon, s.PID = d.Name, d.PID
			m.samples = append(m.samples, s)
		}
	}
}

func (m *meter) sample(ctx context.Context, s supervisor) (usage []wire.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.samples {
		each := &m.samples[i]
		if each.Started == 0 || uptime()-each.at >= shortestSample {
			each.renew(s.pids(ctx, each.daemon))
		}
		if each.Started != 0 {
			usage = append(usage, each.Usage)
		}
	}
	return usage
}

// renew counts the memory that the processes share, such as their program, only once.
func (s *sample) renew(pids []int) {
	now := uptime()
	if s.Started == 0 {
		main, err := readStat(s.PID)
		if err != nil {
			return
		}
		s.at = ticks(main.start)
		s.Started = time.Now().Add(s.at - now).Unix()
	}
	var cpu time.Duration
	var private, shared int64
	for _, pid := range pids {
		stat, _ := readStat(pid) // one that has just ended counts for nothing
		cpu += ticks(stat.cpu)
		var size, resident, mapped int64
		_, _ = fmt.Sscan(readText(fmt.Sprintf("/proc/%d/statm", pid)), &size, &resident, &mapped)
		private += resident - mapped
		shared = max(shared, mapped)
	}
	s.MilliCPU = int64(1000 * max(cpu-s.cpu, 0) / max(now-s.at, shortestSample))
	s.Memory = (private + shared) * int64(os.Getpagesize())
	s.at, s.cpu = now, cpu
}

func ticks(count uint64) time.Duration { return time.Duration(count) * clockTick } //nolint:gosec // that is 292 years
