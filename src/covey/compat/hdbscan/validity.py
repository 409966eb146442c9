"""As `hdbscan.validity`."""

import math
from typing import Any

from covey.methods.validity import dbcv


def validity_index(
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    d: float | None = None,
    per_cluster_scores: bool = False,
    mst_raw_dist: bool = False,
    verbose: bool = False,
    **kwd_args: Any,
) -> Any:
    """`covey.dbcv`, with ties broken by row. `d` counts only for precomputed distances."""
    dimension = math.inf if mst_raw_dist else d if metric == "precomputed" else None
    options = {"metric": metric, "metric_params": kwd_args, "per_cluster": per_cluster_scores}
    return dbcv(X, labels, dimension=dimension, ties="row", **options)
