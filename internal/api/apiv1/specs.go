package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// MaxSecret bounds a secret's value.
const MaxSecret = spec.MaxSecret

// Apply is spec files, which are applied all together or not at all.
type Apply struct {
	Files           []SpecFile        `json:"files" minItems:"1"`
	SkipUnsupported bool              `json:"skip_unsupported,omitempty" doc:"Take the rest of files that have types or fields of cephadm's which orchd lacks."`
	Trust           Trust             `json:"trust,omitzero"`
	MaxRemove       *int              `json:"max_remove,omitempty" minimum:"0" doc:"Refuse if more daemons than this would go, and do not ask if fewer would."`
	Variables       map[string]string `json:"variables,omitzero" doc:"The values of ${var.NAME} in the files. Without this field, such text stays as it is."`
	Set             string            `json:"set,omitempty" doc:"The group that the files' services belong to."`
	Prune           bool              `json:"prune,omitempty" doc:"Delete the set's services that the files do not have. Their data is kept."`
}

// Services names some.
type Services struct {
	Services []string `json:"services" minItems:"1" maxItems:"10000"`
}

// SpecFile is YAML documents.
type SpecFile struct {
	Name    string                `json:"name" doc:"For error messages."`
	Text    string                `json:"text"`
	Sources map[string]string     `json:"sources,omitempty" doc:"The SHA-256 of each artifact source that the text names."`
	Texts   map[string]string     `json:"texts,omitempty" doc:"The content of each file source that the text names."`
	Images  map[string]spec.Image `json:"images,omitempty" doc:"Each image that the text names, under 'source PATH' or 'ref REF', with ';ARCH' for each architecture that it asks for. Its layers are artifacts."`
}

// Export is the hosts and services, in a form that Apply takes.
type Export struct {
	YAML string `json:"yaml"`
}

// Artifact is a file that the servers have.
type Artifact struct {
	SHA256 string `json:"sha256"`
}

// Secret is a secret, without its value.
type Secret struct {
	Name    string    `json:"name"`
	Version int       `json:"version"`
	Updated time.Time `json:"updated"`
	UsedBy  []string  `json:"used_by"`
}

// SecretValue sets a secret.
type SecretValue struct {
	Value []byte `json:"value"`
}

// Revision is something that a service's daemons run or have run.
type Revision struct {
	Revision int       `json:"revision"`
	Current  bool      `json:"current"`
	Daemons  int       `json:"daemons" doc:"How many run it."`
	Created  time.Time `json:"created"`
	By       string    `json:"by"`
	Good     bool      `json:"good" doc:"Whether a rollout of it has ended with every daemon ready."`
	Failure  string    `json:"failure" doc:"Why it failed, and unless it is still current, was rolled back."`
	Diff     []string  `json:"diff" doc:"From the kept revision before it."`
}

// Rollout is one change of a service's daemons to another revision, or one restart of them all.
type Rollout struct {
	Service  string    `json:"service"`
	Number   int       `json:"number" doc:"Counts the service's rollouts."`
	Kind     string    `json:"kind" enum:"deploy,update,restart"`
	From     int       `json:"from" doc:"The revision of the rollout before, and 0 for a deploy."`
	Revision int       `json:"revision" doc:"The one that it brings every daemon to."`
	State    string    `json:"state" enum:"Running,Succeeded,Failed,RolledBack,Superseded"`
	Reason   string    `json:"reason" doc:"Why it failed or was rolled back, or what superseded it."`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero" doc:"Left out while it is running."`
}

// Logs is some of what a daemon has printed.
type Logs struct {
	Lines  []string     `json:"lines"`
	Times  []*time.Time `json:"times" doc:"That of each line, by its host's clock. Null where it is not known."`
	Cursor string       `json:"cursor" doc:"Pass it to get the lines after these."`
}
