"""The real entry point, for which each look at the commit clock takes a quarter of a second, on any machine."""

import runpy
from itertools import count
from types import SimpleNamespace

from source_google_ads.warehouse.loading import loader

if __name__ == "__main__":
    loader.time = SimpleNamespace(monotonic=count(step=0.25).__next__)
    runpy.run_module("dev.host.connector", run_name="__main__")
