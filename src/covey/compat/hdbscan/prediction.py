"""As `hdbscan.prediction`."""

from typing import Any

from covey.compute.kernel import Array
from covey.estimators import hdbscan as native


def approximate_predict(clusterer: native.HDBSCAN, points_to_predict: Any) -> tuple[Array, Array]:
    """Labels and probabilities of new points."""
    return clusterer.predict(points_to_predict, return_probabilities=True)


def approximate_predict_scores(clusterer: native.HDBSCAN, points_to_predict: Any) -> Array:
    """Outlier scores of new points."""
    return clusterer.outlier_scores(points_to_predict)


def membership_vector(clusterer: native.HDBSCAN, points_to_predict: Any) -> Array:
    return clusterer.membership_vectors(points_to_predict)


def all_points_membership_vectors(clusterer: native.HDBSCAN) -> Array:
    return clusterer.membership_vectors()
