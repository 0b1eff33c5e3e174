package ceph

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var optionPattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,99}$`)

// ownOptions are those that orchd sets itself, each with what to use instead.
var ownOptions = map[string]string{
	"rgw_frontends": "use spec.rgw_frontend_port and spec.tls_secret",
	"rgw_zone":      "use spec.rgw_zone",
	"rgw_zonegroup": "use spec.rgw_zonegroup",
	"rgw_realm":     "use spec.rgw_realm",
	"mds_join_fs":   "service_id is the file system, unless spec.shared is set",
	"mds_data":      "leave it out",
	"fsid":          "leave it out",
	"mon_host":      "leave it out",
	"mon_data":      "leave it out",
	"osd_data":      "leave it out",
	"mgr_data":      "leave it out",
	"keyring":       "leave it out",
}

// parseOption returns the name of a Ceph option as Ceph spells it, which takes '-' and ' ' for '_'.
func parseOption(name, value string) (string, error) {
	spelled := strings.NewReplacer("-", "_", " ", "_").Replace(strings.TrimSpace(name))
	switch {
	case !optionPattern.MatchString(spelled):
		return "", fmt.Errorf("%q is not the name of a Ceph option", name)
	case ownOptions[spelled] != "":
		return "", fmt.Errorf("orchd sets %s in each daemon's own ceph.conf, so it would have no effect here; %s", spelled, ownOptions[spelled])
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", fmt.Errorf("the value of %s has a line break or a control character", spelled)
	}
	return spelled, nil
}
