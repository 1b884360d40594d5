TARGET ?= npm:@modelcontextprotocol/server-filesystem npm:@playwright/mcp pypi:mcp-server-git
# The debug build compiles in a third of the time, and a scan spends its time in installers and servers.
DRIFTLESS := $(or $(CARGO_TARGET_DIR),target)/debug/driftless
TEST_PACKAGES := '/usr/lib/postgresql/*/bin/initdb=postgresql' chromium=chromium curl=curl \
	docker-registry=docker-registry git=git shellcheck=shellcheck sqlite3=sqlite3 systemd-analyze=systemd

.PHONY: scan serve test lint build

# Statuses 1 and 3 are verdicts, not failures. `doctor` has ruled out a fault of this machine.
scan: build
	$(DRIFTLESS) doctor
	$(DRIFTLESS) scan $(TARGET); status=$$?; [ $$status -le 1 ] || [ $$status = 3 ]

serve: scan
	$(DRIFTLESS) serve

build:
	sandbox/setup.sh
	cargo build --locked

# Many tests wait for a server, so one more runs than there are cores.
test: lint
	cargo test --locked --workspace --no-fail-fast -- --test-threads=$$(($$(nproc) + 1))

lint:
	sandbox/setup.sh $(TEST_PACKAGES)
	.ci/lint
	deploy/validate.sh
