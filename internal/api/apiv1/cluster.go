package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/pki"
)

// IdempotencyHeader carries a key that makes a write safe to send again.
const IdempotencyHeader = "Idempotency-Key"

// RetryHeader marks a write that may have been sent before. It is then remembered even
// if it changes nothing, so that an earlier copy which arrives late does nothing either.
const RetryHeader = "Orchd-Retry"

// NoQuorumHeader marks a 503 from a server that reaches too few others for an election. It has not acted on the request.
const NoQuorumHeader = "Orchd-No-Quorum"

// NewLeaderHeader marks a 503 from a server that passed the request to a leader which has been replaced since.
// It knows the new one, so it is the best server to ask again.
const NewLeaderHeader = "Orchd-New-Leader"

// StaleHeader names the server that has answered from its own copy, with no leader.
const StaleHeader = "Orchd-Stale"

// FormatHeader has the newest format of the state that a server reads, in its answers about its own health.
const FormatHeader = "Orchd-Format"

// DefaultPort serves both the API and Raft.
const DefaultPort = "7440"

// Health is one server's word about itself.
type Health struct {
	Healthy bool `json:"healthy" doc:"Whether it knows a leader."`
}

// Cluster lists the servers.
type Cluster struct {
	Leader  string   `json:"leader" doc:"Empty while there is none."`
	Format  int      `json:"format" doc:"The format in which the state is written."`
	Servers []Server `json:"servers"`
}

// Server is one orchd.
type Server struct {
	Name    string   `json:"name"`
	Address string   `json:"address"`
	Voter   bool     `json:"voter"`
	Healthy bool     `json:"healthy"`
	Format  int      `json:"format,omitempty" doc:"The newest format of the state that it reads, if it has just said so."`
	Backups *Backups `json:"backups,omitempty" doc:"Left out if it does not answer, or runs a release that makes none."`
}

// Backups is how one server's scheduled backups stand.
type Backups struct {
	IntervalSeconds int64     `json:"interval_seconds" doc:"0 if they are off."`
	Newest          time.Time `json:"newest,omitzero" doc:"When the newest was made, by the server's clock."`
	File            string    `json:"file,omitempty" doc:"Its path on the server."`
	Kept            int       `json:"kept"`
	TooOld          bool      `json:"too_old" doc:"True if none has been made for two intervals."`
	Failure         string    `json:"failure,omitempty" doc:"Why the last attempt failed."`
}

// NewToken asks for a token.
type NewToken struct {
	Name       string `json:"name,omitempty" maxLength:"63" pattern:"^[A-Za-z0-9_.@-]*$" patternDescription:"letters, digits and _.@-"`
	Role       string `json:"role,omitempty" enum:"viewer,operator,admin" doc:"For an API token; admin by default."`
	TTLSeconds int64  `json:"ttl_seconds,omitempty" minimum:"0" maximum:"3153600000" doc:"0 is never for an API token, and an hour for a join token."`
}

// Token is a token, without its secret.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Role    string    `json:"role" enum:"viewer,operator,admin,join,cluster"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

// IssuedToken is a new token with all that a client needs to use it.
type IssuedToken struct {
	Token
	Secret  string   `json:"token"`
	Servers []string `json:"servers"`
	CA      string   `json:"ca"`
}

// JoinRequest introduces a new server.
type JoinRequest struct {
	Name     string `json:"name"`
	Instance string `json:"instance" minLength:"1" maxLength:"64" doc:"Identifies its data folder."`
}

// JoinGrant is what makes a server one of the cluster's.
type JoinGrant struct {
	ClusterID  string       `json:"cluster_id"`
	SealingKey []byte       `json:"sealing_key"`
	CA         pki.SealedCA `json:"ca"`
	Lineage    string       `json:"lineage,omitempty"`
}

// Transfer names the next leader.
type Transfer struct {
	To string `json:"to,omitempty" maxLength:"300" doc:"By default, the first other voter that is healthy."`
}

// AuditEntry is one change that somebody asked for.
type AuditEntry struct {
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor"`
	Token   string    `json:"token" doc:"The ID of the caller's token, if it used one."`
	Action  string    `json:"action" doc:"The operation's ID."`
	Request string    `json:"request"`
	Subject string    `json:"subject"`
	Changes []string  `json:"changes"`
}

// Announcement is a server's request for its place in Raft.
type Announcement struct {
	Instance string `json:"instance"`
	Address  string `json:"address"`
	Voter    bool   `json:"voter"`
}

// Announced tells a server how far it has to catch up.
type Announced struct {
	Version uint64 `json:"version"`
}

// SSHKey is the public half of a key that orchd logs in with.
type SSHKey struct {
	Public      string    `json:"public"`
	Fingerprint string    `json:"fingerprint"`
	Generated   bool      `json:"generated" doc:"True for the cluster's own key."`
	Certified   bool      `json:"certified,omitempty"`
	Expires     time.Time `json:"expires,omitzero" doc:"When its certificate does."`
	Retired     bool      `json:"retired,omitempty" doc:"True for its former key, until every host has the new one."`
}

// Rotation is how far the change of the cluster's key has come.
type Rotation struct {
	Key     SSHKey  `json:"key"`
	Pending []Rekey `json:"pending" doc:"The old key is kept until there are none."`
}

// Rekey is a host or jump host that may still trust the old key.
type Rekey struct {
	Account string `json:"account"`
	Failure string `json:"failure" doc:"Why the last try failed; empty while one is under way."`
}

// NewSSHKey imports a key.
type NewSSHKey struct {
	Private     string `json:"private,omitempty" maxLength:"32768" doc:"An unencrypted private key file."`
	Certificate string `json:"certificate,omitempty" maxLength:"32768" doc:"A user certificate for it, or for a key that the cluster has."`
}
