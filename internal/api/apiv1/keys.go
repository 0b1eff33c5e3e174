package apiv1

import "time"

// The states of a server's keys.
const (
	KeysCurrent     = "current"
	KeysSwitching   = "switching"
	KeysAwaited     = "awaited"
	KeysUnreachable = "unreachable"
)

// Keys are the cluster's sealing key and CA, without their secrets.
type Keys struct {
	Rotations     int          `json:"rotations" doc:"How often they have been replaced."`
	Rotated       time.Time    `json:"rotated,omitzero"`
	KeyID         string       `json:"key_id" doc:"The first 16 hex digits of the SHA-256 of sealing.key."`
	CA            string       `json:"ca"`
	CAFingerprint string       `json:"ca_fingerprint" doc:"The SHA-256 of its certificate, in hex."`
	Servers       []ServerKeys `json:"servers"`
}

// ServerKeys says whether a server has the keys.
type ServerKeys struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	State   string `json:"state" enum:"current,switching,awaited,unreachable" doc:"An awaited server has missed a rotation, and gets the keys when it returns."`
}

// NewKeys asks for a rotation to be prepared.
type NewKeys struct {
	KeepSSHKey   bool `json:"keep_ssh_key,omitempty" doc:"Do not replace the cluster's SSH key too."`
	RevokeTokens bool `json:"revoke_tokens,omitempty" doc:"Revoke every token but the caller's."`
}

// PreparedKeys is what a rotation would do.
type PreparedKeys struct {
	CA            string   `json:"ca,omitempty" doc:"The new CA, which the caller has to trust before it goes on. A dry run has none."`
	CAFingerprint string   `json:"ca_fingerprint,omitempty"`
	Present       []Server `json:"present" doc:"The servers that get the keys at once."`
	Absent        []Server `json:"absent" doc:"Those that get them when they return."`
	Revoked       []Token  `json:"revoked"`
	RotatesSSHKey bool     `json:"rotates_ssh_key"`
	Warnings      []string `json:"warnings"`
}

// KeyRotation names the prepared keys.
type KeyRotation struct {
	CAFingerprint string `json:"ca_fingerprint" minLength:"64" maxLength:"64"`
}
