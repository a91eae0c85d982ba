"""Airbyte's log, whose lines the CDK prints as protocol messages."""

import logging

from source_google_ads.common.log import Log

_logger = logging.getLogger("airbyte")
AIRBYTE_LOG = Log(warn=_logger.warning, info=_logger.info)
