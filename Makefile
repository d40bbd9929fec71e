# Each target first installs what it needs. docs/contributing/development.md describes them.
SHELL := bash
TOOLS := source scripts/env.sh &&
# The HTTP library, cpprest or curl. The build tree remembers it, so that a later target ships the same one.
export KVSYNC_HTTP ?= $(or $(shell sed -n 's/^KVSYNC_HTTP:.*=//p' build/CMakeCache.txt 2>/dev/null),cpprest)

# What the image and the packages are for. This machine's own is built in build/, and the other in build-ARCH/.
ARCHS ?= amd64 arm64
OWN_ARCH := $(shell dpkg --print-architecture 2>/dev/null)
TREES := $(patsubst build-$(OWN_ARCH),build,$(addprefix build-,$(ARCHS)))

.PHONY: build build-amd64 build-arm64 image deb release publish docs test-release test-arm64 smoke-azure demo bench differential faults faults-tsan lint format test fuzz clean
# The targets share one build tree and one package manager.
.NOTPARALLEL:

build:
	@scripts/setup build
	@$(TOOLS) cmake -B build -DCMAKE_BUILD_TYPE=Release -DKVSYNC_HTTP=$(KVSYNC_HTTP) && cmake --build build --target kvsync

build-amd64 build-arm64: build-%:
	@scripts/setup $*
	@$(TOOLS) cmake -B $@ --toolchain cmake/cross.cmake -DKVSYNC_ARCH=$* -DCMAKE_BUILD_TYPE=Release \
	  -DKVSYNC_HTTP=$(KVSYNC_HTTP) && cmake --build $@ --target kvsync

image: $(TREES)
	@mkdir -p build && scripts/image $(addsuffix /kvsync,$^) build/kvsync-image.tar

# The package's folders take their modes from the umask.
deb: $(TREES)
	@scripts/setup deb
	@umask 022 && for tree in $^; do (cd $$tree && cpack) || exit; done

release:
	@scripts/release --check
	@$(MAKE) --no-print-directory $(TREES)
	@scripts/setup release
	@scripts/release dist $(TREES)

# make publish REGISTRY=registry.example.com/platform KEY=cosign.key
publish:
	@scripts/setup release
	@scripts/publish dist

docs:
	@scripts/setup docs
	@$(TOOLS) mkdocs build --strict

test-release:
	@scripts/setup test-release
	@scripts/test-release $(ARGS)

test-arm64: build-arm64
	@scripts/setup emulator
	@scripts/test-arm64

smoke-azure:
	@scripts/setup smoke
	@scripts/smoke-azure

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
	rm -rf build build-amd64 build-arm64 build-asan build-fuzz build-tsan dist .mypy_cache .pytest_cache .ruff_cache
