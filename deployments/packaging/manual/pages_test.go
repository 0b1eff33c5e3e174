package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/orchd/orchd/internal/cli"
)

var (
	codeBlock    = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	link         = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

// pages returns the text of each page of the manual, by its path.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		paths, err := filepath.Glob("../../../" + pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			texts[path] = string(text)
		}
	}
	return texts
}

func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	texts := pages(t)
	for path, text := range texts {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, "in %s", path)
			if hasAnchor {
				assert.True(t, slices.Contains(anchorsOf(texts[target]), anchor), "%s links to %s, which is no heading", path, match[1])
			}
		}
	}
}

// orchctlCalls returns the arguments of each orchctl in a script. A word that is quoted or expanded is given as 1, which most flags take.
func orchctlCalls(t *testing.T, script string) (calls [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(t, err, script)
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		var args []string
		for _, word := range call.Args {
			args = append(args, cmp.Or(word.Lit(), "1"))
		}
		if i := slices.Index(args, "orchctl"); i >= 0 {
			calls = append(calls, args[i+1:])
		}
	}
	return calls
}

func TestEveryExampleIsACommandOfOrchctl(t *testing.T) {
	checked := 0
	for path, text := range pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if block[1] != "sh" {
				continue
			}
			for _, args := range orchctlCalls(t, block[2]) {
				cmd, rest, err := cli.Command().Find(args)
				require.NoError(t, err, "in %s: %q", path, args)
				require.NoError(t, cmd.ParseFlags(rest), "in %s: %q", path, args)
				assert.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), "in %s: %q", path, args)
				isGroup := cmd.HasSubCommands() && cmd.Use == cmd.Name()
				assert.False(t, isGroup, "in %s: %q", path, args)
				checked++
			}
		}
	}
	assert.Greater(t, checked, 100)
}
