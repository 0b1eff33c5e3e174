package main

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

// rpcTimeout is as in package store.
const rpcTimeout = 10 * time.Second

var (
	errRefused  = errors.New("connection refused")
	errTimedOut = errors.New("i/o timeout")
)

// transport carries Raft's messages for one process of a server. It implements store.Transport.
type transport struct {
	process     *serverProcess
	incoming    chan raft.RPC
	onHeartbeat func(raft.RPC)
}

// exchange sends a request, and fills in the response. snapshot is nil for any request but InstallSnapshot.
func exchange[Request, Response any](t *transport, target raft.ServerAddress, request *Request, response *Response, snapshot []byte) error {
	from, network := t.process, t.process.world.network
	to := from.cluster.server(string(target))
	sent := *request // Raft uses the original again
	if network.mishap(0.05) {
		from.world.count("fault: doubled Raft message")
		time.AfterFunc(between(0, rpcTimeout), func() { to.deliver(&sent, snapshot) })
	}
	if !sleep(from.alive, network.latency()) || !network.await(from.alive, rpcTimeout, func() bool { return network.passes(from.name, to.name) }) {
		return errTimedOut
	}
	answer := to.deliver(&sent, snapshot)
	if !network.await(from.alive, rpcTimeout, func() bool { return network.passes(to.name, from.name) }) {
		return errTimedOut
	}
	if answer.Response != nil {
		*response = *answer.Response.(*Response)
	}
	return answer.Error
}

// deliver returns the server's answer to one of Raft's messages.
func (s *server) deliver(command any, snapshot []byte) raft.RPCResponse {
	p := s.process
	if p.alive.Err() != nil {
		return raft.RPCResponse{Error: errRefused}
	}
	answer := make(chan raft.RPCResponse, 1)
	rpc := raft.RPC{Command: command, RespChan: answer}
	if snapshot != nil {
		rpc.Reader = bytes.NewReader(snapshot)
	}
	if isHeartbeat(command) && p.transport.onHeartbeat != nil {
		go p.transport.onHeartbeat(rpc)
	} else {
		select {
		case p.transport.incoming <- rpc:
		case <-p.alive.Done():
		}
	}
	select {
	case response := <-answer:
		return response
	case <-p.alive.Done():
		return raft.RPCResponse{Error: io.EOF}
	}
}

func isHeartbeat(command any) bool {
	r, appends := command.(*raft.AppendEntriesRequest)
	return appends && r.PrevLogEntry == 0 && len(r.Entries) == 0 && r.LeaderCommitIndex == 0
}

func (t *transport) AppendEntries(_ raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	return exchange(t, to, request, response, nil)
}

func (t *transport) RequestVote(_ raft.ServerID, to raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return exchange(t, to, request, response, nil)
}

func (t *transport) RequestPreVote(_ raft.ServerID, to raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return exchange(t, to, request, response, nil)
}

func (t *transport) TimeoutNow(_ raft.ServerID, to raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return exchange(t, to, request, response, nil)
}

func (t *transport) InstallSnapshot(_ raft.ServerID, to raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	snapshot, err := io.ReadAll(data)
	if err != nil {
		return err
	}
	t.process.world.count("snapshots sent")
	return exchange(t, to, request, response, snapshot)
}

func (*transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (t *transport) Consumer() <-chan raft.RPC                 { return t.incoming }
func (t *transport) SetHeartbeatHandler(handle func(raft.RPC)) { t.onHeartbeat = handle }
func (t *transport) LocalAddr() raft.ServerAddress             { return raft.ServerAddress(t.process.name) }
func (*transport) DecodePeer(peer []byte) raft.ServerAddress   { return raft.ServerAddress(peer) }
func (*transport) Close() error                                { return nil }

func (*transport) EncodePeer(_ raft.ServerID, address raft.ServerAddress) []byte {
	return []byte(address)
}
