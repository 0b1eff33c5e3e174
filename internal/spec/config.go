package spec

// GenericDriver is the name of the driver that runs a command from a spec.
const GenericDriver = "generic"

// Config is the part of a service or a revision that only its driver understands.
//
// It is a struct, held by value and never changed in place. It is stored as its JSON, and has to read back
// as an equal value: leave an empty list or map nil. A field that an older format lacks has a since tag.
type Config interface {
	// Driver names the driver that owns the type. The name is stored beside the config.
	Driver() string
	// Traits says what the rest of orchd has to know of a service with this config.
	Traits() Traits
}

// LiveConfig is a Config with fields that take effect without a restart, and so are no part of a revision.
type LiveConfig interface {
	Config
	// WithLive returns a copy whose live fields are those of the other. If the other is nil, they are zero.
	WithLive(other Config) Config
}

// ReloadableConfig is a Config of which some changes need no restart.
type ReloadableConfig interface {
	Config
	// ReloadsTo reports whether a daemon that runs with it gets the other by new files and a reload.
	// The relation has to be symmetric and transitive, since a daemon may skip a revision.
	ReloadsTo(other Config) bool
}

// HookConfig is a Config whose Traits may have BeforeRollout.
type HookConfig interface {
	Config
	// ForBeforeRollout returns that of a job which runs the hook, with the files and rights of the service's daemons.
	ForBeforeRollout(service string) Config
}

// SecretConfig is a Config that names secrets. A service is stored only if they exist, and they cannot be deleted while it does.
type SecretConfig interface {
	Config
	Secrets() []string
}

// UpgradableConfig is a Config that the newest format stores otherwise than an older one did.
type UpgradableConfig interface {
	Config
	// Upgraded returns the same meaning in the newest form. Its daemons must not need a restart.
	Upgraded() Config
}

// ConfigAs returns the config as its driver's own type, or that type's zero value if it is nil or another driver's.
func ConfigAs[C Config](config Config) C {
	own, _ := config.(C)
	return own
}

// DriverName names the driver of the service's daemons. It may differ from the type, so never choose a driver by that.
func (s Service) DriverName() string {
	if s.Config == nil {
		return GenericDriver
	}
	return s.Config.Driver()
}

// Traits returns those of the service's config.
func (s Service) Traits() Traits {
	if s.Config == nil {
		return Traits{DefaultCount: 1, SelfContained: true}
	}
	traits := s.Config.Traits()
	traits.RunsToEnd = s.Job != nil
	return traits
}

// Secrets lists those that the service's config names.
func (s Service) Secrets() []string {
	if config, ok := s.Config.(SecretConfig); ok {
		return config.Secrets()
	}
	return nil
}

// ReloadsTo reports whether a daemon of the service gets the other's revision without a restart.
func (s Service) ReloadsTo(other Service) bool {
	config, reloadable := s.RevisionConfig().(ReloadableConfig)
	return reloadable && config.ReloadsTo(other.RevisionConfig())
}
