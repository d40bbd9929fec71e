"""Where the Lease and the restart key are kept, and who may take a Lease that has no holder."""

from tests.integration.test_restart import Shop, env_from
from tests.support.controller import Controller
from tests.support.install import NAMESPACE
from tests.support.wait import holds


def leads(controller):
    return controller.metrics().values("kvsync_leader") == [1]


def test_with_no_namespace_named_nothing_is_kept_in_default(team, own_controller, kube, audit):
    own_controller(env={"KUBECONFIG": str(kube.kubeconfig), "KVSYNC_NAMESPACE": None, "HOSTNAME": "laptop"})
    shop = Shop(team, audit)
    try:
        shop.secret("db")
        shop.deploy("app", env_from("db"))
    finally:
        kube.delete_all("Deployment", team.namespace)

    assert kube.list_all("Lease", "default") == []
    assert kube.find("Secret", "kvsync-restart-key", "default") is None
    assert kube.get("Lease", "kvsync", NAMESPACE)["spec"]["holderIdentity"].startswith("laptop")
    assert kube.find("Secret", "kvsync-restart-key", NAMESPACE)


def test_clearing_the_holder_does_not_make_a_second_leader(own_controller, kube, tmp_path):
    # The leader renews so seldom that it does not notice.
    lease = {"duration": "10m"}
    leader = own_controller({"lease": lease})
    standby = Controller(tmp_path, leader.env | {"HOSTNAME": "standby"}, {"lease": lease})
    standby.start()
    try:
        kube.patch("Lease", "kvsync", NAMESPACE, {"spec": {"holderIdentity": None}})

        holds(lambda: (leads(leader), leads(standby)) == (True, False), "one leader", seconds=2.5)
    finally:
        standby.stop()
        leader.stop()
        kube.delete("Lease", "kvsync", NAMESPACE)
