package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/yamlfile"
)

// maxSpecFile keeps a binary that is named by mistake out of memory.
const maxSpecFile = 64 << 20

// specFiles is what -f names, read and checked.
type specFiles struct {
	// request has the files and variables, which the server reads again.
	request apiv1.Apply
	set     specfile.Set
}

// specFlags say which spec files to read, and how.
type specFlags struct {
	files, variables, variableFiles []string
	skipUnsupported                 bool
}

// newSpecFlags defines them. Arguments are files too, which is what a shell makes of -f *.yaml.
func newSpecFlags(cmd *cobra.Command) *specFlags {
	f := &specFlags{}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(f.paths(args)) == 0 {
			return errors.New("give a file or a folder, with or without --file")
		}
		return nil
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files, "file", "f", nil, "a spec file, a folder of them, or - for standard input; may be repeated")
	flags.BoolVar(&f.skipUnsupported, "skip-unsupported", false, "take the rest of files that have cephadm types or fields which orchd lacks, and list those")
	flags.StringArrayVar(&f.variables, "var", nil, "NAME=VALUE, for ${var.NAME} in the files; may be repeated")
	flags.StringArrayVar(&f.variableFiles, "var-file", nil, "a file of variables: a YAML map, or lines of NAME=VALUE; may be repeated")
	return f
}

func (f *specFlags) paths(args []string) []string { return slices.Concat(f.files, args) }

// readSpecs reports every mistake in the files. A folder's file that is a spec's source, or has the variables, is no spec itself.
func (a *app) readSpecs(f *specFlags, args []string, local *localFiles) (*specFiles, error) {
	paths := f.paths(args)
	if slices.Contains(paths, "-") && slices.Contains(f.variableFiles, "-") {
		return nil, usage(errors.New("standard input cannot have both specs and variables"))
	}
	variables, err := a.readVariables(f.variableFiles, f.variables)
	if err != nil {
		return nil, usage(err)
	}
	how := apiv1.Apply{Variables: variables, SkipUnsupported: f.skipUnsupported}
	names, err := listSpecFiles(paths)
	names = slices.DeleteFunc(names, func(name string) bool { return isAnyOf(name, f.variableFiles) })
	specs, mistakes := a.readSpecFiles(names, how, local)
	isSource := func(name string) bool { return local.named[name] && !slices.Contains(paths, name) }
	if slices.ContainsFunc(names, isSource) {
		specs, mistakes = a.readSpecFiles(slices.DeleteFunc(names, isSource), how, local)
	}
	set := specs.set
	if err = errors.Join(err, mistakes); err == nil && len(set.Hosts)+len(set.Services)+len(set.Daemons)+len(set.Skipped) == 0 {
		err = fmt.Errorf("there is no document in %s", strings.Join(paths, ", "))
	}
	if err != nil {
		return nil, usage(err)
	}
	return specs, nil
}

// isAnyOf reports whether a file is one of the others, however their paths are spelt.
func isAnyOf(name string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		a, _ := os.Stat(name) // one that is missing is the same as no other
		b, _ := os.Stat(other)
		return os.SameFile(a, b)
	})
}

func (a *app) readSpecFiles(names []string, how apiv1.Apply, local *localFiles) (*specFiles, error) {
	specs := &specFiles{request: how}
	var sources []specfile.Source
	var errs []error
	for _, name := range names {
		data, err := cached(local.specs, name, func() ([]byte, error) { return a.readInput(name, maxSpecFile) })
		errs = append(errs, err)
		file := apiv1.SpecFile{
			Name: name, Text: yamlfile.ToUTF8(data),
			Sources: map[string]string{}, Texts: map[string]string{}, Images: map[string]spec.Image{},
		}
		if name == "-" {
			file.Name = "stdin"
		}
		specs.request.Files = append(specs.request.Files, file)
		beside := besideSpec{localFiles: local, folder: filepath.Dir(name), sent: file}
		sources = append(sources, specfile.Source{Name: file.Name, Text: data, SkipUnsupported: how.SkipUnsupported, Beside: beside})
	}
	var err error
	specs.set, err = specfile.ReadWith(how.Variables, sources...)
	return specs, errors.Join(append(errs, err)...)
}

// listSpecFiles takes a folder's YAML and JSON files, at any depth, but nothing hidden.
func listSpecFiles(paths []string) (names []string, err error) {
	add := func(name string) {
		if !slices.Contains(names, filepath.Clean(name)) {
			names = append(names, filepath.Clean(name))
		}
	}
	for _, top := range paths {
		if top == "" {
			err = errors.Join(err, errors.New("a file's name is empty"))
			continue
		}
		if info, missing := os.Stat(top); top == "-" || missing != nil || !info.IsDir() {
			add(top)
			continue
		}
		// The slash has a link to a folder followed.
		err = errors.Join(err, filepath.WalkDir(top+"/", func(path string, entry fs.DirEntry, err error) error {
			switch hidden := path != top+"/" && strings.HasPrefix(filepath.Base(path), "."); {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
				add(path)
			}
			return nil
		}))
	}
	return names, err
}

// readInput reads a file, or for "-", standard input.
func (a *app) readInput(name string, limit int64) ([]byte, error) {
	input := a.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	data, err := io.ReadAll(io.LimitReader(input, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d KiB", name, limit>>10)
	}
	return data, err
}
