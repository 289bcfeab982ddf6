version: "2"

run:
  relative-path-mode: gomod

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests may import across layers, except the server's. A path is relative to its own module.
      - path: ^((bench|catalog|clients|cmd|internal|planner|proto|test)/.*|[^/]*)_test\.go$
        linters: [depguard]
      # Tables of test cases read best with a line for each.
      - path: _test\.go$
        linters: [lll]

  settings:
    lll:
      line-length: 120
      tab-width: 4

    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point down. Each layer's rule denies the whole module, then allows what lies below it.
    depguard:
      rules:
        grpc:
          files: ["$all", "!${base-path}/server/**", "!${base-path}/internal/cli/**", "!${base-path}/clients/**", "!${base-path}/test/**"]
          deny:
            - pkg: google.golang.org/grpc
              desc: only the server and its clients know gRPC
            - pkg: github.com/apache/arrow-go/v18/arrow/flight
              desc: only the server and its clients know Flight
        parser:
          files: ["$all", "!${base-path}/planner/parse/**", "!${base-path}/planner/bind/**"]
          deny:
            - pkg: github.com/shearwater-sql/shearwater/planner/ast
              desc: only planner/parse and planner/bind know the syntax tree
        binder:
          files: ["${base-path}/planner/bind/**"]
          deny:
            - pkg: github.com/shearwater-sql/shearwater/planner/optimizer
              desc: the binder makes no cost decisions
        server:
          files: ["${base-path}/server/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/shearwater-sql/shearwater
              desc: a front end reaches tables, the planner and the engine only through internal/session
          allow:
            - github.com/shearwater-sql/shearwater/server
            - github.com/shearwater-sql/shearwater/proto
            - github.com/shearwater-sql/shearwater/internal/session
            - github.com/shearwater-sql/shearwater/internal/auth$
            - github.com/shearwater-sql/shearwater/internal/ident
            - github.com/shearwater-sql/shearwater/internal/result
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/version
        server-tests:
          files: ["${base-path}/server/**/*_test.go"]
          deny:
            - pkg: github.com/shearwater-sql/shearwater/internal/exec
              desc: a front end reaches the engine only through internal/session
        cli:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/internal/cli/**"]
          deny:
            - pkg: github.com/shearwater-sql/shearwater/internal/cli
              desc: the command line is the top layer
        planner:
          files: ["${base-path}/planner/**"]
          list-mode: lax
          deny: &module
            - pkg: github.com/shearwater-sql/shearwater
              desc: imports point down; see docs/architecture.md
          allow:
            - github.com/shearwater-sql/shearwater/catalog
            - github.com/shearwater-sql/shearwater/internal/ident
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/cache
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/parquet
            - github.com/shearwater-sql/shearwater/internal/storage
            - github.com/shearwater-sql/shearwater/planner
        session-and-instance:
          files: ["${base-path}/internal/session/**", "${base-path}/internal/instance/**"]
          deny:
            - pkg: github.com/shearwater-sql/shearwater/server
              desc: sessions know no protocol
            - pkg: github.com/shearwater-sql/shearwater/proto
              desc: sessions know no protocol
            - pkg: github.com/shearwater-sql/shearwater/internal/daemon
              desc: an instance changes nothing in its process
            - pkg: github.com/shearwater-sql/shearwater/internal/storage/s3
              desc: an instance is given its store
            - pkg: github.com/shearwater-sql/shearwater/internal/storage/gcs
              desc: an instance is given its store
            - pkg: github.com/shearwater-sql/shearwater/internal/storage/azure
              desc: an instance is given its store
        result:
          files: ["${base-path}/internal/result/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
        activity-and-admission:
          files: ["${base-path}/internal/activity/**", "${base-path}/internal/admission/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/activity
            - github.com/shearwater-sql/shearwater/internal/result
            - github.com/shearwater-sql/shearwater/internal/exec
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/storage
            - github.com/shearwater-sql/shearwater/planner/plan$
        auth-and-config:
          files: ["${base-path}/internal/auth/**", "${base-path}/internal/config/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/catalog
            - github.com/shearwater-sql/shearwater/internal/ident
            - github.com/shearwater-sql/shearwater/internal/auth
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/planner/parse
        exec:
          files: ["${base-path}/internal/exec/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/result
            - github.com/shearwater-sql/shearwater/catalog
            - github.com/shearwater-sql/shearwater/internal/ident
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/cache
            - github.com/shearwater-sql/shearwater/internal/exec
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/parallel
            - github.com/shearwater-sql/shearwater/internal/parquet
            - github.com/shearwater-sql/shearwater/internal/storage
            - github.com/shearwater-sql/shearwater/planner/plan$
            - github.com/shearwater-sql/shearwater/internal/prune$
        plan-and-prune:
          files: ["${base-path}/planner/plan/**", "${base-path}/internal/prune/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/catalog
            - github.com/shearwater-sql/shearwater/internal/ident
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/cache
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/parquet
            - github.com/shearwater-sql/shearwater/internal/storage
            - github.com/shearwater-sql/shearwater/planner/plan$
            - github.com/shearwater-sql/shearwater/internal/prune$
        catalog:
          files: ["${base-path}/catalog/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/catalog
            - github.com/shearwater-sql/shearwater/internal/ident
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/cache
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/parallel
            - github.com/shearwater-sql/shearwater/internal/parquet
            - github.com/shearwater-sql/shearwater/internal/storage
        parquet:
          files: ["${base-path}/internal/parquet/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/chars
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/cache
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/parquet
            - github.com/shearwater-sql/shearwater/internal/storage
        arrowio:
          files: ["${base-path}/internal/arrowio/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/chars
            - github.com/shearwater-sql/shearwater/internal/arrowio
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
        expr:
          files: ["${base-path}/internal/expr/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/chars
            - github.com/shearwater-sql/shearwater/internal/ident
            - github.com/shearwater-sql/shearwater/internal/expr
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/version
        types-and-vector:
          files: ["${base-path}/internal/types/**", "${base-path}/internal/vector/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/types
            - github.com/shearwater-sql/shearwater/internal/vector
        storage-and-cache:
          files: ["${base-path}/internal/storage/**", "${base-path}/internal/cache/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/cache
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
            - github.com/shearwater-sql/shearwater/internal/parallel
            - github.com/shearwater-sql/shearwater/internal/storage
        foundations:
          files: ["${base-path}/internal/memory/**", "${base-path}/internal/chars/**", "${base-path}/internal/fault/**", "${base-path}/internal/invariants/**", "${base-path}/internal/parallel/**", "${base-path}/proto/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/shearwater-sql/shearwater/internal/fault
            - github.com/shearwater-sql/shearwater/internal/invariants
            - github.com/shearwater-sql/shearwater/internal/optimization
            - github.com/shearwater-sql/shearwater/internal/memory
