"""What covey's estimators share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from covey.compute.kernel import Array
from covey.methods.known import Known
from covey.methods.scale import Scale


class Clusterer(ClusterMixin, BaseEstimator):
    """scikit-learn's input contract, with a short cut for plain arrays. NaN is let through."""

    labels_: Array
    known_: Known
    # Set by `covey cluster --scale --save`, since new rows must be scaled as the fitted ones were.
    scale_: Scale | None = None

    def _training_data(self, X: Any) -> Any:
        self.__dict__.pop("scale_", None)
        if _is_plain(X):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X
        return _validated(self, X, reset=True)

    def _new_data(self, X: Any) -> Any:
        check_is_fitted(self)
        has_names = hasattr(self, "feature_names_in_")
        if has_names or not _is_plain(X) or X.shape[1] != self.n_features_in_:
            X = _validated(self, X, reset=False)
        return X if self.scale_ is None else self.scale_.apply(X)

    def predict(self, X: Any) -> Array:
        """The label of each row of `X`, which the class describes. A fitted row gets its own."""
        X = self._new_data(X)
        return self.known_.predict(X, self.n_jobs)

    def _keep(self, result: Any) -> None:
        """Store each field of a method's result as a fitted attribute."""
        self.__dict__.update({f"{name}_": value for name, value in result._asdict().items()})

    def _kept(self, kind: Any) -> Any:
        check_is_fitted(self)
        return kind(*(getattr(self, f"{name}_") for name in kind._fields))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_given = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_given
        tags.input_tags.allow_nan, tags.input_tags.sparse = not is_given, True
        return tags


def _is_plain(X: Any) -> bool:
    """`validate_data` alone takes several times as long as a whole fit of 100 points."""
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiu" and X.size > 0


def _validated(estimator: Clusterer, X: Any, reset: bool) -> Any:
    X = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X
    kinds = np.float64, np.float32
    return validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=kinds, ensure_all_finite=False
    )
