# Go takes the version from Git. Set this in a tree that is not a clone.
VERSION :=
LDFLAGS := -s -w -X github.com/orchd/orchd/internal/version.stamped=$(VERSION)
BUILD := -trimpath -buildvcs=$(shell git rev-parse HEAD >/dev/null 2>&1 && echo true || echo false) -ldflags '$(LDFLAGS)'
TESTBED := deployments/testbed/testbed.sh

# Every target without the race detector compiles with the same settings, so that Go compiles each dependency once for all of them.
export CGO_ENABLED := 0
# Binaries and tests are linked without debugging data, so the compiler need not make any.
export GOFLAGS := $(sort $(shell go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false)

LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)
NFPM_VERSION := v2.48.0
NFPM := .tools/nfpm-$(NFPM_VERSION)

.PHONY: build helpers dist examples demo test test-servers test-race test-sequential test-costly test-mgrmodule e2e e2e-first e2e-second e2e-bare e2e-picked e2e-full e2e-ceph e2e-patch e2e-vm e2e-cuts chaos sim sim-safeguards chaos-busy fuzz bench bench-testbed lint lint-mgrmodule lint-tool dist-tool generate testbed testbed-down demo-ceph clean

# orchd embeds the helper for these architectures. Without the tag, as from go install, it sends itself.
HELPER_ARCHS := amd64 arm64
EMBEDDED := internal/helper/builds/embedded
build: helpers
	go build $(BUILD) -tags embedhelper -o bin/ ./cmd/...

# A helper has no version in it, so hosts are sent a new one only when its code changes.
helpers:
	rm -rf $(EMBEDDED) && mkdir $(EMBEDDED)
	for arch in $(HELPER_ARCHS); do \
		GOOS=linux GOARCH=$$arch GOARM=6 go build -trimpath -buildvcs=false -ldflags '-s -w' -o $(EMBEDDED)/$$arch ./cmd/orchd-host && \
		gzip -n $(EMBEDDED)/$$arch || exit; \
	done

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist: HELPER_ARCHS := amd64 arm64 arm ppc64le riscv64 s390x
dist: build $(NFPM)
	deployments/packaging/dist.sh $(NFPM) '$(PLATFORMS)' $(BUILD) -tags embedhelper

dist-tool: $(NFPM)
$(NFPM):
	GOBIN=$(CURDIR)/.tools go install -trimpath github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	mv .tools/nfpm $@

# The program that examples/web.yaml ships.
examples:
	go build -trimpath -ldflags '-s -w' -o examples/bin/ ./examples/web

demo: build examples
	examples/demo.sh

# The tests of these packages cost most under the race detector, so they have it only with RACE=all, as in .ci/run.
COSTLY := ./internal/dev ./internal/reconciler
RACED_COSTLY := $(if $(filter all,$(RACE)),$(COSTLY))
test:
	$(MAKE) --no-print-directory --keep-going --jobs 3 test-race test-sequential test-mgrmodule $(if $(RACED_COSTLY),,test-costly)

test-costly: test-servers
	go test -parallel 4 -timeout 20m $(COSTLY)

# Ceph's manager module is tested and checked against stubs of Ceph's own modules.
MGRMODULE := internal/services/ceph/mgrmodule
test-mgrmodule:
	PYTHONPATH=$(MGRMODULE)/tests/stubs python3 -B -m unittest discover -s $(MGRMODULE)/tests -t $(dir $(MGRMODULE))

# These packages only compute, and the race detector makes their tests four to eight times slower.
CPU_BOUND := $(addprefix ./internal/,disruption inventory/importer jobs lifecycle scheduler services/generic \
	spec/specfile spec/tmpl status yamlfile)
# One whose code or tests show any sign of concurrency keeps the detector all the same.
CONCURRENCY := ^[[:space:]]*go |\<chan\>|"sync|/sync/|synctest|AfterFunc|\.Parallel\>
SEQUENTIAL = $(foreach dir,$(CPU_BOUND),$(if $(shell grep -lE '$(CONCURRENCY)' $(dir)/*.go),,$(dir)))

# They take the processor time that the others leave while they wait.
test-sequential:
	nice go test $(SEQUENTIAL)

# Tests often wait, so more run at once than a small machine has cores.
# Without GORACE, each package's tests would sleep for a second at their end.
RACE_TEST := CGO_ENABLED=1 GORACE="atexit_sleep_ms=0 $$GORACE" go test -race -parallel 4 -timeout 20m

# The servers' tests go first. Beside the sandboxes' many shells, Raft misses heartbeats and elects a leader that no test asked for.
# Most of their time is spent waiting for a first election, so many run at once.
SERVERS := ./internal/server
test-servers:
	$(RACE_TEST) -parallel 16 $(SERVERS)

# The slowest packages start first.
SLOWEST := $(RACED_COSTLY) ./internal/cli
test-race: test-servers
	$(RACE_TEST) $(SLOWEST) $(filter-out $(shell go list $(SERVERS) $(COSTLY) $(SLOWEST) $(SEQUENTIAL)),$(shell go list -e ./...))

# Replaces any running testbeds, and removes its own unless KEEP_TESTBED=1.
# The web page goes first and alone, since Chromium drops its connections whenever Docker adds a network interface.
# The other tests mostly wait, so they run on two testbeds at once.
E2E_TAGS := e2e
E2E_TIMEOUT := 45m
E2E = go test -tags $(E2E_TAGS) -count=1 -timeout $(E2E_TIMEOUT) -v
e2e: build examples
	$(TESTBED) base-image
	$(E2E) -run '$(RUN)' ./e2e/ui
	$(MAKE) --no-print-directory --keep-going --jobs 2 --output-sync BUILT=1 $(if $(RUN),e2e-picked,e2e-first e2e-second)

# $(call tests-in,NAME...) is a pattern for the tests in e2e/NAME_test.go and e2e/NAME_full_test.go.
tests-in = ^($(shell sed -n 's/^func \(Test[A-Za-z0-9]*\).*/\1/p' $(wildcard $(1:%=e2e/%_*test.go)) | paste -s -d '|' -))$$

# The first testbed takes the tests in these files, and then makes way for a bare one. The second takes all others, after the chaos rounds.
# e2e-first does not call e2e-bare, which would rebuild bin/ while the second uses that.
FIRST_TESTS = $(call tests-in,gateways hosts mds monitors nfs rgw takeover)
e2e-first:
	$(E2E) -run '$(FIRST_TESTS)' ./e2e
	BARE=1 $(E2E) -run '$(BARE_TESTS)' ./e2e
e2e-second:
	ORCHD_TESTBED=2 $(E2E) -p 1 -skip '$(FIRST_TESTS)' ./e2e/chaos ./e2e

# These need hosts with nothing but sshd and systemd, so they skip themselves on any other testbed. RUN picks among them.
BARE_TESTS = $(call tests-in,bare images jobs packages whole_ceph)
e2e-bare: build examples
	BARE=1 $(E2E) -run '$(or $(RUN),$(BARE_TESTS))' ./e2e
e2e-picked:
	$(E2E) -run '$(RUN)' ./e2e ./e2e/chaos

# Adds the tests with the build tag "full", and then runs those of Ceph on its later releases, those of patch day, and those on a virtual machine.
e2e-full:
	$(MAKE) e2e E2E_TAGS=e2e,full E2E_TIMEOUT=150m
	$(MAKE) e2e-ceph SUITES='trixie forky'
	$(MAKE) e2e-bare SUITE=forky E2E_TAGS=e2e,full RUN='TestOneFileMakesAWholeCeph|TestCephKeepsServing/with_a_rack|TestCephChangesItsDaemons/by_ceph_orch'
	$(MAKE) e2e-patch
	$(MAKE) e2e-vm

# The upgrade leaves its hosts with Ceph 18, so each of these has a testbed of its own. RUN picks one.
PATCH_TESTS := TestPatchDay TestCephGoesFrom16To18
e2e-patch: build examples
	for test in $(or $(RUN),$(PATCH_TESTS)); do \
		BARE=1 SERVERS_ON_HOSTS=1 go test -tags e2e,full -count=1 -timeout 60m -v -run $$test ./e2e || exit; \
	done

# The tests in these files, on a testbed for each Debian suite: Ceph 16, 18 and 20.
SUITES := bookworm trixie forky
CEPH_TESTS = $(call tests-in,gateways mds monitors nfs rgw takeover)
e2e-ceph: build examples
	for suite in $(SUITES); do \
		SUITE=$$suite $(TESTBED) base-image && \
		SUITE=$$suite go test -tags e2e,full -count=1 -timeout 45m -v -run '$(or $(RUN),$(CEPH_TESTS))' ./e2e || exit; \
	done

# The image is built first, outside the tests' time limits. Its script says what to install if a tool is missing.
e2e-vm: build
	deployments/testbed/vm-image.sh
	go test -tags e2e,full -count=1 -timeout 180m -v -run '$(RUN)' ./e2e/vm -cuts $(CUTS) -seed $(SEED) -syncs $(SYNCS)

# CUTS is the number for each kind of work, SEED=0 picks one, and SYNCS=off has to fail.
CUTS ?= 20
SYNCS ?= on
e2e-cuts:
	$(MAKE) e2e-vm RUN='$(or $(RUN),TestPowerCuts)'

# SEED=0 picks one. FAULTS is a pattern for their names, and FENCE=off has to fail. Each wait in a round has a limit of its own.
ROUNDS ?= 200
SEED ?= 0
FENCE ?= on
chaos:
	go test -tags e2e -count=1 -timeout 0 -v -run TestChaos ./e2e/chaos -rounds $(ROUNDS) -seed $(SEED) -fence $(FENCE) -faults '$(FAULTS)'

BUSY ?= 5m
chaos-busy:
	go test -tags e2e -count=1 -timeout 0 -v -run TestBusy ./e2e/chaos -busy $(BUSY)

# Go fuzzes one function at a time. FUZZ is a pattern for their names. One that fails does not stop the others.
FUZZTIME ?= 30s
FUZZ ?= .
fuzz:
	@failed=; \
	for file in $$(grep -rl --include='*_test.go' '^func Fuzz' internal | sort); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$file | grep -E '$(FUZZ)'); do \
			echo "$$name in $${file%/*}"; \
			go test ./$${file%/*} -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x $(FUZZFLAGS) || failed="$$failed $$name"; \
		done; \
	done; \
	[ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }

# ROUNDS and SEED are as for chaos. WITHOUT names a safeguard to leave out, and REPLAY=true prints all that happens under the seed.
SIM := go test -tags e2e -count=1 -timeout 0 -v ./e2e/sim
sim: ROUNDS = 1000
sim:
	$(SIM) -run TestSimulation -rounds $(ROUNDS) -seed $(SEED) -without '$(WITHOUT)' -replay=$(or $(REPLAY),false)

sim-safeguards:
	$(SIM) -run TestEachSafeguardIsMissed

# BENCH is a pattern for the parts, and BENCHFLAGS has such as -repeats 1 and -skip-ansible.
BENCH ?= .
bench: build
	go test -tags e2e -count=1 -timeout 0 -run '^$$' -bench '$(BENCH)' -benchtime 1x -v ./e2e/bench -json-out $(CURDIR)/bench.json $(BENCHFLAGS)

bench-testbed: build
	go test -tags e2e -count=1 -timeout 30m -run '^$$' -bench . -benchtime 1x ./e2e

# The core knows a service by its traits, and names no type of service, in its code or its comments.
CORE := $(addprefix internal/,scheduler store status control lifecycle disruption jobs waves operations reconciler)
SERVICE_TYPES := ceph|ganesha|\<(mds|rgw|nfs|osd|mon|mgr)\>|GenericDriver

# The linter spends less time collecting garbage with a larger heap.
lint: $(LINT) lint-mgrmodule
	! grep -inE '$(SERVICE_TYPES)' $(filter-out %_test.go,$(wildcard $(addsuffix /*.go,$(CORE))))
	GOGC=300 $(LINT) run ./...
	go vet -tags e2e,full ./...
	shellcheck .ci/run $$(find deployments e2e examples internal -name '*.sh')
	promtool check rules deployments/alerts.yml
	promtool test rules deployments/alerts_test.yml

lint-mgrmodule:
	cd $(dir $(MGRMODULE)) && MYPYPATH=mgrmodule/tests/stubs mypy --strict --cache-dir $(CURDIR)/.tools/mypy --exclude /stubs/ mgrmodule
	flake8 --max-line-length 150 $(MGRMODULE)

lint-tool: $(LINT)
$(LINT):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv .tools/golangci-lint $@

generate:
	go test ./internal/api -run TestOpenAPI -update
	go run ./deployments/packaging/manual markdown >docs/cli.md

# Testbeds that start together would delete each other's helpers in the middle of a build, so make e2e builds first and sets BUILT.
testbed: $(if $(BUILT),,build)
	$(TESTBED) up

testbed-down:
	$(TESTBED) down

demo-ceph: export ORCHCTL_CONFIG = .testbed/orchctl.yaml
demo-ceph: build
	BARE=1 $(TESTBED) up
	bin/orchctl apply -f examples/ceph.yaml --yes
	bin/orchctl ps
	$(TESTBED) compose exec -T h1 sh -c 'ceph status && ceph osd tree'

clean:
	rm -rf bin dist examples/bin .tools $(EMBEDDED)
