package apiv1

// Change is the answer to a write. The work on the hosts goes on after it.
type Change struct {
	Changed  bool     `json:"changed"`
	Subject  string   `json:"subject" doc:"The host, service or daemon that was written."`
	Services []string `json:"services" doc:"The services to watch for the outcome."`
	Rollouts []string `json:"rollouts" doc:"Those of them that it gave another revision."`
	Plan     Plan     `json:"plan" doc:"For those services; in a dry run, for all. Empty in the answer to a retry."`
}
