"""A connection with one custom query."""

from dev.harness import Connection

Q = "custom_q"


def connect(google, account, query, settings=None, **entry):
    return Connection(google, account, [Q], custom_queries=[{"name": "q", "query": query, **entry}], **settings or {})


def all_served(output):
    return all(request.status == 200 for request in output.requests)
