package simhost

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func chmodTool(c *Call, _ options, operands []string) error {
	mode, err := strconv.ParseUint(operands[0], 8, 9)
	if err != nil {
		return err
	}
	return forEach(operands[1:], func(file string) error { return c.Machine.Files.Chmod(c.Path(file), fs.FileMode(mode&0o777)) })
}

func lnTool(c *Call, options options, operands []string) error {
	if !options.has('s') {
		return errOperands
	}
	return c.Machine.Files.Symlink(operands[0], c.Path(operands[1]))
}

func readlinkTool(c *Call, _ options, operands []string) error {
	target, isLink := c.Machine.Files.readlink(c.Path(operands[0]))
	if isLink {
		fmt.Fprintln(c.Stdout, target)
	}
	return errorUnless(isLink)
}

// lsTool lists one folder.
func lsTool(c *Call, _ options, operands []string) error {
	folder := c.Path(append(operands, ".")[0])
	if !c.Machine.Files.isFolder(folder) {
		return notFound(folder)
	}
	for _, name := range c.Machine.Files.List(folder) {
		if !strings.HasPrefix(name, ".") {
			fmt.Fprintln(c.Stdout, name)
		}
	}
	return nil
}

func mkdirTool(c *Call, options options, operands []string) error {
	return forEach(operands, func(folder string) error {
		if options.has('p') {
			return c.Machine.Files.MkdirAll(c.Path(folder), 0o755)
		}
		return c.Machine.Files.create(c.Path(folder), newFolder(0o755))
	})
}

func mktempTool(c *Call, options options, _ []string) error {
	if !options.has('d') {
		return errOperands
	}
	folder := fmt.Sprint("/tmp/tmp.", c.PID)
	fmt.Fprintln(c.Stdout, folder)
	return c.Machine.Files.create(folder, newFolder(0o700))
}

func mvTool(c *Call, _ options, operands []string) error {
	files, to := c.Machine.Files, c.Path(operands[len(operands)-1])
	return forEach(operands[:len(operands)-1], func(from string) error {
		if files.isFolder(to) {
			return files.Rename(c.Path(from), path.Join(to, path.Base(from)))
		}
		return files.Rename(c.Path(from), to)
	})
}

func rmTool(c *Call, options options, operands []string) error {
	return forEach(operands, func(file string) error {
		switch info, err := c.Machine.Files.Lstat(c.Path(file)); {
		case err != nil && !options.has('f'):
			return err
		case err == nil && info.IsDir() && !options.has('r'):
			return pathError(file, syscall.EISDIR)
		}
		c.Machine.Files.RemoveAll(c.Path(file))
		return nil
	})
}

// statTool knows the name, the mode, the inode and the time of the last change.
func statTool(c *Call, options options, operands []string) error {
	return forEach(operands, func(file string) error {
		info, err := c.Machine.Files.describe(c.Path(file), false)
		if err == nil {
			fmt.Fprintln(c.Stdout, strings.NewReplacer(
				"%n", file, "%a", fmt.Sprintf("%o", info.mode.Perm()), "%i", strconv.Itoa(info.inode), "%y", info.modified.Format(time.RFC3339Nano),
			).Replace(options['c']))
		}
		return err
	})
}

// search is an expression of find, which may have -mindepth, -maxdepth and "! -name".
type search struct {
	minDepth, maxDepth int
	except             string
}

func findTool(c *Call, _ options, operands []string) (err error) {
	var starts []string
	wanted := search{maxDepth: math.MaxInt}
	for len(operands) > 0 && err == nil {
		switch word := operands[0]; {
		case word == "-mindepth" && len(operands) > 1:
			wanted.minDepth, err = strconv.Atoi(operands[1])
			operands = operands[2:]
		case word == "-maxdepth" && len(operands) > 1:
			wanted.maxDepth, err = strconv.Atoi(operands[1])
			operands = operands[2:]
		case len(operands) > 2 && slices.Equal(operands[:2], []string{"!", "-name"}):
			wanted.except, operands = operands[2], operands[3:]
		case strings.HasPrefix(word, "-"):
			err = errOperands
		default:
			starts, operands = append(starts, word), operands[1:]
		}
	}
	if err != nil {
		return err
	}
	return forEach(starts, func(start string) error { return wanted.walk(c, start, 0) })
}

func (s search) walk(c *Call, file string, depth int) error {
	// A path that ends in "/." is that of the folder to which a link leads.
	info, err := c.Machine.Files.describe(c.Path(file), strings.HasSuffix(file, "/."))
	if err != nil {
		return err
	}
	if excepted, _ := path.Match(s.except, path.Base(file)); depth >= s.minDepth && !excepted {
		fmt.Fprintln(c.Stdout, file)
	}
	if !info.IsDir() || depth == s.maxDepth {
		return nil
	}
	return forEach(c.Machine.Files.List(c.Path(file)), func(name string) error { return s.walk(c, file+"/"+name, depth+1) })
}
