//go:build !embedhelper

package builds

import (
	"fmt"
	"os"
	"runtime"
	"sync"
)

// Own is the Source of this orchd. It has no helper embedded, and sends its own executable, which holds the same code.
func Own(arch string) (Build, error) {
	if runtime.GOOS != "linux" || arch != runtime.GOARCH {
		return Build{}, fmt.Errorf("this orchd has no helper for %s: it can only send itself, which is for %s/%s; use one from make build or make dist",
			arch, runtime.GOOS, runtime.GOARCH)
	}
	return executable()
}

// executable stays open, so it is still the running program once an upgrade has replaced the file.
var executable = sync.OnceValues(func() (Build, error) {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return Build{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return Build{}, err
	}
	return newBuild(file, info.Size())
})
