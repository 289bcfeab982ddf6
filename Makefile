# Tools and generated data live under build/. Set these variables to share them among clones.
VENV          ?= build/venv
BENCH_DATA    ?= build/data
SUPERSET_VENV ?= build/superset
SPARK_DIR     ?= build/spark
GOLANGCI_LINT ?= build/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint

PREFIX ?= /usr/local
# Set it to strip for a smaller program, which a debugger cannot read.
STRIP  ?= true

VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)
# What `make dist` builds for.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# The program is pure Go, and so static. Only the race detector and two test modules need a C compiler.
export CGO_ENABLED ?= 0

GOLANGCI_LINT_VERSION := 2.12.2
PIP_VERSION           := 26.3.1

# Named after what it installed, because a file's age says nothing in a fresh clone.
VENV_READY := $(VENV)/.ready-$(firstword $(shell cksum pyproject.toml))

# For the version of Spark that pyproject.toml pins.
SPARK_JARS := org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0 \
	$(patsubst %,io.delta:delta-%:4.4.1,spark_4.1_2.13 storage kernel-api kernel-defaults)
SPARK_READY := $(SPARK_DIR)/.ready-$(firstword $(shell { grep pyspark== pyproject.toml; echo $(SPARK_JARS); } | cksum))
# With which Spark's own reader reaches S3 in the benchmark. They take 650 MB.
S3A_JARS := org.apache.hadoop:hadoop-aws:3.4.2 software.amazon.awssdk:bundle:2.29.52 \
	software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.2.1
S3A_READY := $(SPARK_DIR)/s3a-$(firstword $(shell echo $(S3A_JARS) | cksum))/.ready

# Google's storage client is used over HTTP. Its gRPC modules are a sixth of all that is compiled.
# Without the clone's path in it, what is compiled serves any other clone too.
TAGS := disable_grpc_modules
export GOFLAGS := $(shell go env GOFLAGS) -trimpath -tags=$(TAGS)

# The race detector and the tag purego each have nearly everything compiled again, so they share one build.
# The detector cannot see into assembly anyway.
RACE_ENV   := CGO_ENABLED=1
RACE_FLAGS := -race -tags=$(TAGS),purego
# A slice: the packages with goroutines or assembly, less those that are slow to compile or to run.
RACE_PACKAGES ?= ./catalog/... \
	$(addprefix ./internal/exec/,. pipeline spill write) \
	$(addprefix ./internal/,activity admission session auth cache cache/disk memory monitor parallel storage storage/prefetch) \
	$(addprefix ./internal/,parquet/codec parquet/encoding expr/aggregate expr/like vector vector/selection)
RACE_SQL_TESTS := Cancellation|UnderChange|MixesVersions|NoOptimization|Warmed|ColumnDictionar|TextIsCompressed|RunsAhead|Trickle

# The folders in which some file is for a build tag.
tagged = $(sort $(dir $(shell grep -rlE '^//go:build .*$(1)' --include='*.go' ./catalog ./internal ./planner ./server)))

ORACLE := PYTHONPATH=test $(VENV)/bin/python -m oracle
SERVED := $(VENV)/bin/python -m clients.served
# ADBC's driver manager is C++, which takes much longer to compile with optimisation.
QUICK_CXX := CGO_ENABLED=1 CGO_CXXFLAGS=-O0
# So does PostgreSQL's parser, which is C.
QUICK_C := CGO_ENABLED=1 CGO_CFLAGS=-O0

.PHONY: build install completions dist demo lint lint-go lint-python python-client \
	test test-invariants test-invariants-quick test-race test-parser test-arm64 test-release test-clients test-jdbc test-go-clients \
	test-superset test-spark test-emulators test-oracle test-cross test-regress soak soak-race \
	bench bench-compare bench-files bench-spark profile

build:
	go build -o bin/shearwater ./cmd/shearwater

install: TO = "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))"
install: completions
	install -D bin/shearwater $(TO)/bin/shearwater
	$(STRIP) $(TO)/bin/shearwater
	release/stage $(TO)

completions: build
	for shell in bash zsh fish; do bin/shearwater completion $$shell > bin/completion.$$shell || exit; done

# A tarball with a static program for each of PLATFORMS, and the Python client's wheel.
dist: completions
	rm -rf dist
	for platform in $(PLATFORMS); do ( \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		release=shearwater-$(VERSION)-$$GOOS-$$GOARCH; \
		go build -ldflags='-s -w' -o dist/$$release/bin/shearwater ./cmd/shearwater && \
		release/stage dist/$$release && \
		tar --create --gzip --file dist/$$release.tar.gz --sort=name --owner=0 --group=0 --remove-files -C dist $$release \
	) || exit; done
	python3 -m pip wheel --quiet --no-deps --wheel-dir dist ./clients/python

test:
	go test ./...

# With the checks of internal/invariants, and as if on 32 cores. ARGS=-short shortens the SQL matrix.
INVARIANTS := go test -tags=$(TAGS),invariants -cpu=32
test-invariants:
	$(INVARIANTS) ./... $(ARGS)

# The part of it that CI has time for: the operators, the reader, and whole queries.
test-invariants-quick:
	$(INVARIANTS) -short -skip 'WhatFits|FootersDoNotFit|Explosive|Quadratic' \
		./internal/sqltest ./internal/parquet ./server/... \
		$(addprefix ./internal/exec/,. hashagg join pipeline sorter window write)

# Under the race detector, and with the portable twin of each assembly kernel. For all packages: RACE_PACKAGES=./...
test-race:
	$(RACE_ENV) go test $(RACE_FLAGS) -short -timeout 1h $(RACE_PACKAGES)
	$(RACE_ENV) go test $(RACE_FLAGS) -short -run '$(RACE_SQL_TESTS)' ./internal/sqltest

# Our parser against PostgreSQL's. To add outside SQL: make test-parser ARGS='-v -corpus /absolute/path'
test-parser:
	$(QUICK_C) go test -C test/parser . $(ARGS)

# The Go tests, built for arm64 and run under qemu-user. To narrow them: make test-arm64 ARM64_PACKAGES=./internal/...
# The soak's tests are left out, since they start their own program, which qemu-user cannot follow.
QEMU           ?= qemu-aarch64
ARM64_PACKAGES ?= ./catalog/... ./internal/... ./planner/... ./server/...
test-arm64:
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go test -exec $(QEMU) -timeout 2h $(ARM64_PACKAGES) $(ARGS)

test-release: $(VENV_READY)
	$(VENV)/bin/pytest test/release $(ARGS)

lint: lint-go lint-python

# The analyses spend much of their time collecting garbage.
lint-go: export GOGC = 300
# The linter's cache remembers absolute paths, so another clone's entries would escape the exclusions.
lint-go: export GOLANGCI_LINT_CACHE = $(CURDIR)/build/golangci-lint-cache
lint-go: | $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	$(GOLANGCI_LINT) run --build-tags=$(TAGS),invariants $(call tagged,invariants)
	$(GOLANGCI_LINT) run --build-tags=$(TAGS),purego $(call tagged,purego)
	@! go list -tags=$(TAGS),purego -f '{{range .SFiles}}{{$$.Dir}}/{{.}} lacks the constraint !purego{{end}}' ./... | grep .
	cd test/parser && $(QUICK_C) $(abspath $(GOLANGCI_LINT)) run ./...
	cd clients/go && $(QUICK_CXX) $(abspath $(GOLANGCI_LINT)) run ./...

lint-python: $(VENV_READY)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# Pass options in ARGS, as in: make test-clients ARGS='--full-size -k pruning'
test-clients: build python-client $(if $(ARGS),,test-jdbc test-go-clients)
	$(VENV)/bin/pytest --bench-data=$(BENCH_DATA) $(ARGS)

# Installed as a user would install it, so that the tests also check the packaging.
python-client: $(VENV_READY)
	@$(VENV)/bin/pip install --quiet --no-deps --no-build-isolation ./clients/python

test-jdbc: build $(VENV_READY)
	$(SERVED) mvn --batch-mode --no-transfer-progress --file clients/jdbc test

test-go-clients: build $(VENV_READY)
	$(QUICK_CXX) $(SERVED) go test -C clients/go -count=1 ./...

# Needs chromium and ../shared/data. To renew the picture: ARGS=--screenshot=docs/superset.png
test-superset: build $(SUPERSET_VENV)/superset.db
	$(SUPERSET_VENV)/bin/pip install --quiet ./clients/python
	$(SUPERSET_VENV)/bin/pytest clients/python/superset/tests $(ARGS)

# The Spark data source, and tables that Spark writes. Needs Java 17 and Maven. Pass options in ARGS, as in: ARGS='-k iceberg'
test-spark: build python-client $(SPARK_READY)
	PYTHONPATH=$(abspath $(SPARK_DIR)):clients/python/tests $(VENV)/bin/pytest clients/python/spark/tests $(ARGS)

# The stores' tests against emulators of Google Cloud Storage and Azure too. Needs npm.
EMULATORS ?= build/emulators
test-emulators:
	GOBIN=$(abspath $(EMULATORS)) go install github.com/fsouza/fake-gcs-server@v1.56.1
	npm install --silent --prefix $(EMULATORS) azurite@3.35.0
	FAKE_GCS_SERVER=$(abspath $(EMULATORS))/fake-gcs-server \
		AZURITE_BLOB=$(abspath $(EMULATORS))/node_modules/.bin/azurite-blob go test ./internal/storage/gcs ./internal/storage/azure

# Pass options in ARGS, as in: make test-oracle ARGS='--seed 7 --count 100000'
test-oracle: build $(VENV_READY)
	@$(ORACLE) $(ARGS)

# Expressions against the PostgreSQL 18 whose programs are in PGBIN. Pass options in ARGS.
test-cross: build $(VENV_READY)
	@$(ORACLE).cross --postgres=$(PGBIN) $(ARGS)

# PostgreSQL's own queries, from the folder src/test/regress of its sources, which SUITE names.
test-regress: build $(VENV_READY)
	@$(ORACLE).regress $(SUITE) --postgres=$(PGBIN) $(ARGS)

# Twenty minutes of load, and two of the history checker. Pass options in ARGS, as in: make soak ARGS='-duration 0 -histories 10m'
soak: build
	go run ./test/soak -server bin/shearwater $(ARGS)

# The soak's own server has no object stores, which would take minutes to build.
soak-race:
	$(RACE_ENV) go run $(RACE_FLAGS) ./test/soak -duration 1m -histories 20s -rows 200000 -memory 256 $(ARGS)

# Pass options in ARGS, as in: make bench ARGS='--query events-one-id --mode uncached'
bench: build $(VENV_READY) python-client
	@$(VENV)/bin/python -m bench --data=$(BENCH_DATA) $(ARGS)

# Against another build, as in: make bench-compare BASELINE=/usr/local/bin/shearwater
bench-compare: build $(VENV_READY)
	@$(VENV)/bin/python -m bench.compare --data=$(BENCH_DATA) $(BASELINE) $(ARGS)

bench-files: build $(VENV_READY)
	@$(VENV)/bin/python -m bench.files --data=$(BENCH_DATA) $(ARGS)

bench-spark: build python-client $(SPARK_READY) $(S3A_READY)
	@PYTHONPATH=$(abspath $(SPARK_DIR)) $(VENV)/bin/python -m bench.spark --data=$(BENCH_DATA) --jars=$(dir $(S3A_READY)) $(ARGS)

profile: $(VENV_READY)
	$(VENV)/bin/python -m bench.profile --data=$(BENCH_DATA)

# With the program's profile, the sample needs no package to be compiled again.
demo: build
	go run $(if $(filter -pgo=%,$(GOFLAGS)),,-pgo=cmd/shearwater/default.pgo) ./cmd/sample build/demo
	bin/shearwater serve build/demo

$(VENV_READY):
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet pip==$(PIP_VERSION)
	$(VENV)/bin/pip install --quiet --group dev
	$(VENV)/bin/pip install --quiet --group old-sqlalchemy --upgrade --target $(VENV)/old-sqlalchemy
	touch $@

# Superset, and its empty database, which is slow to make and which each test run copies.
$(SUPERSET_VENV)/superset.db: export SUPERSET_HOME = $(abspath $(@D))/new
$(SUPERSET_VENV)/superset.db: export SUPERSET_SECRET_KEY = nothing-is-encrypted-yet
$(SUPERSET_VENV)/superset.db:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet pip==$(PIP_VERSION)
	$(@D)/bin/pip install --quiet --group superset
	$(@D)/bin/superset db upgrade
	$(@D)/bin/superset init
	mv $(@D)/new/superset.db $@

$(SPARK_READY): | $(VENV_READY)
	$(VENV)/bin/pip install --quiet --group spark --upgrade --target $(@D)
	$(call fetch-jars,$(SPARK_JARS),$(@D)/pyspark/jars)
	touch $@

$(S3A_READY):
	$(call fetch-jars,$(S3A_JARS),$(@D))
	touch $@

fetch-jars = for jar in $(1); do \
	mvn --batch-mode --quiet dependency:copy -Dartifact=$$jar -DoutputDirectory=$(abspath $(2)) || exit; done

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
