"""Recognise another tool's config, and say in one message all that has to change.

Only key names from this file's tables are printed, since any other text of such a config may be a secret.
"""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml

from source_google_ads.common.problems import ConfigError
from source_google_ads.config.form import specification

_MOST_KEYS = 5_000
_AS_REFRESH_TOKEN = (
    'Put the client\'s id and secret and the refresh token in "credentials", with "auth_type": "refresh_token".'
)
_AS_FILE = 'Write "credentials": {"file": "PATH"}, with the path of the key file.'
_AS_QUERIES = 'Make each an entry of custom_queries: {"name": ..., "query": ...}.'
_AS_WAREHOUSE = "Give the warehouse to the command: sync --to URL --schema NAME."
_AS_SCHEDULE = "Run sync from cron or another scheduler."
# Advice for other tools' keys. Those that share their advice are written together, with spaces between them.
_CHANGES = {
    "client_id client_secret refresh_token oauth_client_id oauth_client_secret oauth_credentials client_access": (
        _AS_REFRESH_TOKEN
    ),
    "json_key_file_path path_to_private_key_file private_key client_email credentials_path": _AS_FILE,
    "impersonated_email delegated_account": "Put it in credentials.impersonated_email, if a service account needs it.",
    "refresh_proxy_url": "Tokens are renewed only at Google. Sign in anew with `source-google-ads init`.",
    "developer_token dev_token": "Remove it. Google no longer uses developer tokens.",
    "customer_ids account_ids accounts account": "Put the ids in customer_id, as one text with commas.",
    "login_customer_ids": (
        "Put each customerId in customer_id, with commas, and their loginCustomerId in login_customer_id. "
        'For several managers, write "customer_id": "all".'
    ),
    "manager_accounts mcc": 'Put the managers\' ids in customer_id, and add "include_client_accounts": true.',
    "sync_mode": 'Remove it. For AllAccounts, write "customer_id": "all".',
    "customer_ids_query customer_ids_query_file": "Choose accounts with account_labels or excluded_customer_ids.",
    "conversion_window conversion_window_size": "Rename it conversion_window_days, from 1 to 90.",
    "timeframe_months": 'Give the first day instead, as in "start_date": "2025-01-01".',
    "macro macros": "Move the dates to start_date and end_date, and write other values into the queries.",
    "reports": (
        "Make each an entry of custom_queries: table becomes name, report_type becomes resource, and fields stays."
    ),
    "queries": _AS_QUERIES,
    "select enable_click_view_report_stream": 'List the streams in resources, as in ["overview", "click_view"].',
    "request_timeout": "Rename it request_timeout_ms, and multiply it by 1000.",
    "api_version": "Remove it, unless it is v25 or later.",
    "output destination loaders schema bq sqldb": _AS_WAREHOUSE,
    "sync_frequency schedules": _AS_SCHEDULE,
    "http_proxy": "Set the environment variable HTTPS_PROXY instead.",
}
# Keys that mean the same in other tools as here.
_SAME = ("customer_id", "login_customer_id", "start_date", "end_date", "conversion_window_days")
# Keys that give a tool away, the most telling first.
_TOOLS = {
    "a Meltano project": "extractors",
    "a Fivetran connection": "sync_mode timeframe_months conversion_window_size client_access manager_accounts",
    "dlt's settings": "dev_token sources",
    "gaarf's config": "gaarf gaarf-bq macro macros customer_ids_query mcc",
    "a Singer tap's config": "oauth_client_id oauth_credentials login_customer_ids customer_ids",
}
_CREDENTIALS_FILE_KEYS = {
    "refresh_token",
    "private_key",
    "credential_source",
    "json_key_file_path",
    "use_proto_plus",
    "use_application_default_credentials",
}
_OUR_FORM = '{"credentials": {"file": "PATH"}, "customer_id": "all"}'


def airbytes_options(typed: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Give the options of Airbyte's own connector if this is its config, bare or as Airbyte's API exports it."""
    wrapped = typed.get("configuration") or typed.get("connectionConfiguration")
    options = wrapped if isinstance(wrapped, Mapping) and "credentials" not in typed else typed
    if _are_airbytes_credentials(options.get("credentials")) or _has_airbytes_queries(options):
        return options
    return None


def _are_airbytes_credentials(credentials: Any) -> bool:
    return (
        isinstance(credentials, Mapping)
        and credentials.get("auth_type") in (None, "Client", "Service")
        and not credentials.keys() & {"file", "type"}
        and bool(credentials.keys() & {"developer_token", "refresh_token", "service_account_info"})
    )


def _has_airbytes_queries(options: Mapping[str, Any]) -> bool:
    if options.get("custom_queries_array"):
        return True
    queries = options.get("custom_queries")
    if not isinstance(queries, list):
        return False
    return any(isinstance(query, Mapping) and "table_name" in query and "name" not in query for query in queries)


def refuse_other_tools(typed: Mapping[str, Any]) -> None:
    """Raise ConfigError, with what to change, if this is another tool's config or a credentials file."""
    if options := airbytes_options(typed):
        raise ConfigError("\n".join(_airbytes_changes(options)))
    if "credentials" not in typed:
        _refuse_if_recognised(typed)


def refuse_other_formats(data: bytes) -> None:
    """Raise if a file that is not JSON is the YAML or TOML of a known tool."""
    if b"{" in data[:8]:
        return  # JSON with a slip in it, which often passes for YAML
    for parse in (_parse_toml, _parse_yaml):
        with suppress(ValueError, yaml.YAMLError, RecursionError):
            content = parse(data)
            if isinstance(content, dict) and not content.get("credentials"):
                _refuse_if_recognised(content)


def _parse_toml(data: bytes) -> Any:
    return tomllib.loads(data.decode("utf-8-sig"))


def _parse_yaml(data: bytes) -> Any:
    return yaml.load(data, yaml.BaseLoader)


def _airbytes_changes(options: Mapping[str, Any]) -> Iterator[str]:
    """Yield the lines that tell how to convert a config of Airbyte's own connector."""
    yield (
        "This config is in the form of Airbyte's own Google Ads connector. To convert it, run: "
        "source-google-ads init --from THIS_FILE --config NEW_FILE"
    )
    yield "Or change it by hand:"
    credentials = options.get("credentials")
    if isinstance(credentials, Mapping) and credentials.get("auth_type") in (None, "Client"):
        yield '- credentials: add "auth_type": "refresh_token", and remove any developer_token and access_token.'
    if options.get("custom_queries_array") or options.get("custom_queries"):
        yield "- Queries go in custom_queries, not custom_queries_array, each with name in place of table_name."
    if not options.get("customer_id"):
        yield '- Add "customer_id": "all".'
    elif not options.get("login_customer_id"):
        yield "- If the accounts are reached through a manager, add its id as login_customer_id."
    if "customer_status_filter" in options:
        yield "- Remove customer_status_filter. excluded_customer_ids leaves accounts out."
    days = options.get("conversion_window_days")
    if isinstance(days, int) and not 1 <= days <= 90:
        yield "- Set conversion_window_days from 1 to 90."


def _refuse_if_recognised(content: Mapping[str, Any]) -> None:
    """Raise ConfigError if a file without `credentials` is an OAuth client, a login or key, or another tool's."""
    if content.keys() & {"installed", "web"}:
        raise ConfigError(
            "This is an OAuth client's file, not a config. To sign in and write a config, run: "
            "source-google-ads init --key-file THIS_FILE"
        )
    keys = _keys_in(content)
    tool = _tool_with(keys)
    our_options = content.keys() & specification()["connectionSpecification"]["properties"].keys()
    has_credentials = bool(content.keys() & _CREDENTIALS_FILE_KEYS)
    if has_credentials and not tool and our_options <= {"login_customer_id"}:
        raise ConfigError(
            "This is a credentials file, not a config. To write a config from it, run: source-google-ads init "
            f"--key-file THIS_FILE\nOr name it in a config of your own: {_OUR_FORM}"
        )
    # A config of ours that only lacks its credentials passes here, and is told so with the rest of its problems.
    looks_like_ours = bool(our_options - {*_SAME, "api_version"})
    if has_credentials or (tool and not looks_like_ours):
        raise ConfigError(_how_to_convert(tool, keys))


def _tool_with(keys: set[str]) -> str | None:
    for tool, telling_keys in _TOOLS.items():
        if keys.intersection(telling_keys.split()):
            return tool
    return None


def _how_to_convert(tool: str | None, keys: set[str]) -> str:
    """Write a line of advice for each known key of another tool's config, and for what that config lacks."""
    lines = [
        f"This looks like {tool or 'the config of another tool'}. This connector takes a JSON file such as "
        f"{_OUR_FORM}, which `source-google-ads init` writes. To carry the settings over:"
    ]
    for names, advice in _CHANGES.items():
        if present := [name for name in names.split() if name in keys]:
            lines.append(f"- {', '.join(present)}: {advice}")
    if same := [name for name in _SAME if name in keys]:
        lines.append(f"- {', '.join(same)}: Keep the name, at the top level. Dates are YYYY-MM-DD.")
    if not keys & {"refresh_token", "private_key", "json_key_file_path", "path_to_private_key_file"}:
        lines.append('- Add "credentials": {"file": "PATH"}, with a service account\'s key or a google-ads.yaml.')
    if not keys & {"customer_id", "customer_ids", "account_ids", "accounts", "account", "login_customer_ids"}:
        lines.append("- Add customer_id: the accounts' ids, or all.")
    lines.append("- Remove every other key, and choose the streams with resources.")
    return "\n".join(lines)


def _keys_in(content: Mapping[str, Any]) -> set[str]:
    """Collect the keys at any depth, up to a limit, since YAML's aliases can repeat a part without end."""
    keys: set[str] = set()
    parts: list[Any] = [content]
    for part in parts:  # the list grows as nested parts are met
        if len(parts) > _MOST_KEYS:
            break
        if isinstance(part, Mapping):
            keys.update(str(key) for key in part)
        children = part.values() if isinstance(part, Mapping) else part
        parts += [child for child in children if isinstance(child, Mapping | list)]
    return keys
