package supervisor

import (
	"embed"
	"strings"
)

//go:embed scripts/*.sh
var scriptFiles embed.FS

// scripts joins embedded files, by their names without ".sh".
func scripts(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		data, err := scriptFiles.ReadFile("scripts/" + name + ".sh")
		if err != nil {
			panic(err)
		}
		text.Write(data)
	}
	return text.String()
}
