"""A local stand-in for the Google Ads REST API. The manual is docs/sandbox.md."""

from dev.sandbox import faults
from dev.sandbox.account import Account
from dev.sandbox.api import Sandbox
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Fact, Totals
from dev.sandbox.messages import Request
from dev.sandbox.seed import seed_account, seed_agency, seed_bulk, seed_irregular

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
    "seed_irregular",
]
