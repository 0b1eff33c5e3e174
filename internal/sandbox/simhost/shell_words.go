package simhost

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func newShell(c *Call) *shell {
	s := &shell{Call: *c, pid: c.PID, variables: map[string]expand.Variable{}, functions: map[string]*syntax.Stmt{}}
	for _, pair := range c.Env {
		s.export(pair)
	}
	return s
}

func stringVariable(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Get implements expand.Environ.
func (s *shell) Get(name string) expand.Variable {
	switch name {
	case "@", "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: s.Args[1:]}
	case "#":
		return stringVariable(strconv.Itoa(len(s.Args) - 1))
	case "?":
		return stringVariable(strconv.Itoa(s.status))
	case "$":
		return stringVariable(strconv.Itoa(s.pid))
	case "!":
		return stringVariable(strconv.Itoa(s.lastChild))
	case "PWD":
		return stringVariable(s.Dir)
	}
	if user, isHome := strings.CutPrefix(name, "HOME "); isHome {
		// With no answer for ~user, package expand would ask the real machine.
		return stringVariable(path.Join("/home", user))
	}
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		if position, _ := strconv.Atoi(name); position < len(s.Args) {
			return stringVariable(s.Args[position])
		}
	}
	return s.variables[name]
}

// Each implements expand.Environ, in the order of the names.
func (s *shell) Each(visit func(name string, variable expand.Variable) bool) {
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		if !visit(name, s.variables[name]) {
			return
		}
	}
}

// Set implements expand.WriteEnviron.
func (s *shell) Set(name string, variable expand.Variable) error {
	s.assign(name, variable.Str)
	return nil
}

func (s *shell) assign(name, value string) {
	old, variable := s.variables[name], stringVariable(value)
	variable.Exported = old.Exported
	s.variables[name] = variable
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heap += len(value) - len(old.Str)
}

// export takes NAME or NAME=VALUE.
func (s *shell) export(pair string) {
	name, value, hasValue := strings.Cut(pair, "=")
	if hasValue {
		s.assign(name, value)
	}
	variable := s.variables[name]
	variable.Exported = true
	s.variables[name] = variable
}

func (s *shell) environment() (env []string) {
	for name, variable := range s.Each {
		if variable.Exported && variable.Set {
			env = append(env, name+"="+variable.Str)
		}
	}
	return env
}

func (s *shell) expansion() *expand.Config {
	return &expand.Config{Env: s, ReadDir2: s.readDir, CmdSubst: func(to io.Writer, command *syntax.CmdSubst) error {
		printed, status := s.capture(command.Stmts...)
		s.substituted = status
		_, err := to.Write(printed)
		return err
	}}
}

func (s *shell) fields(words []*syntax.Word) []string {
	fields, err := expand.Fields(s.expansion(), words...)
	if err != nil {
		s.abort(err)
	}
	return fields
}

// expand takes a way to make one string of a word, such as expand.Literal.
func (s *shell) expand(how func(*expand.Config, *syntax.Word) (string, error), word *syntax.Word) string {
	text, err := how(s.expansion(), word)
	if err != nil {
		s.abort(err)
	}
	return text
}

func (s *shell) readDir(folder string) (entries []fs.DirEntry, _ error) {
	files := s.Machine.Files
	info, err := files.Stat(folder)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	for _, name := range files.List(folder) {
		if info, err := files.Lstat(path.Join(folder, name)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries, nil
}

func (s *shell) redirect(redirects []*syntax.Redirect) (err error) {
	for _, r := range redirects {
		stream, target := &s.Stdout, s.expand(expand.Literal, r.Word)
		if r.N != nil && r.N.Value == "2" {
			stream = &s.Stderr
		}
		switch {
		case r.N != nil && r.N.Value > "2":
			err = fmt.Errorf("descriptor %s is not simulated", r.N.Value)
		case r.Op == syntax.RdrIn:
			s.Stdin, err = s.Machine.Files.openReader(s.Path(target))
		case r.Op == syntax.DplOut && target == "1":
			*stream = s.Stdout
		case r.Op == syntax.DplOut && target == "2":
			*stream = s.Stderr
		case r.Op == syntax.RdrOut, r.Op == syntax.AppOut:
			var opened io.Writer
			if opened, err = s.Machine.Files.openWriter(s.Path(target), r.Op == syntax.RdrOut); err == nil {
				*stream = opened
			}
		default:
			err = fmt.Errorf("%s%s is not simulated", r.Op, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
