"""Read the config's file."""

import json
from pathlib import Path
from typing import Any

from source_google_ads.problems import ConfigError


def read_config_file(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ConfigError(f"There is no config file {path}. `source-google-ads init` writes one.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"The config file cannot be read as JSON: {error}. Correct the file.") from None
    if not isinstance(config, dict):
        raise ConfigError("The config file must hold one JSON object, from { to }.")
    return config
