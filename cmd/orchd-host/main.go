//go:build linux

// Command orchd-host is the helper that the leader sends to each host, and talks to over SSH.
package main

import (
	"os"

	"github.com/orchd/orchd/internal/helper"
)

func main() { os.Exit(helper.Main(os.Args[1:])) }
