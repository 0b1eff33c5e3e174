package apiv1

// Trust says which keys may be pinned for hosts and jump hosts that have none pinned yet.
type Trust struct {
	Known    []KnownHost `json:"known,omitempty" doc:"What the operator's known_hosts says."`
	JumpKeys []string    `json:"jump_keys,omitempty" maxItems:"5" doc:"Keys to accept from jump hosts, also in place of pinned ones: SHA256: fingerprints or public keys."`
	Strict   bool        `json:"strict,omitempty" doc:"Trust no key on first use."`
}

// KnownHost has the SHA256: fingerprints on record for one address.
type KnownHost struct {
	Endpoint    string   `json:"endpoint" doc:"HOST:PORT"`
	Keys        []string `json:"keys,omitempty"`
	Authorities []string `json:"authorities,omitempty"`
	Revoked     []string `json:"revoked,omitempty"`
}

// Enrolment is hosts to enrol or change. Those that fail do not hold up the others.
type Enrolment struct {
	Hosts   []NamedHost `json:"hosts" minItems:"1" maxItems:"20000"`
	Trust   Trust       `json:"trust,omitzero"`
	Recheck bool        `json:"recheck,omitempty" doc:"Also log in to those that are enrolled and reached as before."`
}

// NamedHost is one host of an Enrolment.
type NamedHost struct {
	Name string   `json:"name" maxLength:"300"`
	Edit HostEdit `json:"edit"`
}

// HostChecks names the hosts to check.
type HostChecks struct {
	Hosts []string `json:"hosts,omitempty" doc:"By default, all."`
}

// HostCheck is what was found of one host.
type HostCheck struct {
	Name string `json:"name"`
	// OK is false if it cannot be used. Problem then says why, and how to mend it.
	OK          bool     `json:"ok"`
	Problem     string   `json:"problem"`
	Warnings    []string `json:"warnings"`
	Fingerprint string   `json:"fingerprint" doc:"Of its pinned key."`
}

// CheckLine is one line of a streamed answer: a host that has just been checked, or as the last line, the outcome.
type CheckLine struct {
	Checked *HostCheck   `json:"checked,omitempty"`
	Done    *HostsReport `json:"done,omitempty"`
	Refused *Refusal     `json:"refused,omitempty"`
}

// HostsReport has every host that was asked about, in the same order.
type HostsReport struct {
	Hosts  []HostCheck `json:"hosts"`
	Change Change      `json:"change,omitzero"`
}

// Refusal is an error that came after the HTTP status had been sent.
type Refusal struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// SSHPolicy holds for every enrolment.
type SSHPolicy struct {
	Strict bool `json:"strict" doc:"Trust no host key on first use."`
}
