# shellcheck shell=bash
# Source this from bash to use the tools that scripts/setup installs.

# Outside the tree, so that every checkout shares it.
KVSYNC_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/kvsync
export KVSYNC_CACHE
export PATH=$KVSYNC_CACHE/venv/bin:$KVSYNC_CACHE/bin:$PATH
export NO_MKDOCS_2_WARNING=1 # The theme prints a long notice about a version that is not in use here.
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL
