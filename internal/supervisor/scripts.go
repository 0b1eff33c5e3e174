package supervisor

import (
	"embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed scripts/*.sh
var scriptFiles embed.FS

// scriptText returns an embedded file, by its name without ".sh".
func scriptText(name string) string {
	data, err := scriptFiles.ReadFile("scripts/" + name + ".sh")
	if err != nil {
		panic(err)
	}
	return string(data)
}

// stripped has each file without its comments, since some shells read a pipe a byte at a time.
var stripped = sync.OnceValue(func() map[string]string {
	filler := regexp.MustCompile(`(?m)^\t*(#.*)?\n`)
	texts := map[string]string{}
	files, _ := scriptFiles.ReadDir("scripts") // it is embedded
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".sh")
		texts[name] = filler.ReplaceAllString(scriptText(name), "")
	}
	return texts
})

// scripts joins files to be sent as a script's functions.
func scripts(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(stripped()[name])
	}
	return text.String()
}
