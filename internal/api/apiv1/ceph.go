package apiv1

import "encoding/json"

// CephEdit changes the fields of a built-in service that it has.
type CephEdit struct {
	Port      *int      `json:"port,omitempty"`
	Shared    *bool     `json:"shared,omitempty"`
	Realm     *string   `json:"realm,omitempty"`
	Zonegroup *string   `json:"zonegroup,omitempty"`
	Zone      *string   `json:"zone,omitempty" doc:"For a new service, its ID by default."`
	TLSSecret *string   `json:"tls_secret,omitempty"`
	Pool      *string   `json:"pool,omitempty"`
	Namespace *string   `json:"namespace,omitempty"`
	FS        *string   `json:"fs,omitempty" doc:"The file system to export, or empty for none."`
	Clients   *[]string `json:"clients,omitempty" doc:"The subnets that may mount the export, or only * for anyone. A new export needs them."`
	Squash    *string   `json:"squash,omitempty" doc:"root, the default of a new export, or none."`
}

// ForDriver returns the edit as a driver takes it, or nil if it changes nothing. The server reads none of its fields itself.
func (e CephEdit) ForDriver() json.RawMessage {
	if e == (CephEdit{}) {
		return nil
	}
	text, _ := json.Marshal(e) // it has only strings, numbers and booleans
	return text
}
