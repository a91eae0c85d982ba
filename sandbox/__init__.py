"""A local stand-in for the Google Ads REST API. The manual is docs/sandbox.md."""

from sandbox import faults
from sandbox.account import Account
from sandbox.api import Sandbox
from sandbox.entities import Entity
from sandbox.facts import Fact, Totals
from sandbox.messages import Request
from sandbox.seed import seed_account, seed_agency, seed_bulk

__all__ = [
    "Account",
    "Entity",
    "Fact",
    "Request",
    "Sandbox",
    "Totals",
    "faults",
    "seed_account",
    "seed_agency",
    "seed_bulk",
]
