"""Read a config into one typed, frozen value."""

from source_google_ads.config.reading import read_config, valid_config
from source_google_ads.config.settings import Config

__all__ = ["Config", "read_config", "valid_config"]
