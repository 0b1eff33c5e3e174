package simhost

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

const statusMisused = 2

// shell runs POSIX shell in one process. Package syntax parses that, and package expand expands its words. Package interp
// is not used: it has no pids or signals, and it opens real pipes and looks at real files.
type shell struct {
	// Call has the positional parameters as its Args, from $0 on.
	Call
	variables map[string]expand.Variable
	functions map[string]*syntax.Stmt
	// pid is $$, which a subshell keeps. lastChild is $!, and status is $?.
	pid, lastChild, status int
	// substituted is the status of the last $(...).
	substituted int
	background  []*Process
	// actions has the text of each trap, and caught the signals whose turn has yet to come.
	actions map[string]string
	caught  chan string
	// exitsOnError is set -e, which does not hold while the shell is inCondition.
	exitsOnError, inCondition bool
	// leaving names the builtin, such as break, for which commands are being skipped.
	leaving string
}

// sh takes a file, or -c and a text. The arguments follow either.
func sh(c *Call) int {
	s := newShell(c)
	switch {
	case len(c.Args) > 2 && c.Args[1] == "-c":
		s.Args = c.Args[:1]
		if len(c.Args) > 3 {
			s.Args = c.Args[3:]
		}
		s.interpret(c.Args[2])
	case len(c.Args) > 1:
		s.Args = c.Args[1:]
		s.source(c.Args[1])
	default:
		s.abort(errors.New("it needs a file, or -c and a text"))
	}
	return s.finish()
}

// finish runs the trap for the shell's end.
func (s *shell) finish() (status int) {
	status, s.leaving = s.status, ""
	if action := s.actions["EXIT"]; action != "" {
		s.interpret(action)
	}
	return status
}

// abort ends the shell for what it cannot run.
func (s *shell) abort(err error) {
	fmt.Fprintln(s.Stderr, "sh:", err)
	s.status, s.leaving = statusMisused, "exit"
}

func (s *shell) going() bool { return s.leaving == "" && s.alive.Err() == nil }

func (s *shell) source(file string) {
	text, err := s.Machine.Files.ReadFile(s.Path(file))
	if err != nil {
		s.abort(err)
		return
	}
	s.interpret(string(text))
}

func (s *shell) interpret(text string) {
	script, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil {
		s.abort(err)
		return
	}
	s.list(script.Stmts...)
}

func (s *shell) list(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		switch {
		case !s.going():
			return
		case statement.Background:
			s.startInBackground(statement)
		default:
			s.statement(statement, false)
		}
		s.runTraps()
	}
}

// condition reports whether the statements succeed.
func (s *shell) condition(statements ...*syntax.Stmt) bool {
	before := s.inCondition
	s.inCondition = true
	s.list(statements...)
	s.inCondition = before
	return s.status == 0
}

// statement has a program replace the shell if it isLast in that.
func (s *shell) statement(statement *syntax.Stmt, isLast bool) {
	stdin, stdout, stderr, inCondition := s.Stdin, s.Stdout, s.Stderr, s.inCondition
	defer func() { s.Stdin, s.Stdout, s.Stderr, s.inCondition = stdin, stdout, stderr, inCondition }()
	s.inCondition = inCondition || statement.Negated
	if err := s.redirect(statement.Redirs); err != nil {
		s.setStatus(s.complain("sh", err))
		return
	}
	s.command(statement.Cmd, isLast && !statement.Negated)
	if statement.Negated && s.going() {
		s.status = statusOf(s.status != 0)
	}
}

func statusOf(success bool) int {
	if success {
		return 0
	}
	return 1
}

// setStatus takes that of a command whose failure ends the shell under set -e.
func (s *shell) setStatus(status int) {
	s.status = status
	if status != 0 && s.exitsOnError && !s.inCondition {
		s.leaving = "exit"
	}
}

func (s *shell) command(command syntax.Command, isLast bool) {
	switch c := command.(type) {
	case nil:
		s.status = 0
	case *syntax.CallExpr:
		s.simpleCommand(c, isLast)
	case *syntax.Block:
		s.list(c.Stmts...)
	case *syntax.Subshell:
		s.setStatus(s.await(s.subshell(s.Stdin, s.Stdout, c.Stmts)))
	case *syntax.BinaryCmd:
		if c.Op == syntax.Pipe {
			s.pipe(c.X, c.Y)
		} else if s.condition(c.X) == (c.Op == syntax.AndStmt) {
			s.list(c.Y)
		}
	case *syntax.IfClause:
		s.ifClause(c)
	case *syntax.WhileClause:
		s.loop(c.Do, func() bool { return s.condition(c.Cond...) != c.Until })
	case *syntax.ForClause:
		s.forClause(c)
	case *syntax.CaseClause:
		s.caseClause(c)
	case *syntax.FuncDecl:
		s.functions[c.Name.Value], s.status = c.Body, 0
	default:
		s.abort(fmt.Errorf("%T is not simulated", c))
	}
}

func (s *shell) ifClause(c *syntax.IfClause) {
	for ; c != nil; c = c.Else {
		if len(c.Cond) == 0 || s.condition(c.Cond...) {
			s.list(c.Then...)
			return
		}
	}
	if s.going() {
		s.status = 0
	}
}

func (s *shell) loop(body []*syntax.Stmt, again func() bool) {
	status := 0
	for s.going() && again() {
		s.list(body...)
		status = s.status
		if s.leaving == "continue" {
			s.leaving = ""
		}
	}
	if s.leaving == "" || s.leaving == "break" {
		s.status, s.leaving = status, ""
	}
}

func (s *shell) forClause(c *syntax.ForClause) {
	over := c.Loop.(*syntax.WordIter) // POSIX has no other kind
	items := s.Args[1:]
	if over.InPos.IsValid() {
		items = s.fields(over.Items)
	}
	s.loop(c.Do, func() bool {
		if len(items) == 0 {
			return false
		}
		s.assign(over.Name.Value, items[0])
		items = items[1:]
		return true
	})
}

func (s *shell) caseClause(c *syntax.CaseClause) {
	word := s.expand(expand.Literal, c.Word)
	matches := func(candidate *syntax.Word) bool {
		glob := s.expand(expand.Pattern, candidate)
		if !strings.ContainsAny(glob, `*?[\`) {
			return glob == word
		}
		expression, err := pattern.Regexp(glob, pattern.EntireString)
		matched, _ := regexp.MatchString(expression, word) // a malformed pattern matches nothing
		return err == nil && matched
	}
	for _, item := range c.Items {
		if slices.ContainsFunc(item.Patterns, matches) {
			if len(item.Stmts) == 0 {
				break
			}
			s.list(item.Stmts...)
			return
		}
	}
	if s.going() {
		s.status = 0
	}
}
