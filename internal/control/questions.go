package control

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// The consequences for which a write needs a yes, whichever verb has them.

const (
	// crowdedHost is the most daemons of one service that a host gets without a question.
	crowdedHost = 100
	// namesInQuestion is how many names a question lists.
	namesInQuestion = 5
)

// ask notes a question. All of a write's questions are put together, so that one yes answers none unseen.
func (tx *transaction) ask(format string, args ...any) {
	tx.questions = append(tx.questions, fmt.Sprintf(format, args...))
}

// askInSameSentence is ask for a question that continues the last one, if there is one.
func (tx *transaction) askInSameSentence(format string, args ...any) {
	if len(tx.questions) == 0 {
		tx.ask(format, args...)
		return
	}
	tx.questions[len(tx.questions)-1] += ", and " + fmt.Sprintf(format, args...)
}

// askAndWarn is ask for a consequence that is worth a line even after a --yes.
func (tx *transaction) askAndWarn(format string, args ...any) {
	tx.ask(format, args...)
	tx.warnf(format, args...)
}

// questionsBesideWarnings is for a dry run, which shows what the write would ask.
func (tx *transaction) questionsBesideWarnings() []string {
	return filter(tx.questions, func(question string) bool { return !slices.Contains(tx.warnings, question) })
}

// unanswered returns the questions as an error, unless there are none or they need no answer.
func (tx *transaction) unanswered() error {
	questions := strings.Join(tx.questions, ";\n  ")
	sameQuestions := tx.opts.Confirms == "" || tx.opts.Confirms == fmt.Sprintf("%x", sha256.Sum256([]byte(questions)))
	if len(tx.questions) == 0 || tx.opts.Yes && sameQuestions || tx.opts.DryRun {
		return nil
	}
	return &Error{Kind: NeedsConfirmation, Message: questions}
}

// lossPolicy says which daemons a write may cost without a question. The zero value asks about any.
type lossPolicy struct {
	// intended is set when the caller asked for fewer daemons, so there is nothing to ask.
	intended bool
	// statelessOK is set for routine work on hosts, which may cost stateless daemons.
	statelessOK bool
	// limit, if set, replaces the question: a write that would cost more daemons is refused.
	limit *int
}

func (p lossPolicy) excuses(svc spec.Service) bool {
	return p.intended || p.statelessOK && !svc.Traits().Stateful
}

// askAboutLosses asks before services lose daemons.
func (tx *transaction) askAboutLosses() error {
	var losses []string
	total := 0
	for _, name := range tx.affected {
		svc, _ := tx.Services.Get(name)
		had := len(tx.before.PlanOf(name).Daemons)
		has := len(tx.after.PlanOf(name).Daemons)
		if has < had && !tx.losses.excuses(svc) {
			total += had - has
			losses = append(losses, fmt.Sprintf("%s with %d of its %d daemons", name, has, had))
		}
	}
	limit := tx.losses.limit
	switch {
	case limit != nil && total > *limit:
		return invalidf("this would leave %s, and --max-remove is %d", strings.Join(losses, " and "), *limit)
	case limit == nil && total > 0:
		tx.ask("this would leave %s", strings.Join(losses, " and "))
	}
	return nil
}

// askAboutCrowding asks before a host gains daemons of a service beyond crowdedHost, which is most often a mistyped count.
func (tx *transaction) askAboutCrowding() {
	for _, service := range tx.affected {
		daemons := tx.after.PlanOf(service).Daemons
		if len(daemons) <= crowdedHost {
			continue
		}
		had := countByHost(tx.before.PlanOf(service).Daemons)
		has := countByHost(daemons)
		var fullest string
		for _, d := range daemons {
			if has[d.Host] > max(crowdedHost, had[d.Host], has[fullest]) {
				fullest = d.Host
			}
		}
		if fullest != "" {
			tx.askAndWarn("this would put %d daemons of %s on %s, which is more than %d", has[fullest], service, fullest, crowdedHost)
		}
	}
}

func countByHost(daemons []spec.Daemon) map[string]int {
	counts := map[string]int{}
	for i := range daemons {
		counts[daemons[i].Host]++
	}
	return counts
}

// askAboutAddresses asks before a member of a stateful service gets another address, since its peers have the old one on record.
func (tx *transaction) askAboutAddresses() {
	var readdressed, members []string
	for _, h := range tx.Hosts.ChangedFrom(tx.base.Hosts) {
		if old, existed := tx.base.Hosts.Get(h.Name); existed && old.Addr != h.Addr {
			readdressed = append(readdressed, h.Name)
		}
	}
	if len(readdressed) == 0 {
		return
	}
	for _, d := range daemonsOn(*tx.State, readdressed...) {
		if svc, _ := tx.Services.Get(d.Service); d.Introduced() && svc.Traits().Stateful {
			members = append(members, d.Name)
		}
	}
	// A retired member is still a member, and returns to its data.
	for _, host := range readdressed {
		for _, v := range retiredDataOn(*tx.State, host) {
			members = append(members, v.Daemon)
		}
	}
	if len(members) > 0 {
		tx.askAndWarn("this would change the address of stateful %s, whose peers may keep the old one until you tell them or run orchctl daemon replace",
			words.Abridge(spec.SortedSet(members), namesInQuestion))
	}
}
