"""`.exec`, in a directory with a volume's layout. tests/e2e has it in a real one."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.controller import binary


class Volume:
    def __init__(self, path):
        self.path = path
        self.count = 0
        (path / ".exec").symlink_to("..data/.exec")

    def write(self, **keys):
        self.count += 1
        generation = self.path / f"..{self.count}"
        generation.mkdir()
        subprocess.run(["cp", binary().with_name("kvsync-exec"), generation / ".exec"], check=True)
        for key, value in keys.items():
            (generation / key).write_bytes(value)
        (self.path / "..next").symlink_to(generation.name)
        (self.path / "..next").rename(self.path / "..data")

    def run(self, *command, **env):
        return subprocess.run([self.path / ".exec", *command], env=env, capture_output=True, check=False)

    def variables(self, **env):
        done = self.run("env", "-0", **env)
        assert done.returncode == 0, done.stderr
        return dict(each.split(b"=", 1) for each in done.stdout.split(b"\0")[:-1])


@pytest.fixture
def volume(tmp_path):
    return Volume(tmp_path)


def test_it_is_small_and_static():
    program = binary().with_name("kvsync-exec").read_bytes()
    assert len(program) < 16384
    assert b"ld-linux" not in program


def test_any_bytes_but_nul_pass_exactly_and_keys_win(volume):
    keys = {
        "ALL": bytes(range(1, 256)),
        "EMPTY": b"",
        "a.b-c": b" x=y\n",
        "L": b"x" * (131072 - 3),
        "PATH": b"/none",
    }
    volume.write(**keys)

    found = volume.variables(EMPTY="own", EMPTY2="kept", PATH="/missing:/usr/bin")

    assert found == {key.encode(): value for key, value in keys.items()} | {b"EMPTY2": b"kept"}


def test_it_becomes_the_command_with_its_arguments(volume):
    volume.write(A=b"1")
    script = "import os, sys; print(os.getppid(), sys.argv[1:]); sys.exit(7)"
    done = volume.run(sys.executable, "-c", script, "--flag", "", "a b")
    assert (done.returncode, done.stdout.decode()) == (7, f"{os.getpid()} ['--flag', '', 'a b']\n")


@pytest.mark.parametrize(
    ("value", "cause"),
    [(b"hunter2\0", b"a NUL byte"), (b"hunter2" * 20000, b"128 KiB")],
    ids=["NUL", "large"],
)
def test_a_key_that_cannot_pass_is_named_and_nothing_starts(volume, value, cause):
    volume.write(GOOD=b"1", BAD=value)
    done = volume.run("echo", "started")
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"key BAD" in done.stderr and cause in done.stderr and b"hunter2" not in done.stderr


def test_exit_codes_are_those_of_a_shell(volume):
    volume.write(A=b"1")
    assert [volume.run(*each).returncode for each in ([], ["no-such-program"], ["/etc"])] == [2, 127, 126]
    alone = subprocess.run([volume.path / "..1/.exec", "true"], capture_output=True, check=False)
    assert alone.returncode == 1 and b"subPath" in alone.stderr


def test_all_keys_come_from_one_version_however_fast_they_rotate(volume):
    def rotate(number):
        volume.write(**{f"K{index}": b"%d" % number for index in range(300)})
        for key in volume.path.glob(f"..{volume.count - 1}/K*"):
            key.unlink()

    rotate(0)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [rotate(number) for number in range(1, 60)])
        while not writing.done():
            found = volume.variables()
            assert len(found) == 300 and len(set(found.values())) == 1
        writing.result()
