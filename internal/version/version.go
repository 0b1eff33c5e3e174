// Package version says which build this is.
package version

import "runtime/debug"

// stamped is set by the Makefile.
var stamped string

// String is the Makefile's version, or else the one that Go recorded.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && stamped == "" {
		return info.Main.Version
	}
	return stamped
}
