"""The options that the commands on a warehouse share."""

import click

from source_google_ads.commands.opening import DEFAULT_SCHEMA, SCHEMA_VARIABLE

to_option = click.option(
    "--to",
    metavar="FILE|URL",
    help="A DuckDB file, or a postgresql://, bigquery:// or snowflake:// URL. GOOGLE_ADS_WAREHOUSE sets it too, and "
    "keeps a password off the command line.  [default: ads.duckdb]",
)
schema_option = click.option(
    "--schema",
    envvar=SCHEMA_VARIABLE,
    default=DEFAULT_SCHEMA,
    show_default=True,
    help=f"The schema of the tables. {SCHEMA_VARIABLE} sets it too.",
)
account_option = click.option(
    "--account", "accounts", multiple=True, metavar="ID", help="Only this account. Repeatable."
)
stream_option = click.option(
    "--stream", "streams", multiple=True, metavar="NAME", help="Only this stream, preset or % pattern. Repeatable."
)
