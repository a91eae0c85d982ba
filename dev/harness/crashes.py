"""A sync that dies at any message."""

import copy


def cuts(messages):
    """Every prefix that differs in what it delivers."""
    return [messages[: index + 1] for index, each in enumerate(messages) if each["type"] in ("RECORD", "STATE")]


def fork(connection):
    other = copy.copy(connection)
    other.state, other.warehouse = dict(connection.state), copy.deepcopy(connection.warehouse)
    return other
