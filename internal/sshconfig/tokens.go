package sshconfig

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var variable = regexp.MustCompile(`\$\{\w+\}`)

// tokens has what each %LETTER stands for.
type tokens map[byte]string

// expand leaves a token that it does not know as it is.
func (t tokens) expand(text string) string {
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(text, "%")
		if !found || after == "" {
			return expanded.String() + text
		}
		value, known := t[after[0]]
		if !known {
			value = "%" + strings.TrimPrefix(after[:1], "%")
		}
		expanded.WriteString(before + value)
		text = after[1:]
	}
}

func (l *lookup) tokens() tokens {
	return tokens{
		'h': l.hostName(), 'n': l.alias, 'r': l.user(),
		'p': cmp.Or(l.value(keyPort), strconv.Itoa(defaultPort)),
		'k': cmp.Or(l.value(keyHostKeyAlias), l.alias),
	}
}

// expandPath fills in ~, ${VARIABLE} and tokens. It is empty for a path below a home that is not known.
func (f *Files) expandPath(path string, ofHost tokens) string {
	if f.options.Home == "" && strings.Contains(path, "%d") {
		return ""
	}
	all := tokens{'d': f.options.Home, 'u': f.localUser, 'i': strconv.Itoa(os.Getuid())}
	maps.Copy(all, ofHost)
	return f.expandHome(variable.ReplaceAllStringFunc(all.expand(path), func(name string) string {
		return os.Getenv(strings.Trim(name, "${}"))
	}))
}

func (f *Files) expandHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		rest, ok = strings.CutPrefix(path, "~"+f.localUser+"/")
	}
	switch {
	case !ok:
		return path
	case f.options.Home == "":
		return ""
	}
	return filepath.Join(f.options.Home, rest)
}
