package simhost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

const (
	statusMisused  = 2
	statusNotFound = 127
)

// sh takes a file, or -c and a text.
func sh(c *Call) int {
	if len(c.Args) > 2 && c.Args[1] == "-c" {
		return interpret(c, c.Args[2], c.Args[min(4, len(c.Args)):])
	}
	text, err := c.Machine.Files.ReadFile(c.Path(c.Args[len(c.Args)-1]))
	if err != nil {
		fmt.Fprintln(c.Stderr, "sh:", err)
		return statusMisused
	}
	return interpret(c, string(text), nil)
}

// Path makes a file's name absolute.
func (c *Call) Path(file string) string { return resolve(c.Dir, file) }

func resolve(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

// interpret runs shell that can reach nothing but the machine's own files and programs.
func interpret(c *Call, text string, args []string) int {
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "sh")
	if err != nil {
		fmt.Fprintln(c.Stderr, err)
		return statusMisused
	}
	s := shell{c.Process}
	runner, err := interp.New(
		func(r *interp.Runner) error {
			r.Dir, r.Params = c.Dir, args // interp.Dir would look for the folder on the real disk
			return nil
		},
		interp.Env(expand.ListEnviron(c.Env...)), interp.StdIO(c.Stdin, c.Stdout, c.Stderr),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.exec }),
		interp.OpenHandler(s.open), interp.StatHandler(s.stat), interp.AccessHandler(s.access), interp.ReadDirHandler2(s.readDir),
	)
	if err == nil {
		err = runner.Run(c.alive, script)
	}
	if status, exited := errors.AsType[interp.ExitStatus](err); exited || err == nil {
		return int(status)
	}
	return statusMisused
}

// shell is the interpreter's way to the machine.
type shell struct{ *Process }

func (s shell) exec(ctx context.Context, args []string) error {
	at := interp.HandlerCtx(ctx)
	program := s.Machine.program(args[0])
	if program == nil {
		fmt.Fprintf(at.Stderr, "sh: %s: not found\n", args[0])
		return interp.ExitStatus(statusNotFound)
	}
	call := &Call{Process: s.Process, Args: args, Dir: at.Dir, Stdin: at.Stdin, Stdout: at.Stdout, Stderr: at.Stderr}
	for name, variable := range at.Env.Each {
		if variable.Exported {
			call.Env = append(call.Env, name+"="+variable.String())
		}
	}
	if status := program(call); status != 0 {
		return interp.ExitStatus(status) //nolint:gosec // a status is cut to a byte
	}
	return nil
}

func (s shell) stat(_ context.Context, file string, _ bool) (fs.FileInfo, error) {
	return s.Machine.Files.Stat(file)
}

func (s shell) access(ctx context.Context, file string, _ interp.AccessMode) error {
	_, err := s.stat(ctx, file, true)
	return err
}

func (s shell) readDir(_ context.Context, folder string) (entries []fs.DirEntry, _ error) {
	for _, name := range s.Machine.Files.List(folder) {
		if info, err := s.Machine.Files.Stat(path.Join(folder, name)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries, nil
}

func (s shell) open(ctx context.Context, name string, flags int, mode fs.FileMode) (io.ReadWriteCloser, error) {
	files, file := s.Machine.Files, resolve(interp.HandlerCtx(ctx).Dir, name)
	if file == os.DevNull {
		return openFile{new(bytes.Reader), io.Discard}, nil
	}
	if flags&os.O_TRUNC != 0 || flags&os.O_CREATE != 0 && !files.Exists(file) {
		if err := files.WriteFile(file, nil, mode); err != nil {
			return nil, err
		}
	}
	data, err := files.ReadFile(file)
	return openFile{bytes.NewReader(data), appender{files, file}}, err
}

type openFile struct {
	io.Reader
	io.Writer
}

func (openFile) Close() error { return nil }

type appender struct {
	files *Files
	file  string
}

func (a appender) Write(data []byte) (int, error) { return len(data), a.files.Append(a.file, data) }
