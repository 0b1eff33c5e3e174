package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
)

// Keys say which sealing key and CA the state goes with. They are zero for those that the cluster began with.
type Keys struct {
	// Serial counts the rotations.
	Serial int `json:"serial"`
	// ID is the sealing key's, and CAPin the CA's.
	ID      string       `json:"id"`
	CA      pki.SealedCA `json:"ca"`
	CAPin   string       `json:"ca_pin"`
	Rotated time.Time    `json:"rotated"`
	// ExposedSSHKey is the public half of an SSH key that was to be replaced with them, and could not be yet.
	ExposedSSHKey string `json:"exposed_ssh_key,omitempty"`
}

// Signed reports whether the peer's certificate is from this CA.
func (k Keys) Signed(peer pki.Peer) bool {
	return peer.Serial == k.Serial && (k.Serial == 0 || peer.CA == k.CAPin)
}

// SealingKey returns the one with which the cluster's state is sealed.
func (c Cluster) SealingKey(ring pki.Keyring) (pki.SealingKey, error) { return ring.Find(c.Keys.ID) }

// OwnKey is the key that a server has made for itself.
type OwnKey struct {
	Pin string `json:"pin"`
	// Serial is that of the cluster's keys that it goes with.
	Serial int `json:"serial"`
}

// HasCurrentKey reports whether the server's own key is on record for the cluster's current keys.
func (s State) HasCurrentKey(server Server) bool {
	return server.Own.Pin != "" && server.Own.Serial == s.Cluster.Keys.Serial
}

// Awaited reports whether the server has missed a rotation, and has yet to be seen with the new keys.
func (s Server) Awaited() bool { return s.Ticket != nil }

func (s Server) ticketPurpose() string { return "ticket " + s.Name }

// TicketFor is what a server with this sealing key wants to see before it takes newer keys from a caller with no certificate.
func (s Server) TicketFor(key pki.SealingKey) []byte { return key.Derive("ticket", s.Instance) }

// Await notes that the server is left behind with the key. It keeps the ticket of one that was left behind before.
func (s *State) Await(server Server, key pki.SealingKey) {
	if !server.Awaited() {
		server.Ticket = key.Seal(server.ticketPurpose(), server.TicketFor(key))
		s.Servers.Put(server)
	}
}

// OpenTicket returns an awaited server's ticket.
func (s Server) OpenTicket(key pki.SealingKey) ([]byte, error) {
	return key.Open(s.ticketPurpose(), s.Ticket)
}

// RemoveServer forgets a server, and revokes its own key.
func (s *State) RemoveServer(name string) {
	if server, _ := s.Servers.Get(name); s.HasCurrentKey(server) {
		s.Cluster.RevokedKeys = append(slices.Clone(s.Cluster.RevokedKeys), server.Own.Pin)
	}
	s.Servers.Delete(name)
}

// Revoked reports whether the peer has the own key of a server that has been removed.
func (s State) Revoked(peer pki.Peer) bool { return slices.Contains(s.Cluster.RevokedKeys, peer.Key) }

// Knows reports whether the peer is one of the state's servers. Its name is enough
// only while the state has no key of that server for the peer's CA.
func (s State) Knows(peer pki.Peer) bool {
	server, admitted := s.Servers.Get(peer.Name)
	onRecord := server.Own.Pin != "" && server.Own.Serial == peer.Serial
	return admitted && !s.Revoked(peer) && (!onRecord || server.Own.Pin == peer.Key)
}

// Rotate seals all that the state has under the new keys, in place of the old. After an error, the state has to be dropped.
func (s *State) Rotate(now time.Time, old pki.SealingKey, next pki.Keys) error {
	ca, err := pki.ParseCert(next.CA.CertPEM)
	if err != nil {
		return err
	}
	r := &resealer{from: old, to: next.Sealing, done: map[string]pki.Sealed{}}
	s.resealSSHKeys(r)
	s.resealSecrets(r)
	for record := range s.Records.All() {
		record.Value = r.reseal(record.purpose(), record.Value)
		s.Records.Put(record)
	}
	for op := range s.Operations.All() {
		op.Script = r.reseal(ScriptPurpose(op), op.Script)
		s.Operations.Put(op)
	}
	for server := range s.Servers.All() {
		server.Ticket = r.reseal(server.ticketPurpose(), server.Ticket)
		s.Servers.Put(server)
	}
	s.Cluster.Keys = Keys{Serial: next.CA.Serial(), ID: next.Sealing.ID(), CA: next.CA, CAPin: pki.Pin(ca), Rotated: now.UTC()}
	// Their certificates are from a CA that nobody trusts any more.
	s.Cluster.RevokedKeys = nil
	return r.err
}

// ScriptPurpose is what an operation's script is sealed for.
func ScriptPurpose(op spec.Operation) string { return "operation " + op.Token }

// OwnSSHKey returns the public half of the cluster's own key, or "" until it has been founded.
func (c Cluster) OwnSSHKey() string {
	if len(c.SSHKeys) == 0 {
		return ""
	}
	return c.SSHKeys[0].Public
}

func (s *State) resealSSHKeys(r *resealer) {
	resealed := func(key pki.SSHKey) pki.SSHKey {
		key.Private = r.reseal(pki.SSHKeyPurpose, key.Private)
		return key
	}
	s.Cluster.SSHKeys = slices.Clone(s.Cluster.SSHKeys)
	for i, key := range s.Cluster.SSHKeys {
		s.Cluster.SSHKeys[i] = resealed(key)
	}
	if retired := s.Cluster.RetiredKey; retired != nil {
		s.Cluster.RetiredKey = new(resealed(*retired))
	}
}

func (s *State) resealSecrets(r *resealer) {
	for secret := range s.Secrets.All() {
		secret.Values = slices.Clone(secret.Values)
		for i, value := range secret.Values {
			secret.Values[i] = r.reseal(secret.purpose(), value)
		}
		s.Secrets.Put(secret)
	}
	for _, given := range s.Given.Where(func(g GivenSecret) bool { return len(g.Value) > 0 }) {
		s.Given.Delete(given.Key())
		given.Value = r.reseal(Secret{Name: given.Name}.purpose(), given.Value)
		s.Given.Put(given)
	}
}

// resealer gives equal ciphertexts equal replacements, since a GivenSecret is matched to its Secret by those.
type resealer struct {
	from, to pki.SealingKey
	done     map[string]pki.Sealed
	err      error
}

func (r *resealer) reseal(purpose string, sealed pki.Sealed) pki.Sealed {
	if len(sealed) == 0 || r.err != nil {
		return sealed
	}
	if again, done := r.done[string(sealed)]; done {
		return again
	}
	data, err := r.from.Open(purpose, sealed)
	if err != nil {
		r.err = fmt.Errorf("cannot seal the state anew: %w", err)
		return sealed
	}
	r.done[string(sealed)] = r.to.Seal(purpose, data)
	return r.done[string(sealed)]
}
