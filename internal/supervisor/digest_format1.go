package supervisor

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// The digests in a manifest of format 1 are of a text in the shape of a Go literal. It is spelt out here, so
// that no change to a type can alter it. They say which files a running process started with, which the
// files themselves cannot, and a server of that format restarts any daemon that has other digests.

func format1Digest(p spec.Process) hostapi.Digest {
	sum := func(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }
	return hostapi.Digest{
		All:     sum(format1Process(p)),
		Restart: sum(format1Files(p.FilesWith(spec.Restart))),
		Reload:  sum(format1Files(p.FilesWith(spec.Reload))),
	}
}

func format1Process(p spec.Process) string {
	env := format1List("spec.EnvVar", p.Env, func(v spec.EnvVar) string {
		return fmt.Sprintf("spec.EnvVar{Name:%q, Value:%q}", v.Name, v.Value)
	})
	artifacts := format1List("spec.Artifact", p.Artifacts, func(a spec.Artifact) string {
		return fmt.Sprintf("spec.Artifact{SHA256:%q, Path:%q, Extract:%t, Mode:%#x}", a.SHA256, a.Path, a.Extract, uint32(a.Mode))
	})
	libraries := format1List("spec.Library", p.Libraries, func(l spec.Library) string {
		return fmt.Sprintf("spec.Library{File:%q, Package:%q}", l.File, l.Package)
	})
	stop := fmt.Sprintf("spec.Stop{Signal:%q, Timeout:%d}", p.Stop.Signal, p.Stop.Timeout)
	limits := fmt.Sprintf("spec.Limits{OpenFiles:%d, Memory:%d, CPU:%d}", p.Limits.OpenFiles, p.Limits.Memory, p.Limits.CPU)
	health := fmt.Sprintf(`spec.Check{HTTP:%q, TCP:%q, Command:%s, Timeout:%d, Exchange:spec.Exchange{Request:"", Skip:0, Answer:"", Failure:""}}`,
		p.Health.HTTP, p.Health.TCP, format1List("string", p.Health.Command, strconv.Quote), p.Health.Timeout)
	return fmt.Sprintf("spec.Process{Command:%s, Env:%s, User:%q, Files:%s, Artifacts:%s, DataDir:%q, ReloadSignal:%q, Stop:%s, Limits:%s, Health:%s, Libraries:%s, Stateful:%t}",
		format1List("string", p.Command, strconv.Quote), env, p.User, format1Files(p.Files), artifacts, p.DataDir, p.ReloadSignal, stop, limits, health, libraries, p.Stateful)
}

func format1Files(files []spec.File) string {
	return format1List("spec.File", files, func(f spec.File) string {
		return fmt.Sprintf("spec.File{Path:%q, Content:%q, Mode:%#x, Owner:%q, OnChange:%q}", f.Path, f.Content, uint32(f.Mode), f.Owner, f.OnChange)
	})
}

func format1List[T any](kind string, items []T, spell func(T) string) string {
	if len(items) == 0 {
		return "[]" + kind + "(nil)"
	}
	var spelt []string
	for _, item := range items {
		spelt = append(spelt, spell(item))
	}
	return "[]" + kind + "{" + strings.Join(spelt, ", ") + "}"
}
