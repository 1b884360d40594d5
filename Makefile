TARGET ?= npm:@modelcontextprotocol/server-filesystem npm:@playwright/mcp pypi:mcp-server-git
# The debug build compiles in a third of the time, and a scan spends its time in installers and servers.
DRIFTLESS := $(or $(CARGO_TARGET_DIR),target)/debug/driftless
TEST_PACKAGES := '/usr/lib/postgresql/*/bin/initdb=postgresql' chromium=chromium curl=curl \
	docker-registry=docker-registry git=git jq=jq shellcheck=shellcheck sqlite3=sqlite3 systemd-analyze=systemd
# One pass compiles and lints, with warnings denied.
CARGO_WITH_CLIPPY := RUSTC_WORKSPACE_WRAPPER=$(CURDIR)/.ci/rustc-with-clippy cargo
# Many tests wait for a server, so more run than there are cores.
RUN_TESTS := $(CARGO_WITH_CLIPPY) test --locked --workspace --no-fail-fast -- --test-threads=$$((3 * $$(nproc)))
# With huge pages for its allocator, rustc takes about an eighth less time.
export MALLOC_CONF ?= thp:always,metadata_thp:always

.PHONY: scan serve build quick test lint clippy rules

# Statuses 1 and 3 are verdicts, not failures. `doctor` has ruled out a fault of this machine.
scan: build
	$(DRIFTLESS) doctor
	$(DRIFTLESS) scan $(TARGET); status=$$?; [ $$status -le 1 ] || [ $$status = 3 ]

serve: scan
	$(DRIFTLESS) serve

# Without WebAssembly, debug information or incremental state, which a first score does not need.
build:
	sandbox/setup.sh
	CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_CODEGEN_UNITS=2 \
		cargo build --locked --package driftless --no-default-features

# A test that needs the sandbox, a browser or Postgres, or that uses a downloaded package, has that word in its name.
quick: clippy
	$(RUN_TESTS) --skip sandbox --skip browser --skip postgres --skip downloaded

test: lint
	$(RUN_TESTS)

# The other linters mostly wait for downloads, so they run beside the build.
lint:
	sandbox/setup.sh $(TEST_PACKAGES)
	{ .ci/lint && deploy/validate.sh; } & $(MAKE) clippy; status=$$?; wait $$! && exit $$status

clippy:
	cargo fmt --all --check
	$(CARGO_WITH_CLIPPY) build --locked --workspace --all-targets

# Writes docs/rules.md from the catalogue of rules.
rules:
	UPDATE_DOCS=1 $(CARGO_WITH_CLIPPY) test --locked --workspace --test rule_reference
