"""Reports as lines of JSON."""

import json
from collections.abc import Mapping
from typing import Any

_encode = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":")).encode


def encode_report(report: Mapping[str, Any]) -> bytes:
    return (_encode(report) + "\n").encode()


def is_urgent(event: Mapping[str, Any]) -> bool:
    """Whether someone should hear of it: an alert or a feed's health, unlike a cluster's life."""
    return bool(event["type"].startswith(("overcrowding", "feed")))
