"""The recipes, as docs/recipes.md has them."""

import re
from typing import NamedTuple

from dev.host.client import ROOT
from source_google_ads.resources import BUILT_IN, matching


class Recipe(NamedTuple):
    """One question's streams and SQL."""

    streams: set[str]
    queries: list[str]


def _recipe(section):
    selectors = re.findall(r"`(\w+)`", re.search(r"^Streams: .*", section, re.MULTILINE)[0])
    assert all(matching(selector, BUILT_IN) for selector in selectors), selectors
    streams = {name for selector in selectors for name in matching(selector, BUILT_IN)}
    return Recipe(streams, re.findall(r"```sql\n(.*?)```", section, re.DOTALL))


RECIPES = {
    section.partition("\n")[0]: _recipe(section)
    for section in (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]
}
