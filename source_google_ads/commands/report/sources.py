"""Choose the streams that answer a question, or say which to add."""

from collections.abc import Callable, Sequence

from source_google_ads.commands.report.dimensions import DIMENSIONS, HISTORY, PARTIAL, SOURCES, Source
from source_google_ads.common.problems import ConfigError


def candidates_for(by: Sequence[str], is_as_of: bool) -> list[list[Source]]:
    """List, for each level, the streams that could answer.

    The first level holds all spend. Each further one holds the part of the level before that has an ad group, a
    keyword or a search term, and what it lacks becomes the row without one.
    """
    needs = {DIMENSIONS[name].needs for name in by} - {""}
    if is_as_of:
        if lacking := sorted(needs.difference(HISTORY.split_by)):
            raise ConfigError(
                f"--as-of cannot be by {' or '.join(lacking)}: only campaigns' figures are kept as they stood, in "
                f"{HISTORY.stream}. Use --by campaign, or leave --as-of out."
            )
        return [[HISTORY]]

    levels = []
    needed = needs.difference(PARTIAL)
    for part in ("", *(part for part in PARTIAL if part in needs)):
        if part:
            needed = needed | {part}
        candidates = [source for source in SOURCES if source.holds == part and needed.issubset(source.split_by)]
        if not candidates:
            split_by = {name for source in SOURCES if source.holds == part for name in source.split_by}
            lacking = sorted(needed - split_by)
            raise ConfigError(f"--by: no stream has both {part} and {' and '.join(lacking)}. Leave one of them out.")
        levels.append(candidates)
    return levels


def choose_sources(
    by: Sequence[str], is_as_of: bool, is_synced: Callable[[str], bool], days_lacking: Callable[[str], int]
) -> list[Source]:
    """Take for each level the synced stream that lacks the fewest days."""
    chosen = []
    to_add = []
    for candidates in candidates_for(by, is_as_of):
        synced = [source for source in candidates if is_synced(source.stream)]
        if synced:
            chosen.append(min(synced, key=lambda source: days_lacking(source.stream)))
        else:
            to_add.append(candidates[0].stream)
    for name in by:
        lookup = DIMENSIONS[name].lookup
        if lookup and not is_synced(lookup.stream):
            to_add.append(lookup.stream)
    if to_add:
        asker = "--as-of" if is_as_of else f"A report by {' and '.join(by)}"
        start = " A history starts when it is turned on, so it cannot answer for earlier days." if is_as_of else ""
        verb = "is" if len(to_add) == 1 else "are"
        raise ConfigError(f"{asker} needs {' and '.join(to_add)}, which {verb} not synced. {how_to_add(to_add)}{start}")
    return chosen


def how_to_add(streams: Sequence[str]) -> str:
    names = " and ".join(f'"{stream}"' for stream in streams)
    return f'Add {names} to the list `resources` in the config, which is ["overview"] by default, and run sync.'
