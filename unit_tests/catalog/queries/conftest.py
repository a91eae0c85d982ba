"""Accounts with enough days for months and years."""

import pytest

from dev.sandbox import seed_account


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=200, full=False)


@pytest.fixture
def full(google):
    return seed_account(google.add_account(2223334444), days=70)
