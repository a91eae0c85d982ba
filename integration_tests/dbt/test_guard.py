"""The guard on the worker. These raise audit events by hand, so no socket is opened."""

import pytest

from dev.host.client import HostError


@pytest.mark.parametrize(
    "event", [("socket.getaddrinfo", "telemetry.invalid", 443), ("socket.connect", None, ("192.0.2.1", 443))]
)
def test_the_worker_may_not_leave_loopback(host, event):
    with pytest.raises(HostError, match="reached for"):
        host.call("sys:audit", *event)
    host.call("sys:audit", "socket.connect", None, ("127.0.0.1", 443))
