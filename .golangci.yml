version: "2"
run:
  build-tags: [e2e, full]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, gocritic, gosec, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    depguard:
      # Data flows one way; docs/architecture.md has the picture.
      rules:
        no-io:
          files: ["**/internal/{inventory,spec,hostapi,scheduler,lifecycle,disruption,jobs,status,waves}/*.go", "!$test"]
          deny:
            - {pkg: os, desc: these packages do no I/O}
            - {pkg: net/http, desc: these packages do no I/O}
            - {pkg: math/rand, desc: their answers are deterministic}
            - {pkg: github.com/orchd/orchd/internal/sshexec, desc: these packages do no I/O}
            - {pkg: github.com/orchd/orchd/internal/supervisor, desc: these packages do no I/O}
            - {pkg: github.com/orchd/orchd/internal/services, desc: they know a service by its traits alone}
        below-the-store:
          files: ["**/internal/{inventory,spec,hostapi,scheduler,lifecycle,disruption,jobs,supervisor,sshexec,services}/**", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/store, desc: the store is above these packages}
            - {pkg: github.com/orchd/orchd/internal/status, desc: status is above these packages}
        below-the-verbs:
          files: ["**/internal/{inventory,spec,hostapi,scheduler,lifecycle,disruption,jobs,services,store,status,waves}/**", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/control, desc: control is above these packages}
            - {pkg: github.com/orchd/orchd/internal/reconciler, desc: the reconciler is above these packages}
            - {pkg: github.com/orchd/orchd/internal/api, desc: the API is above these packages}
            - {pkg: github.com/orchd/orchd/internal/supervisor, desc: only the reconciler deploys}
        no-service-types:
          files: ["**/internal/{scheduler,store,status,control,lifecycle,disruption,jobs,waves,operations,reconciler,supervisor,api,simulate,spec,spec/specfile,services}/*.go", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/services/, desc: the core reaches a driver through package services alone}
        helper:
          files: ["**/internal/helper/*.go", "**/internal/helper/hostrules/*.go", "**/internal/hostapi/wire/*.go", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/spec, desc: the helper stays small and knows only its messages}
            - {pkg: github.com/orchd/orchd/internal/inventory, desc: the helper stays small and knows only its messages}
            - {pkg: github.com/orchd/orchd/internal/services, desc: the helper stays small and knows only its messages}
            - {pkg: github.com/orchd/orchd/internal/sshexec, desc: the helper stays small and knows only its messages}
        control:
          files: ["**/internal/control/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: a verb has typed errors and no HTTP}
            - {pkg: github.com/danielgtaylor/huma, desc: a verb has typed errors and no HTTP}
            - {pkg: github.com/orchd/orchd/internal/api, desc: the API calls control}
            - {pkg: github.com/orchd/orchd/internal/reconciler, desc: control declares the interface that it needs}
            - {pkg: github.com/orchd/orchd/internal/supervisor, desc: only the reconciler deploys}
        reconciler:
          files: ["**/internal/{reconciler,operations}/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: a controller calls control and not the API}
            - {pkg: github.com/orchd/orchd/internal/api, desc: a controller calls control and not the API}
        api:
          files: ["**/internal/api/*.go", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/reconciler, desc: the API declares the interfaces that it needs}
            - {pkg: github.com/orchd/orchd/internal/supervisor, desc: only the reconciler deploys}
            - {pkg: github.com/orchd/orchd/internal/scheduler, desc: rules belong in control}
            - {pkg: github.com/orchd/orchd/internal/disruption, desc: rules belong in control}
            - {pkg: github.com/orchd/orchd/internal/lifecycle, desc: rules belong in control}
            - {pkg: github.com/orchd/orchd/internal/services, desc: rules belong in control}
        orchctl:
          files: ["**/internal/{cli,client,simulate,services}/**", "!**/internal/cli/clitest/**", "!$test"]
          deny:
            - {pkg: github.com/orchd/orchd/internal/store, desc: orchctl does not link Raft}
            - {pkg: github.com/orchd/orchd/internal/control, desc: orchctl does not link Raft}
            - {pkg: github.com/orchd/orchd/internal/reconciler, desc: orchctl does not link the reconciler}
            - {pkg: github.com/prometheus, desc: orchctl does not link Prometheus}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|NewTimer)$', msg: a pure package is given the time}
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G304 # reading the files that the user names is the job
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [gosec], text: "G204|G404|G70[0-9]"} # tests put commands together, and are seeded
      - {path: e2e/sim/, linters: [gosec], text: "G204|G404"} # so is the simulation
      - {path-except: 'internal/(scheduler|lifecycle|disruption|jobs|status|waves|backoff)/', linters: [forbidigo]}
      - {path: _test\.go, linters: [forbidigo]}
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
