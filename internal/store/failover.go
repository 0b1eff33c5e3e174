package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// failover has a new leader elected one heartbeat timeout after the last word from the old. Left to itself, Raft takes
// two to four: a follower looks at its clock only every one to two timeouts, no pre-vote is granted until a
// majority has looked, and a candidate that was refused, or met a stale connection, waits one to two more.
//
// It changes only when Raft looks, and when its pre-votes are sent. A pre-vote binds nobody, so who may lead is still up to Raft.
type failover struct {
	Transport
	self    raft.ServerID
	timeout time.Duration

	// raft is set once started is closed.
	raft    *raft.Raft
	started chan struct{}
	// lastLeader is the one that this server has followed most recently.
	lastLeader atomic.Pointer[raft.ServerID]

	running  context.Context
	cancel   context.CancelFunc
	watching sync.WaitGroup
}

// newFailover returns the transport to give to Raft, which then has to be passed to start.
func newFailover(transport Transport, config *raft.Config) *failover {
	f := &failover{Transport: transport, self: config.LocalID, timeout: config.HeartbeatTimeout, started: make(chan struct{})}
	f.lastLeader.Store(new(raft.ServerID))
	f.running, f.cancel = context.WithCancel(context.Background())
	return f
}

func (f *failover) start(r *raft.Raft) {
	f.raft = r
	close(f.started)
	f.watching.Go(f.watchLeader)
}

// stop comes before Raft's shutdown, which waits for the pre-votes under way.
func (f *failover) stop() {
	f.cancel()
	f.watching.Wait()
}

// sleep returns false if it was stopped first.
func (f *failover) sleep(d time.Duration) bool {
	select {
	case <-f.running.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// watchLeader has Raft look at its clock at the moment when the leader has been silent for the timeout.
func (f *failover) watchLeader() {
	// The leader's heartbeats are at most this far apart.
	beat := f.timeout / 5
	for {
		wait := beat
		if _, leader := f.raft.LeaderWithID(); leader != "" && leader != f.self {
			f.lastLeader.Store(&leader)
			if left := f.timeout - time.Since(f.raft.LastContact()); left > 0 {
				wait = left
			} else {
				f.checkHeartbeat()
			}
		}
		due := time.Now().Add(wait)
		if !f.sleep(wait) {
			return
		}
		// If this process was held up, the silence may be its own, with a heartbeat waiting to be read.
		if time.Since(due) > beat && !f.sleep(beat) {
			return
		}
	}
}

// checkHeartbeat makes a follower check its last contact now. Raft has no call for that, but does it whenever its timeout is lowered.
func (f *failover) checkHeartbeat() {
	usual := f.raft.ReloadableConfig()
	raised := usual
	raised.HeartbeatTimeout++
	raised.ElectionTimeout++
	// Neither can be invalid, since Raft runs on the one, and the other differs by a nanosecond.
	_ = f.raft.ReloadConfig(raised)
	_ = f.raft.ReloadConfig(usual)
}

// RequestPreVote implements raft.WithPreVote. It waits for this server's turn, and then asks again for a
// while if it is refused: the other server may have heard from the leader a little later than this one.
func (f *failover) RequestPreVote(id raft.ServerID, target raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	select {
	case <-f.started:
	case <-f.running.Done():
		return raft.ErrRaftShutdown
	}
	delay := f.turn()
	end := time.Now().Add(delay + f.timeout/3)
	// Any way out but by an answer counts as a refusal.
	*resp = raft.RequestPreVoteResponse{}
	var err error
	for f.sleep(delay) && f.isCandidateFor(req.Term) {
		*resp = raft.RequestPreVoteResponse{}
		err = f.Transport.RequestPreVote(id, target, req, resp)
		settled := err == nil && (resp.Granted || resp.Term > req.Term)
		if settled || time.Now().After(end) {
			break
		}
		delay = f.timeout / 20
	}
	return err
}

func (f *failover) isCandidateFor(term uint64) bool {
	return f.raft.State() == raft.Candidate && f.raft.CurrentTerm() < term
}

// turn is how long this server lets others go first. The followers miss a leader at the
// same moment, and would split the vote if they all stood then. Every turn comes well within an election's timeout.
func (f *failover) turn() time.Duration {
	lost := *f.lastLeader.Load()
	ahead, candidates := 0, 1
	for _, server := range f.raft.GetConfiguration().Configuration().Servers {
		if server.Suffrage != raft.Voter || server.ID == lost || server.ID == f.self {
			continue
		}
		candidates++
		if server.ID < f.self {
			ahead++
		}
	}
	return 2 * f.timeout / 3 * time.Duration(ahead) / time.Duration(candidates)
}
