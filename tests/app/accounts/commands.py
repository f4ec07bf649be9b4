"""Run the administrator's commands on a test's server."""

from tests.support import halfweave


def admin(server, *words, status=0):
    return halfweave("admin", *words, "--data", server.data, env=server.store.env, status=status)
