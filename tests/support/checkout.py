"""Clones of the work tree, for tests that build kvsync as a user would."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.support.process import ROOT, clean_environment

ARCH = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()


def attempt(
    *command: str | Path, env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a command without the user's git settings, and without what a git hook or make passes down."""
    usual = {
        name: value for name, value in clean_environment().items() if not name.startswith(("GIT_", "MAKE"))
    }
    usual["GIT_CONFIG_GLOBAL"] = os.devnull
    return subprocess.run(command, env=usual | dict(env or {}), capture_output=True, text=True, **options)


def run(*command: str | Path, **options: Any) -> str:
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def clone_work_tree(directory: Path) -> Path:
    """Commits the work tree, new files included, to a scratch repository, and clones that by its URL."""
    origin, clone = directory / "origin.git", directory / "clone"
    run("git", "init", "--bare", origin)
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    run(*git, "add", "--all")
    run(*git, "commit", "--message=Work tree")
    run("git", "clone", origin.as_uri(), clone)
    return clone
