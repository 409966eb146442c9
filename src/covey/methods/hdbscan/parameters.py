"""HDBSCAN's parameters, checked."""

import math
from typing import Any, NamedTuple

from covey.errors import InputError
from covey.hierarchy.selection import SelectionCriteria
from covey.hierarchy.spanning import MutualReachability
from covey.methods import checks

# scikit-learn's names choose a neighbour index, which cannot change our result.
_ALGORITHMS = {
    "auto": "auto",
    "prim": "prim",
    "boruvka": "boruvka",
    "brute": "auto",
    "kd_tree": "auto",
    "ball_tree": "auto",
}
AUTO = 0
_USUAL_SAMPLES = 5  # for a min_cluster_size of "auto"


class SelectionParameters(NamedTuple):
    """The parameters that turn a spanning tree into labels."""

    min_size: int  # or AUTO
    criteria: SelectionCriteria
    persistence: float
    n_clusters: int | None
    assign_noise: bool
    assign_borders: bool

    def as_parameters(self) -> dict[str, Any]:
        """What `selection_parameters` takes to give these."""
        leaves_only, allow_root, epsilon, max_size, max_birth, _ = self.criteria
        return {
            "min_cluster_size": self.min_size or "auto",
            "cluster_selection_method": "leaf" if leaves_only else "eom",
            "cluster_selection_epsilon": epsilon,
            "allow_single_cluster": allow_root,
            "max_cluster_size": None if max_size == math.inf else int(max_size),
            "cluster_selection_epsilon_max": max_birth,
            "cluster_selection_persistence": self.persistence,
            "n_clusters": self.n_clusters,
            "assign_noise": self.assign_noise,
            "assign_borders": self.assign_borders,
        }


@checks.remembered
def selection_parameters(
    min_cluster_size: int | str = 5,
    cluster_selection_method: str = "eom",
    cluster_selection_epsilon: float = 0.0,
    allow_single_cluster: bool = False,
    max_cluster_size: int | None = None,
    cluster_selection_epsilon_max: float = math.inf,
    cluster_selection_persistence: float = 0.0,
    n_clusters: int | None = None,
    assign_noise: bool = False,
    max_distance: float = math.inf,
    assign_borders: bool = True,
) -> SelectionParameters:
    """The parameters are those of `covey.HDBSCAN`, and two more.

    With `max_distance`, no cluster holds together at a greater mutual reachability distance, and a
    single cluster keeps all the points within it. Without `assign_borders`, a row that falls out
    just as its cluster splits is noise, as it is in a model saved in format 1.
    """
    size, max_size = AUTO, math.inf
    if not checks.is_auto(min_cluster_size):
        size = checks.whole_number("min_cluster_size", min_cluster_size, 2)
    if max_cluster_size is not None:
        max_size = float(checks.whole_number("max_cluster_size", max_cluster_size, 1))
    method = checks.one_of("cluster_selection_method", cluster_selection_method, ("eom", "leaf"))
    epsilon = checks.real_number("cluster_selection_epsilon", cluster_selection_epsilon, 0)
    criteria = SelectionCriteria(
        method == "leaf",
        checks.flag("allow_single_cluster", allow_single_cluster),
        epsilon,
        max_size,
        checks.real_number("cluster_selection_epsilon_max", cluster_selection_epsilon_max, epsilon),
        checks.positive_number("max_distance", max_distance),
    )
    if n_clusters is not None:
        n_clusters = checks.whole_number("n_clusters", n_clusters, 1)
    if max_size < math.inf and (n_clusters or assign_noise):
        raise InputError("max_cluster_size cannot be kept to with n_clusters or assign_noise.")
    persistence = checks.real_number(
        "cluster_selection_persistence", cluster_selection_persistence, 0
    )
    return SelectionParameters(
        size,
        criteria,
        persistence,
        n_clusters,
        checks.flag("assign_noise", assign_noise),
        checks.flag("assign_borders", assign_borders),
    )


@checks.remembered
def reachability_parameters(
    min_samples: int | None, alpha: float, algorithm: str, min_size: int = AUTO
) -> MutualReachability:
    usual = min_size or _USUAL_SAMPLES
    return MutualReachability(
        usual if min_samples is None else checks.whole_number("min_samples", min_samples, 1),
        checks.real_number("alpha", alpha, 1e-9, 1e9),
        _ALGORITHMS[checks.one_of("algorithm", algorithm, _ALGORITHMS)],
    )
