# Each target first installs what it needs. docs/development.md describes them.
SHELL := bash
TOOLS := source scripts/env.sh &&
# The HTTP library, cpprest or curl. The build tree remembers it, so that a later target ships the same one.
export KVSYNC_HTTP ?= $(or $(shell sed -n 's/^KVSYNC_HTTP:.*=//p' build/CMakeCache.txt 2>/dev/null),cpprest)

.PHONY: build image deb demo bench differential faults faults-tsan lint format test fuzz clean
# The targets share one build tree and one package manager.
.NOTPARALLEL:

build:
	@scripts/setup build
	@$(TOOLS) cmake -B build -DCMAKE_BUILD_TYPE=Release -DKVSYNC_HTTP=$(KVSYNC_HTTP) && cmake --build build --target kvsync

image: build
	@scripts/setup image
	@scripts/image build/kvsync build/kvsync-image.tar

# The package's folders take their modes from the umask.
deb: build
	@scripts/setup deb
	@cd build && umask 022 && cpack

demo: build
	@scripts/setup demo
	@$(TOOLS) KVSYNC_BINARY="$$PWD/build/kvsync" exec python -m demo $(if $(filter-out 0,$(KEEP)),--keep)

bench: build
	@scripts/setup bench
	@$(TOOLS) KVSYNC_BINARY="$$PWD/build/kvsync" exec python -m tests.bench $(ARGS)

differential: build
	@scripts/setup bench
	@$(TOOLS) KVSYNC_BINARY="$$PWD/build/kvsync" exec python -m tests.differential $(ARGS)

faults: build
	@scripts/setup faults
	@$(TOOLS) KVSYNC_BINARY="$$PWD/build/kvsync" exec python -m tests.faults --minutes 30 $(ARGS)

faults-tsan:
	@scripts/setup faults
	@$(TOOLS) cmake -B build-tsan -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1 -DKVSYNC_SANITIZE=thread \
	  -DKVSYNC_HTTP=$(KVSYNC_HTTP) && cmake --build build-tsan --target kvsync
	@$(TOOLS) KVSYNC_BINARY="$$PWD/build-tsan/kvsync" exec python -m tests.faults --minutes 5 $(ARGS)

lint:
	@scripts/setup lint
	@scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --format

# Tests cover both libraries, from a tree that has cpprest.
test:
	@KVSYNC_HTTP=cpprest scripts/setup test
	@scripts/test

fuzz:
	@KVSYNC_HTTP=curl scripts/setup fuzz
	@scripts/fuzz $(TARGETS)

clean:
	rm -rf build build-asan build-fuzz build-tsan .mypy_cache .pytest_cache .ruff_cache
