package helper

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// checkNeeds fails the job at the first thing that the host lacks.
func (h *host) checkNeeds(ctx context.Context, j *job, needs wire.Needs) {
	if needs.Program != "" && !hasProgram(needs.Program, needs.Path) {
		j.failIf("find the program", notInstalled(needs.Program))
	}
	for _, library := range needs.Libraries {
		if !hasLibrary(library.File) {
			j.failIf("find "+library.File, notInstalled(library.Package))
		}
	}
	for _, name := range needs.Users {
		user, err := h.accounts.find(ctx, name)
		if err != nil {
			j.failIf("find the user", fmt.Errorf("%w; orchd makes those in requires.users", err))
		}
		if os.Getuid() != 0 && os.Getuid() != user.uid {
			j.failIf("become the user", fmt.Errorf("only root can run a daemon as %s", name))
		}
	}
}

func notInstalled(what string) error { return fmt.Errorf("%s is not installed", what) }

// hasProgram looks in the folders of searchPath, or without one, in the helper's own.
func hasProgram(name, searchPath string) bool {
	isProgram := func(file string) bool {
		_, err := exec.LookPath(file)
		return err == nil
	}
	if path.IsAbs(name) {
		return isProgram(name)
	}
	folders := filepath.SplitList(cmp.Or(searchPath, os.Getenv("PATH")))
	return slices.ContainsFunc(folders, func(folder string) bool { return isProgram(path.Join("/", folder, name)) })
}

func hasLibrary(file string) bool {
	return slices.ContainsFunc([]string{"/usr/lib*", "/usr/lib/*", "/usr/local/lib*"}, func(folders string) bool {
		found, _ := filepath.Glob(path.Join(folders, file)) // the patterns are well formed
		return len(found) > 0
	})
}

func lackedPrograms(programs []string) (lacks []string) {
	for _, program := range programs {
		if !hasProgram(program, "") {
			lacks = append(lacks, program)
		}
	}
	return lacks
}
