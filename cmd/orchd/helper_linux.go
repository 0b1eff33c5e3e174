//go:build !embedhelper

package main

import (
	"os"

	"github.com/orchd/orchd/internal/helper"
)

// An orchd with no helper embedded sends itself to the hosts, and is the helper there.
func init() {
	if helper.IsInvoked(os.Args[1:]) {
		os.Exit(helper.Main(os.Args[1:]))
	}
}
