package overlay

// WithoutHostSyncs takes out the helper's syncs.
var WithoutHostSyncs = []Patch{
	{"internal/helper/durable.go", "(*os.File).Sync", "func(*os.File) error { return nil }"},
	{"internal/helper/durable.go", "unix.Syncfs", "func(int) error { _ = unix.Syncfs; return nil }"},
}

// WithoutServerSyncs takes out those of a server's log and artifacts.
var WithoutServerSyncs = []Patch{
	{"internal/store/logfile.go", "Options{Path: path,", "Options{NoSync: true, Path: path,"},
	{"internal/artifact/folder.go", "file.Sync()", "error(nil)"},
	{"internal/artifact/folder.go", "dir.Sync()", "nil"},
}

// WithFrequentSnapshots has a server take a snapshot and shorten its log every few writes. Raft would look only every few minutes.
var WithFrequentSnapshots = []Patch{
	{"internal/store/store.go", "snapshotEvery = 1024", "snapshotEvery = 8"},
	Before("internal/store/store.go", "config.Logger = logger", "config.SnapshotInterval = 100 * time.Millisecond"),
}
