version: "2"
run:
  build-tags: [e2e, full]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, gosec, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    depguard:
      # Data flows one way; docs/architecture.md has the picture.
      rules:
        pure:
          files: ["**/internal/{inventory,spec,scheduler}/*.go", "!$test"]
          deny:
            - {pkg: os, desc: these packages do no I/O}
            - {pkg: math/rand, desc: plans are deterministic}
            - {pkg: github.com/orchd/orchd/internal/store, desc: the store is above these packages}
        orchctl:
          files: ["**/internal/{cli,client}/*.go", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/store, desc: orchctl does not link Raft}
            - {pkg: github.com/orchd/orchd/internal/reconciler, desc: orchctl does not link the reconciler}
            - {pkg: github.com/prometheus, desc: orchctl does not link Prometheus}
        api:
          files: ["**/internal/api/*.go", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/reconciler, desc: the API declares the interfaces that it needs}
            - {pkg: github.com/orchd/orchd/internal/supervisor, desc: the API never deploys}
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G304 # reading the files that the user names is the job
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [gosec], text: "G204|G404|G70[0-9]"} # tests put commands together, and are seeded
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
