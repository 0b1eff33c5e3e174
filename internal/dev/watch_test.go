package dev

import (
	"bufio"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestPSWatchesTheDaemons(t *testing.T) {
	f := newFleet(t, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, stdout := io.Pipe()
	go func() {
		defer stdout.Close()
		f.Stream(ctx, cli.Env{Stdout: stdout, Stderr: stdout}, "ps", "-w", "-o", "json")
	}()
	lines := bufio.NewScanner(output)
	next := func() []apiv1.Daemon {
		require.True(t, lines.Scan())
		return clitest.Decode[[]apiv1.Daemon](t, lines.Text())
	}
	require.Empty(t, next())

	f.apply(noting("web", "h1", "v1", quick)).OK(t)
	for seen := false; !seen; {
		seen = slices.ContainsFunc(next(), func(d apiv1.Daemon) bool { return d.State == "Running" && d.Started != nil && d.Memory > 0 })
	}
	stop()
	_, _ = io.Copy(io.Discard, output)
}
