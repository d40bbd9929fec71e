"""A bad rotation reaches no pod, old or new."""

import time

import pytest

from tests.e2e.app import csi
from tests.support import pki
from tests.support.manifests import entries
from tests.support.wait import wait_for

_REPORT = 'echo "$PASSWORD"; cat /mnt/tls.crt /mnt/tls.key; echo started; exec sleep 86400'


@pytest.mark.side_by_side
def test_a_new_pod_starts_with_the_working_key_and_password_after_a_bad_rotation(app):
    working = pki.issue("shop.example")
    app.vault.set_secret("crt", working.pem.decode())
    app.vault.set_secret("key", working.key_pem.decode())
    app.connect(app.auth)
    pair = entries(**{"tls.crt": "crt", "tls.key": "key"})
    app.sync("tls", refreshInterval="5s", data=pair, target={"type": "kubernetes.io/tls"})
    app.sync("env", refreshInterval="5s", data=entries(PASSWORD="password"))
    env = {"PASSWORD": {"secretKeyRef": {"name": "env", "key": "PASSWORD"}}}
    expected = f"one\n{working.pem.decode()}{working.key_pem.decode()}started"

    def start(**volumes):
        for pod, volume in volumes.items():
            app.run(pod, volume, _REPORT, env)
        for pod in volumes:
            app.wait_for_start(pod)
            wait_for(lambda pod=pod: app.output(pod).endswith("started"), f"pod {pod} to report")
            assert app.output(pod) == expected

    secret = {"secret": {"secretName": "tls"}}
    start(before=secret)

    app.vault.set_secret("key", pki.issue("other").key_pem.decode())
    app.vault.set_secret("password", "next week's", not_before=int(time.time()) + 7 * 86400)

    assert "does not match" in app.wait("tls", "InvalidValue")
    assert "not yet valid" in app.wait("env", "InvalidValue")
    start(after=secret, mounted=csi(keyVaultSecret="tls"))
    app.wait_for_event("mounted", "InvalidValue", "does not match")
