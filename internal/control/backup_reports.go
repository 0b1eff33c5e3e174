package control

import (
	"context"
	"slices"

	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// Backups knows how the servers' scheduled backups stand. A report is nil if the server gave none, as one of the earlier release does not.
type Backups interface {
	Ask(ctx context.Context, server store.Member) *autobackup.Report
	// Last returns the answer to the latest Ask, without waiting.
	Last(server string) *autobackup.Report
}

// AskAboutBackups returns the servers, with a new report from each that answers.
func (c *Control) AskAboutBackups(ctx context.Context, servers []Server) []Server {
	servers = slices.Clone(servers)
	parallel.For(len(servers), func(i int) {
		if servers[i].Answers && c.cfg.Backups != nil {
			servers[i].Backups = c.cfg.Backups.Ask(ctx, servers[i].Member)
		}
	})
	return servers
}

func (c *Control) lastBackupReport(server string) *autobackup.Report {
	if c.cfg.Backups == nil {
		return nil
	}
	return c.cfg.Backups.Last(server)
}

func (dg *diagnoser) checkBackups(server string, report autobackup.Report) {
	if report.Cramped {
		dg.warnf("server %s has room for only %s; free some space, or set backup_dir", server, words.Count(report.Kept, "backup"))
	}
	problem := Problem{Subject: "server " + server, Next: "ssh " + server + " journalctl -u orchd"}
	limit := spec.Duration(report.MaxAge()).String()
	switch {
	case report.TooOld() && report.File == "":
		problem.Message = "it has made no backup in over " + limit
	case report.TooOld():
		problem.Message = "its newest backup is over " + limit + " old"
		problem.Since = report.Created.Add(report.MaxAge())
	case report.Failure != "":
		problem.Message = "its backups fail"
	default:
		return
	}
	if report.Failure == "" {
		problem.Message += ": the next one is still being written"
	} else {
		problem.Message += ": " + report.Failure
		problem.Since = report.FailingSince
	}
	dg.add(problem)
}
