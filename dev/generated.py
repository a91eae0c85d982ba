"""Write every file that is made from the streams and their descriptions. `make docs` runs this."""

from collections.abc import Iterator
from pathlib import Path

from dev import dbt_descriptions, resource_reference
from dev.enum_values import enum_values
from source_google_ads.catalog.descriptions.values import ENUMS_FILE

_DOCS = Path(__file__).resolve().parents[1] / "docs"


def generated_files() -> Iterator[tuple[Path, str]]:
    """Yield each file's path and its text. The enum values come first, since the others are made from that file."""
    yield ENUMS_FILE, enum_values()
    yield _DOCS / "resources.md", resource_reference.reference()
    yield _DOCS / "columns.md", resource_reference.columns_page((_DOCS / "columns.md").read_text())
    yield dbt_descriptions.PACKAGE / "models" / "sources.yml", dbt_descriptions.sources()
    yield dbt_descriptions.PACKAGE / "models" / "stream_views.yml", dbt_descriptions.stream_views()


if __name__ == "__main__":
    for path, text in generated_files():
        path.write_text(text)
