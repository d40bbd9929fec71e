"""What scripts/smoke-azure leaves in a subscription. tests/e2e runs it to its end."""

import signal
import subprocess

import pytest

from tests.support.fake_programs import FakePrograms
from tests.support.process import ROOT, clean_environment
from tests.support.subscription import Subscription


def smoke(subscription, answer):
    with FakePrograms({"az": subscription.az, "make": lambda *_: ""}) as programs:
        env = clean_environment() | {"PATH": programs.path}
        return subprocess.run(
            [ROOT / "scripts/smoke-azure"], input=answer, env=env, capture_output=True, text=True
        )


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_it_creates_nothing_without_a_yes(azure, tmp_path, answer):
    subscription = Subscription(azure, tmp_path / "no-cluster")
    done = smoke(subscription, answer)
    assert (done.returncode, subscription.commands) == (1, ["account show"])
    assert "nothing was created" in done.stderr


def test_it_deletes_what_it_made_after_a_failure(azure, tmp_path):
    subscription = Subscription(azure, tmp_path / "no-cluster", failing="role assignment create")
    done = smoke(subscription, "yes\n")
    assert done.returncode == 1
    assert "keyvault create" in subscription.commands
    assert (subscription.groups, subscription.vaults) == (set(), {})


@pytest.mark.parametrize("interruption", [signal.SIGTERM, signal.SIGHUP])
def test_it_deletes_the_group_when_its_terminal_goes(azure, tmp_path, interruption):
    subscription = Subscription(azure, tmp_path / "no-cluster")

    def az(arguments, variables):
        if arguments[:2] == ["aks", "create"]:
            script.stdout.close()
            script.send_signal(interruption)
        return subscription.az(arguments, variables)

    with FakePrograms({"az": az, "make": lambda *_: ""}) as programs:
        env = clean_environment() | {"PATH": programs.path}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([ROOT / "scripts/smoke-azure"], env=env, **pipes) as script:
            script.stdin.write(b"yes\n")
            script.stdin.close()
            assert script.wait(60) != 0
    assert "aks create" in subscription.commands
    assert subscription.groups == set()
