"""Read the options that name streams. A selector is a stream's name, a preset or a pattern."""

import json
import re
from collections.abc import Collection, Iterable

from source_google_ads.catalog.resources import PRESETS, matching
from source_google_ads.catalog.resources.not_built_in import STARTING_FIELDS, starting_query
from source_google_ads.common.problems import did_you_mean, quoted
from source_google_ads.config import values
from source_google_ads.config.form import Findings

_LONGEST_SELECTOR = 100


def read_resources(texts: Iterable[str], streams: Collection[str], findings: Findings) -> set[str]:
    """Give the streams that the `resources` option chooses. Each bad selector is a problem of its own."""
    chosen: set[str] = set()
    for selector in _entries(texts):
        names = findings.read("resources", lambda text: _selected_by(text, streams), selector)
        chosen.update(names or ())
    return chosen


def read_start_positions(texts: Iterable[str], streams: Collection[str], findings: Findings) -> dict[str, values.Start]:
    """Read `selector=date` entries into a start for each stream that they name."""
    positions = []
    for entry in _entries(texts):
        if position := findings.read("start_positions", lambda text: _start_position(text, streams), entry):
            positions.append(position)
    # The entry that names the fewest streams is the most specific, so it comes last and wins.
    positions.sort(key=lambda position: len(position[0]), reverse=True)
    starts: dict[str, values.Start] = {}
    for names, start in positions:
        starts.update(dict.fromkeys(names, start))
    return starts


def selected_streams(texts: Iterable[str], streams: Collection[str]) -> list[str]:
    """List the streams that some selectors match. The first bad one raises ValueError."""
    names = []
    for selector in _entries(texts):
        names += _selected_by(selector, streams)
    return names


def _entries(texts: Iterable[str]) -> list[str]:
    """Split texts at commas, semicolons and line breaks, and drop the blanks."""
    entries = re.split(r"[,;\r\n]", ",".join(texts))
    return [entry.strip() for entry in entries if entry.strip()]


def _start_position(entry: str, streams: Collection[str]) -> tuple[list[str], values.Start]:
    selector, equals, start = (part.strip() for part in entry.partition("="))
    if not equals:
        raise ValueError(f"{quoted(entry)} is not name=date. Write, say, keyword_view=2026-01-31.")
    names = _selected_by(selector, streams)
    if start.lower() == "today":
        return names, "today"
    return names, values.day(start)


def _selected_by(text: str, streams: Collection[str]) -> list[str]:
    """List the streams that one selector matches. If there are none, raise ValueError with what to write instead."""
    selector = values.selector(text)
    if len(selector) <= _LONGEST_SELECTOR:
        names = matching(selector, streams)
        if names:
            return names
    if selector in STARTING_FIELDS:
        query = json.dumps({"name": selector, "query": starting_query(selector)})
        raise ValueError(
            f"{quoted(text)} is a resource of Google's that is not built in. Take it out, and add this to "
            f"custom_queries, with any other fields that you need. Its stream is custom_{selector}: {query}"
        )
    if selector == "change_status":
        raise ValueError("change_status is no stream: the entity streams follow it. Choose history, or change_event.")
    advice = f" The presets are: {', '.join(PRESETS)}. Any other resource of Google's takes a custom query."
    hint = did_you_mean(selector, [*streams, *PRESETS]) or did_you_mean(selector, STARTING_FIELDS) or advice
    raise ValueError(f"{quoted(text)} matches no stream or preset.{hint}")
