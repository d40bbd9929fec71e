"""The habits that the command line shares with kubectl: contexts, `version`, completion and plugins."""

import json
import os
import re
import shlex
import socket
import subprocess

import pytest
import yaml

from tests.integration.test_restart import workload
from tests.support import manifests
from tests.support.command_line import kvsync
from tests.support.controller import binary
from tests.support.manifests import entries
from tests.support.process import ROOT, clean_environment, free_ports, program

CONTEXT = "my prod's:1"


def write_contexts(path, kube, namespace="default"):
    """The current context leads nowhere, and CONTEXT to the cluster."""
    config = yaml.safe_load(kube.kubeconfig.read_text())
    real = {"cluster": config["clusters"][0]["name"], "user": config["users"][0]["name"]}
    closed = {"server": f"https://127.0.0.1:{free_ports(1)[0]}"}
    config["clusters"].append({"name": "closed", "cluster": closed})
    config["contexts"] = [
        {"name": "staging", "context": real | {"cluster": "closed"}},
        {"name": CONTEXT, "context": real | {"namespace": namespace}},
    ]
    path.write_text(yaml.safe_dump(config | {"current-context": "staging"}))
    return path


@pytest.fixture
def contexts(kube, tmp_path):
    return write_contexts(tmp_path / "kube config", kube)


@pytest.fixture
def shell(tmp_path):
    """Runs a script with kubectl, kvsync and the plugin's links in PATH, and no kubeconfig."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "kubectl").symlink_to(program("kubectl"))
    for name in ("kvsync", "kubectl-kvsync", "kubectl_complete-kvsync"):
        (folder / name).symlink_to(binary())
    env = clean_environment() | {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": str(tmp_path)}

    def run(script, *arguments, cwd=tmp_path):
        command = ["bash", "-c", script, "bash", *arguments]
        return subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=60)

    return run


@pytest.mark.parametrize(
    ("before", "after"),
    [([], ["-n", "shop"]), (["-n", "shop"], []), (["-n=other", "-o", "json"], ["-n=shop"])],
)
def test_flags_may_stand_before_or_after_the_command(contexts, before, after):
    choice = ["--kubeconfig", contexts, f"--context={CONTEXT}"]
    before, after = (before + choice, after) if before else (before, after + choice)

    done = kvsync(*before, "explain", "kvs/absent", *after)

    assert "there is no KeyVaultSecret absent in namespace shop" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "explain",
        "usage",
        "version",
        "history kvs/a",
        "suspend kvs/a",
        "controller --metrics-address 127.0.0.1:0",
        "node --node-name n --kubelet-dir {tmp} --metrics-address 127.0.0.1:0",
        "check-uninstall --driver d",
    ],
)
def test_a_wrong_context_or_file_is_an_error_though_another_cluster_is_at_hand(
    kube, azure, contexts, tmp_path, command
):
    env = azure.environment() | {"KUBECONFIG": str(kube.kubeconfig)}
    words = command.format(tmp=tmp_path).split()
    for flags, said in (
        (["--kubeconfig", contexts, "--context", "stagign"], "did you mean staging?"),
        (["--kubeconfig", tmp_path / "absent"], "absent does not exist"),
        (["--context", ""], "must not be empty"),
    ):
        done = kvsync(*flags, *words, env=env)
        assert done.returncode != 0
        assert said in done.stderr


def test_a_fix_reaches_the_cluster_that_was_asked_about_from_any_folder(team, shell, tmp_path):
    team.vault.set_secret("db", "x")
    team.fails("env", "VaultRefNotFound", vaultRef={"name": "valut"}, data=entries(DB="db"))
    write_contexts(tmp_path / "kube config", team.kube, team.namespace)

    done = shell('kubectl kvsync explain kvs/env -o json --kubeconfig "kube config" --context "$1"', CONTEXT)
    fixed = shell(json.loads(done.stdout)["diagnoses"][0]["fixes"][0]["command"], cwd="/")

    assert fixed.returncode == 0, fixed.stderr
    team.wait("env")


def test_a_hint_names_the_plugin_and_the_context(new_team, own_controller, contexts, shell):
    team = new_team()
    team.declare("env", data=entries(DB="db"))
    choice = ["--kubeconfig", str(contexts), "--context", CONTEXT]

    done = shell('kubectl kvsync suspend kvs/env --timeout 1ms "$@"', "-n", team.namespace, *choice)

    hint = shlex.split(done.stderr.split("`")[1])
    assert hint == ["kubectl", "kvsync", *choice, "explain", "keyvaultsecret/env", "-n", team.namespace]


def test_the_plugins_help_names_the_plugin(shell):
    text = shell("kubectl kvsync help explain").stdout

    assert "Usage: kubectl kvsync explain " in text
    assert "\n  kubectl kvsync explain kvs/" in text


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "a command is needed"),
        ("explian kvs/a", 'unknown command "explian"; did you mean explain?'),
        ("-n explain roll", "did you mean rollback?"),
        ("describe kvs/a", "did you mean explain?"),
        ("help zzz", "Run 'kvsync --help' for the list of commands."),
        ("explain --contxt prod", "unknown flag --contxt; did you mean --context?"),
        ("--context prod validate -f x", "kvsync validate: unknown flag --context"),
        ("explain kvs/a -A", "across all namespaces"),
    ],
)
def test_a_slip_gets_a_suggestion(line, said):
    done = kvsync(*line.split())

    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("suspend ckvs/a --namespace= --context=b", "kvsync suspend: --namespace needs a value"),
        ("suspend ckvs/a -n --context=b", "-n needs a value"),
        ("-n --context=b suspend ckvs/a", "-n needs a value"),
        ("suspend ckvs/a -n= --context=b", "-n needs a value"),
        ("explain -An --context=b", "-n needs a value"),
        ("explain --context= kvs/a", "--context needs a value"),
        ("explain --kubeconfig=", "--kubeconfig needs a value"),
        ("usage --vault --context=b", "--vault needs a value"),
        ("check-uninstall --driver= --context=b", "--driver needs a value"),
        ("node --node-name --context=b", "--node-name needs a value"),
        ("exec -f a --config --timeout=1s -- true", "--config needs a value"),
        ("resume ckvs/a -- --context b", '--context must stand before "--"'),
        ("resume ckvs/a ++ --context b", "--context cannot go with"),
        ("--context b -- resume ckvs/a", "A subcommand is required"),
    ],
)
def test_a_flag_is_never_lost(azure, tmp_path, line, said):
    done = kvsync(*line.split(), env=azure.environment() | {"KUBECONFIG": str(tmp_path / "absent")})

    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


# version


def test_version_needs_no_cluster(tmp_path):
    number = kvsync("--version").stdout.strip()
    env = {"HOME": str(tmp_path)}

    alone, client = kvsync("version", env=env), kvsync("version", "--client", "-o", "json", env=env)

    assert re.fullmatch(r"\d+\.\d+\.\d+", number)
    assert (alone.returncode, alone.stdout) == (0, f"client: {number}\n")
    assert "no Kubernetes cluster" in alone.stderr
    assert (json.loads(client.stdout), client.stderr) == ({"client": number, "agents": []}, "")


def test_version_gives_the_tags_of_the_agents_images(kube):
    namespace = manifests.unique("release")
    kube.apply(manifests.namespace(namespace))
    digest = "@sha256:" + "a" * 64
    for kind, component, image in (
        ("Deployment", "controller", f"registry:5000/kvsync:1.2.3{digest}"),
        ("DaemonSet", "node", f"registry:5000/kvsync{digest}"),
    ):
        agent = workload(component, {"name": component, "image": image}, kind, {})
        labels = {"name": "kvsync", "component": component, "version": "1.0.0"}
        agent["metadata"]["labels"] = {f"app.kubernetes.io/{key}": value for key, value in labels.items()}
        kube.apply(agent, namespace)
    try:
        counts = {"replicas": 3, "updatedReplicas": 1}
        kube.patch("Deployment", "controller", namespace, {"status": counts}, "status")

        lines = kvsync("version", "--kubeconfig", kube.kubeconfig).stdout.splitlines()
        done = kvsync("version", "--kubeconfig", kube.kubeconfig, "-n", namespace, "-o", "json")

        assert f"controller: 1.2.3 ({namespace}/controller, 1 of 3 pods updated)" in lines
        assert [each["version"] for each in json.loads(done.stdout)["agents"]] == ["1.2.3", "1.0.0"]
    finally:
        for kind in ("Deployment", "DaemonSet"):
            kube.delete_all(kind, namespace)


# Completion


def offered(*words, env=None):
    done = kvsync("__complete", *words, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return [line.partition("\t")[0] for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ex", "explain exec :4"),
        ("-n shop hi", "history :4"),
        ("help hi", "history :4"),
        ("--c", "--context :4"),
        ("usage --a", "--all-namespaces :4"),
        ("node --kubelet-dir ", ":16"),
        ("render -o ", "yaml json :4"),
        ("explain --output=j", "json :4"),
        ("controller --log-level w", "warning :4"),
        ("validate -f ", ":0"),
        ("exec -f x -- ex", ":0"),
        ("completion ", "bash zsh fish :4"),
        ("rollback ", "kvs/ ckvs/ :6"),
        ("explain -o json d", "deploy/ ds/ :6"),
        ("explain state", "statefulset/ :6"),
        ("nonsense ", ":4"),
    ],
)
def test_completion_follows_the_definitions(line, expected):
    assert offered(*line.split(" ")) == expected.split()


def test_names_come_from_the_cluster_that_the_line_names(team, contexts, shell):
    for name in ("env", "other"):
        team.declare(name, data=entries(DB="db"))
    choice = ["--kubeconfig", str(contexts), "--context", CONTEXT]

    assert offered(*choice, "explain", "-n", team.namespace, "kvs/e") == ["kvs/env", ":4"]
    assert offered("refresh", *choice, f"-n{team.namespace}", "keyvault", "") == ["vault", ":4"]
    assert offered("usage", *choice, "-n", team.namespace[:-1])[:-1].count(team.namespace) == 1
    assert offered(*choice[:2], "--context", "") == [CONTEXT, "staging", ":4"]
    assert offered(*choice[:2], "explain", "-n", "") == [":4"]
    by_kubectl = shell('kubectl __complete kvsync "$@"', "history", *choice, "-n", team.namespace, "kvs/o")
    assert by_kubectl.stdout.splitlines() == ["kvs/other", ":4"]


def test_completion_gives_up_on_a_silent_server(contexts):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = yaml.safe_load(contexts.read_text())
        config["clusters"][-1]["cluster"]["server"] = f"https://127.0.0.1:{silent.getsockname()[1]}"
        contexts.write_text(yaml.safe_dump(config))

        done = kvsync("__complete", "--kubeconfig", contexts, "explain", "kvs/", under=["timeout", "9"])

    assert (done.returncode, done.stdout, done.stderr) == (0, ":4\n", "")


def test_completion_lets_no_plugin_prompt_or_wait(kube, tmp_path):
    script = 'echo "[$DISPLAY] $KUBERNETES_EXEC_INFO" > "$0"; echo Sign in >&2; sleep 60'
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", script, str(tmp_path / "seen")],
    }
    env = {"KUBECONFIG": str(kube.write_kubeconfig(tmp_path / "config", {"exec": plugin})), "DISPLAY": ":9"}

    done = kvsync("__complete", "explain", "kvs/", env=env, under=["timeout", "9"])

    assert (done.returncode, done.stdout, done.stderr) == (0, ":4\n", "")
    assert re.match(r'\[\] .*"interactive":false', (tmp_path / "seen").read_text())


@pytest.mark.parametrize(
    ("name", "file"), [("bash", "kvsync.bash"), ("zsh", "_kvsync"), ("fish", "kvsync.fish")]
)
def test_the_printed_script_is_the_packaged_one(name, file):
    assert kvsync("completion", name).stdout == (ROOT / "agent/cli/completion" / file).read_text()


@pytest.mark.parametrize(
    ("line", "words", "expected"),
    [
        ("kvsync hi", ["kvsync", "hi"], ["history"]),
        ("kvsync rollback k", ["kvsync", "rollback", "k"], ["nospace", "kvs/"]),
        ("kvsync validate -f ", ["kvsync", "validate", "-f", ""], ["default"]),
        ("kvsync usage --output=j", ["kvsync", "usage", "--output", "=", "j"], ["json"]),
        (
            "kvsync --kubeconfig=~/kube\\ config --context m",
            ["kvsync", "--kubeconfig", "=", "~/kube\\ config", "--context", "m"],
            ["my\\ prod\\'s:1"],
        ),
    ],
)
def test_bash_completes(contexts, shell, line, words, expected):
    """`words` is the line as bash splits it. The result is the options that were set, and the replies."""
    script = """
        source <(kvsync completion bash)
        compopt() { echo "$2"; }
        COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
        _kvsync kvsync "${@: -1}"
        for reply in "${COMPREPLY[@]}"; do echo "$reply"; done"""

    assert shell(script, line, *words).stdout.splitlines() == expected
