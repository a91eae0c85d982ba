"""The recipe that shows each client only its own rows, as docs/recipes.md has it."""

import re

import yaml

from integration_tests.dbt.recipes import CLIENT_ACCESS, blocks
from integration_tests.dbt.warehouse import Warehouse

MODEL_SETTINGS = yaml.safe_load(*blocks(CLIENT_ACCESS, "yaml"))
_SET_UP, _PROTECT_TABLES, _ADD_CLIENT = blocks(CLIENT_ACCESS, "sql")


def signed_in(owner, user):
    return Warehouse(owner.host, owner.target | {"user": user, "password": "change me"})


def follow_recipe(warehouse, account):
    """Take the steps that come before `dbt build`."""
    client = _ADD_CLIENT.replace("2345678901", str(account.id)).replace("'harbour')", "'boots')")
    sql = _SET_UP + _PROTECT_TABLES + client + _SET_UP  # an upgrade takes the first step again
    # The platform has the connector's schema's name.
    warehouse.query(re.sub(r"(?<!'')\b(google_ads|analytics)\b", warehouse.target["schema"], sql))
