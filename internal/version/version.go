// Package version says which build this is.
package version

import "runtime/debug"

// stamped is set by "make VERSION=...", for a tree that is not a Git clone.
var stamped string

// String is the version that Go took from Git: the commit's tag, or else its time and hash.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && stamped == "" {
		return info.Main.Version
	}
	return stamped
}
