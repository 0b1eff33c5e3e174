package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/pki"
)

// IdempotencyHeader carries a key that makes a write safe to send again.
const IdempotencyHeader = "Idempotency-Key"

// DefaultPort serves both the API and Raft.
const DefaultPort = "7440"

// Health is one server's word about itself.
type Health struct {
	Healthy bool `json:"healthy" doc:"Whether it knows a leader."`
}

// Cluster lists the servers.
type Cluster struct {
	Leader  string   `json:"leader" doc:"Empty while there is none."`
	Servers []Server `json:"servers"`
}

// Server is one orchd.
type Server struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Voter   bool   `json:"voter"`
	Healthy bool   `json:"healthy"`
}

// NewToken asks for a token.
type NewToken struct {
	Name       string `json:"name,omitempty" maxLength:"63" pattern:"^[A-Za-z0-9_.@-]*$" patternDescription:"letters, digits and _.@-"`
	TTLSeconds int64  `json:"ttl_seconds,omitempty" minimum:"0" maximum:"3153600000" doc:"0 is never for an API token, and an hour for a join token."`
}

// Token is a token, without its secret.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Role    string    `json:"role" enum:"admin,join"`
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
	Public      string `json:"public"`
	Fingerprint string `json:"fingerprint"`
	Generated   bool   `json:"generated" doc:"True for the cluster's own key."`
}

// NewSSHKey imports a key.
type NewSSHKey struct {
	Private string `json:"private" maxLength:"32768" doc:"An unencrypted private key file."`
}
