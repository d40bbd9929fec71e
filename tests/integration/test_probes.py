"""The port of /healthz, /readyz and /metrics."""

import contextlib
import http.client
import resource
import socket

import pytest


def status_of(host, port, path):
    with contextlib.closing(
        http.client.HTTPConnection(host, port, timeout=5)
    ) as connection:  # As the chart's.
        connection.request("GET", path)
        return connection.getresponse().status


@pytest.mark.parametrize("address", [":0", "[::]:0"])
def test_it_listens_on_both_families(own_controller, address):
    controller = own_controller()
    controller.stop()
    controller.metrics_address = address
    controller.start()

    assert [status_of(host, controller.port, "/healthz") for host in ("127.0.0.1", "::1")] == [200, 200]


def test_probes_are_answered_with_a_thousand_half_sent_requests_open(controller):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def descriptors():
        return controller.metrics().total("process_open_fds")

    before = descriptors()
    with contextlib.ExitStack() as stack:
        for count in (20, 980):
            for _ in range(count):
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", controller.port), 5))
                connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: kvs")

            paths = ("/healthz", "/readyz", "/metrics")
            assert [status_of("127.0.0.1", controller.port, path) for path in paths] == [200, 200, 200]
        assert descriptors() < before + 200
