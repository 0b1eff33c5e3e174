// Command orchd is the orchestrator's server.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/orchd/orchd/internal/server/servercmd"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(servercmd.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
