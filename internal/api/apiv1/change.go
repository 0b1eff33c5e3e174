package apiv1

// Change is the answer to a write. The work on the hosts goes on after it.
type Change struct {
	Changed  bool     `json:"changed"`
	Subject  string   `json:"subject" doc:"The host, service or daemon that was written."`
	Services []string `json:"services" doc:"The services to watch for the outcome."`
	Rollouts []string `json:"rollouts" doc:"Those of them that it gave another revision."`
	Plan     Plan     `json:"plan" doc:"For those services; in a dry run, for all. Empty in the answer to a retry."`

	Claims    []Claim `json:"claims,omitempty" doc:"What it asks of them. Left out of the answer to a retry."`
	LastEvent uint64  `json:"last_event,omitempty" doc:"Events with a higher seq came after it."`
	Output    *Output `json:"output,omitempty" doc:"That of a driver's command which runs a program. Left out of the answer to a retry."`
}

// Output is what a program has printed, and its exit status.
type Output struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Status int    `json:"status"`
}

// Claim is what a write asks of one service. Once the service is otherwise, a later write has superseded it.
type Claim struct {
	Service   string  `json:"service"`
	Deleted   bool    `json:"deleted,omitempty" doc:"The service is to be gone. Otherwise it is to exist."`
	Revision  int     `json:"revision,omitempty" doc:"Left out if any will do."`
	Placement *string `json:"placement,omitempty" doc:"As the service shows it. Left out if any will do."`
	Daemon    string  `json:"daemon,omitempty" doc:"Any placement will do that keeps this daemon."`
	WholeSpec bool    `json:"whole_spec,omitempty" doc:"Any later SpecChanged event of the service supersedes the write."`
}
