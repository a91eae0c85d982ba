"""This package's name on PyPI is another project's, so nothing may install it by that name alone."""

import re
import shlex
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

from source_google_ads.common import extras

ROOT = Path(__file__).resolve().parents[2]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
BY_BARE_NAME = re.compile(r"""\b(install|add|inject|uvx)( +-\S+)* +['"]?source[-_]google[-_]ads(?!(\[[\w,]+\])? @)""")


def test_no_page_message_or_extra_names_it_without_a_source():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("source_google_ads/**/*.py")]
    assert [page.name for page in pages if BY_BARE_NAME.search(page.read_text())] == []
    assert not [name for names in EXTRAS.values() for name in names if name.startswith("source")]
    assert set(EXTRAS["sync"]) == set(EXTRAS["bigquery"]) & set(EXTRAS["snowflake"])


@pytest.mark.parametrize(
    ("has_pip", "installer", "command"),
    [
        (True, "uv", [sys.executable, "-m", "pip", "install"]),
        (False, "uv", ["uv", "pip", "install", "--python", sys.executable]),
        (False, "Poetry 2.1", ["pip", "--python", sys.executable, "install"]),
    ],
)
def test_the_advice_installs_the_extras_own_packages_into_this_python(
    has_pip, installer, command, tmp_path, monkeypatch
):
    (tmp_path / "INSTALLER").write_text(f"{installer}\n")
    (tmp_path / "METADATA").write_text(
        "Requires-Dist: click\n"
        "Requires-Dist: psycopg[binary]>=3.2; extra == 'sync'\n"
        "Requires-Dist: snowflake-connector-python>=4; extra == 'snowflake'\n"
    )
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path))
    monkeypatch.setattr(extras, "find_spec", lambda _: has_pip)
    assert shlex.split(extras.install_command("sync")) == [*command, "psycopg[binary]>=3.2"]
