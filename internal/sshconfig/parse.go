package sshconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	maxIncludeDepth = 16
	maxIncludes     = 10_000
)

// A keyword is one of the config's, in lower case.
type keyword string

const (
	keyHost         keyword = "host"
	keyMatch        keyword = "match"
	keyInclude      keyword = "include"
	keyHostName     keyword = "hostname"
	keyUser         keyword = "user"
	keyPort         keyword = "port"
	keyProxyJump    keyword = "proxyjump"
	keyProxyCommand keyword = "proxycommand"
	keyHostKeyAlias keyword = "hostkeyalias"
	keyUserKnown    keyword = "userknownhostsfile"
	keyGlobalKnown  keyword = "globalknownhostsfile"
	keyCanonicalize keyword = "canonicalizehostname"
	keyTag          keyword = "tag"
)

var (
	oneArgument  = []keyword{keyHostName, keyUser, keyPort, keyHostKeyAlias, keyCanonicalize, keyTag}
	anyArguments = []keyword{keyHost, keyMatch, keyInclude, keyProxyJump, keyProxyCommand, keyUserKnown, keyGlobalKnown}
)

// directive is a line that bears on what is read. All others are dropped unchecked, as they may be for a newer ssh.
type directive struct {
	keyword keyword
	// spelling is the keyword as it was typed.
	spelling string
	args     []string
	position string
	criteria []criterion
	included [][]directive
}

type parser struct {
	files *Files
	// includeDir is where a relative Include starts. If it is empty, such a one finds nothing.
	includeDir string
	includes   int
}

func (p *parser) parse(path string, data []byte, depth int) (config []directive, err error) {
	for i, line := range strings.Split(yamlfile.ToUnixText(data), "\n") {
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		end := strings.IndexAny(line+" ", " \t=")
		d := directive{keyword: keyword(strings.ToLower(line[:end])), spelling: line[:end]}
		if !slices.Contains(oneArgument, d.keyword) && !slices.Contains(anyArguments, d.keyword) {
			continue
		}
		d.position = fmt.Sprintf("%s:%d", path, i+1)
		if err := d.readArgs(strings.TrimPrefix(strings.TrimSpace(line[end:]), "=")); err != nil {
			return nil, fmt.Errorf("%s: %s %w", d.position, d.spelling, err)
		}
		if d.keyword == keyInclude {
			if d.included, err = p.include(d, depth); err != nil {
				return nil, err
			}
		}
		p.files.hasFinal = p.files.hasFinal || slices.ContainsFunc(d.criteria, func(c criterion) bool { return c.name == "final" && !c.negated })
		config = append(config, d)
	}
	return config, nil
}

func (d *directive) readArgs(text string) (err error) {
	switch d.args, err = splitArgs(text); {
	case err != nil:
	case len(d.args) == 0 || d.args[0] == "":
		err = errors.New("needs a value")
	case len(d.args) > 1 && slices.Contains(oneArgument, d.keyword):
		err = errors.New("takes one value; start a comment with #")
	case d.keyword == keyPort:
		_, err = parsePort(d.args[0])
	case d.keyword == keyMatch:
		d.criteria, err = parseCriteria(d.args)
	}
	return err
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%.80q is not a number from 1 to 65535", text)
	}
	return int(port), nil
}

func (p *parser) include(d directive, depth int) (configs [][]directive, err error) {
	for _, pattern := range d.args {
		pattern = p.files.expandPath(pattern, nil)
		if pattern == "" || !filepath.IsAbs(pattern) && p.includeDir == "" {
			continue
		}
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(p.includeDir, pattern)
		}
		paths, _ := filepath.Glob(pattern) // a malformed pattern finds nothing, as in ssh
		for _, path := range paths {
			isHidden := strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || isHidden {
				continue
			}
			if p.includes++; depth == maxIncludeDepth || p.includes > maxIncludes {
				return nil, fmt.Errorf("%s: Include goes more than %d files deep or reads more than %d; see whether a file includes itself", d.position, maxIncludeDepth, maxIncludes)
			}
			data, err := readFile(path, true)
			if err != nil {
				return nil, fmt.Errorf("%s: Include: %w", d.position, err)
			}
			config, err := p.parse(path, data, depth+1)
			if err != nil {
				return nil, err
			}
			configs = append(configs, config)
		}
	}
	return configs, nil
}

// splitArgs splits at spaces outside quotes, up to a word that starts with #.
func splitArgs(text string) (args []string, err error) {
	for {
		text = strings.TrimLeft(text, " \t")
		if text == "" || text[0] == '#' {
			return args, nil
		}
		var arg []byte
		var quote byte
		for ; text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t'); text = text[1:] {
			switch c := text[0]; {
			case c == '\\' && len(text) > 1 && (strings.IndexByte(`\"'`, text[1]) >= 0 || quote == 0 && text[1] == ' '):
				arg = append(arg, text[1])
				text = text[1:]
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				arg = append(arg, c)
			}
		}
		if quote != 0 {
			return nil, errors.New("has a quote that is not closed")
		}
		args = append(args, string(arg))
	}
}
