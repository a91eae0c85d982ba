"""The test suite's own guard can fail."""

import sys

import pytest


def test_reaching_beyond_loopback_is_refused_and_recorded(stray_hosts):
    # Only the audit event is raised: no socket is opened.
    with pytest.raises(RuntimeError, match="reached for"):
        sys.audit("socket.getaddrinfo", "host.invalid", 443, 0, 0, 0)
    assert stray_hosts.pop() == "host.invalid"
