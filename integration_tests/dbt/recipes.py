"""The recipes, as docs/recipes.md has them."""

import re
from typing import NamedTuple

from dev.host.client import ROOT
from source_google_ads.catalog.resources import BUILT_IN, matching


class Recipe(NamedTuple):
    """One question's streams and SQL."""

    streams: set[str]
    queries: list[str]


def blocks(section, language):
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def _recipe(section):
    streams = re.search(r"^Streams: .*|`\"resources\": .*", section, re.MULTILINE)[0]
    selectors = re.findall(r'[`"](\w+)(?:`|"])', streams)
    assert selectors and all(matching(selector, BUILT_IN) for selector in selectors), selectors
    return Recipe({name for selector in selectors for name in matching(selector, BUILT_IN)}, blocks(section, "sql"))


*_QUESTIONS, GA4_ORDERS, CLIENT_ACCESS = (ROOT / "docs/recipes.md").read_text().split("\n## ")
RECIPES = {section.partition("\n")[0].strip("# "): _recipe(section) for section in _QUESTIONS}
