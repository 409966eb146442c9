"""Models for the command line, whose rows come from a table's columns."""

from pathlib import Path
from typing import Any

import numpy as np

import covey
from covey.compute.kernel import Array
from covey.errors import InputError
from covey.estimators.hdbscan import HDBSCAN
from covey.methods.scale import Scale
from covey.storage.models import save

_ESTIMATORS = {"hdbscan": "HDBSCAN", "kdvr": "KDVR", "dbscan": "DBSCAN", "peaks": "DensityPeaks"}


def estimator_for(method: str, settings: dict[str, Any]) -> Any:
    return getattr(covey, _ESTIMATORS[method])(**settings)


def save_result(
    path: Path,
    method: str,
    settings: dict[str, Any],
    result: Any,
    names: list[str],
    scale: Scale | None,
) -> None:
    """Save what a method's function gave, as the estimator that would have given it."""
    model = estimator_for(method, settings)
    model._keep(result)
    model.n_features_in_, model.scale_ = len(names), scale
    model.feature_names_in_ = np.array(names, object)
    save(model, path)


def label_rows(model: Any, points: Array) -> tuple[Array, Array | None]:
    """Labels, and probabilities if the model has them. The columns are in the model's order."""
    if points.shape[1] != model.n_features_in_:
        raise InputError(
            f"The model takes {model.n_features_in_} columns, not {points.shape[1]}. "
            "Choose with --columns."
        )
    vars(model).pop("feature_names_in_", None)
    if isinstance(model, HDBSCAN):
        return model.predict(points, return_probabilities=True)
    return model.predict(points), None
