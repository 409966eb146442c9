"""A flat clustering: the selected clusters of a condensed tree, and the labels of any rows."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covey.compute.grouping import rows_by_label
from covey.compute.kernel import Array
from covey.compute.partitions import NOISE
from covey.hierarchy import reshaping
from covey.hierarchy.borders import NO_BORDERS, Borders, assign_borders
from covey.hierarchy.condense import CondensedTree
from covey.hierarchy.selection import Selection, assign_clusters, number_clusters
from covey.methods.dataset import Dataset
from covey.methods.hdbscan.attachment import attach
from covey.methods.hdbscan.parameters import SelectionParameters
from covey.methods.hdbscan.single_linkage import SingleLinkage
from covey.methods.nearest_label import NearestLabelIndex


class Placement(NamedTuple):
    """Where the rows of `data` are in the condensed tree. Unusable rows leave it at infinity."""

    data: Dataset
    last_cluster: Array
    exit_height: Array
    labels: Array
    probabilities: Array


@dataclass(eq=False)
class FlatClustering:
    """A *cluster* indexes `condensed.clusters`. A *label* numbers a selected cluster."""

    linkage: SingleLinkage
    parameters: SelectionParameters
    min_size: int  # the one that was used
    condensed: CondensedTree
    selection: Selection
    borders: Borders  # of the tree's points

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def label_fitted_rows(self) -> tuple[Array, Array, Array]:
        """New arrays: each fitted row's label and probability, and each cluster's label."""
        data, masses = self.linkage.data, self.linkage.masses
        clusters, strengths = self._assign_points()
        if masses is not None and len(rows := self._weightless_rows):
            found = self._assign_new(data, rows, *self._weightless_places)
            clusters[rows], strengths[rows] = found[0][rows], found[1][rows]
        if self.parameters.assign_noise:
            self._assign_noise(data, clusters)
        return clusters, strengths, number_clusters(clusters, len(self.condensed.clusters))

    def predict(self, data: Dataset) -> Placement:
        """Where each row of `data` would go if it alone were added, and the clusters stayed."""
        rows = data.usable_rows()
        places = attach(self.linkage, self.condensed, data, rows)
        clusters, strengths = self._assign_new(data, rows, *places)
        if self.parameters.assign_noise:
            self._assign_noise(data, clusters)
        return Placement(data, *places, self._label_of[clusters], strengths)

    @cached_property
    def fitted(self) -> Placement:
        """Where the fitted rows are."""
        last_cluster, exit_height = (part.copy() for part in self._weightless_places)
        last_cluster[self.linkage.rows] = self.condensed.last_cluster
        exit_height[self.linkage.rows] = self.condensed.exit_height
        return Placement(self.linkage.data, last_cluster, exit_height, *self._labelling[:2])

    @cached_property
    def selected(self) -> Array:
        """The cluster of each label."""
        clusters = np.flatnonzero(self._label_of != NOISE)
        return clusters[self._label_of[clusters].argsort()]

    @cached_property
    def peaks(self) -> Array:
        """By cluster: the least height in it or under it."""
        return reshaping.least_below(self.condensed, self.condensed.clusters["death"])

    @cached_property
    def exemplars(self) -> list[Array]:
        """By label: the rows that last longest in each of its leaves."""
        clusters, last_cluster, exit_height, _ = self.condensed
        is_leaf = np.bincount(clusters["parent"][1:], minlength=len(clusters)) == 0
        lasting = is_leaf[last_cluster] & (exit_height == clusters["death"][last_cluster])
        rows = np.sort(self.linkage.rows[lasting & (exit_height < np.inf)])
        return rows_by_label(rows, self.fitted.labels, len(self.selected))

    @cached_property
    def cache(self) -> dict[str, object]:
        """Room for whatever else a caller works out from this clustering."""
        return {}

    def borders_among(
        self, data: Dataset, rows: Array, last_cluster: Array, exit_height: Array, selected: Array
    ) -> Borders:
        """The border points among these usable `rows`. The other arrays go by entry of `rows`."""
        if not self.parameters.assign_borders:
            return NO_BORDERS

        def search(which: Array, tags: Array, searches: Array) -> None:
            self.linkage.nearest_tags(data, rows[which], tags, searches)

        found = assign_borders(self.condensed, last_cluster, exit_height, selected, search)
        return self._within_max_size(found)

    def _within_max_size(self, borders: Borders) -> Borders:
        """A cluster takes no border point if those of the fit would make it too large."""
        if (max_size := self.parameters.criteria.max_size) == np.inf:
            return borders
        tree, (points, clusters) = self.condensed, self.borders
        masses = tree.masses[points] if len(tree.masses) else None
        sizes = tree.clusters["size"] + np.bincount(clusters, masses, len(tree.clusters))
        fits = (sizes <= max_size) | (self.selection.ancestor == NOISE)
        return Borders(*(part[fits[borders.clusters]] for part in borders))

    def _assign_points(self) -> tuple[Array, Array]:
        linkage, borders = self.linkage, self._within_max_size(self.borders)
        rows, n_rows = linkage.spanning.rows, linkage.data.n_rows
        return assign_clusters(
            self.condensed, rows, self.selection, borders, n_rows, linkage.n_jobs
        )

    def _assign_new(
        self, data: Dataset, rows: Array, last_cluster: Array, exit_height: Array
    ) -> tuple[Array, Array]:
        clusters, _, _, masses = self.condensed
        tree = CondensedTree(clusters, last_cluster[rows], exit_height[rows], masses)
        borders = self.borders_among(data, rows, *tree[1:3], self.selection.ancestor)
        rows, n_jobs = rows.astype(np.uint32), self.linkage.n_jobs
        return assign_clusters(tree, rows, self.selection, borders, data.n_rows, n_jobs)

    def _assign_noise(self, data: Dataset, clusters: Array) -> None:
        usable = data.usable_rows()
        noise = usable[clusters[usable] == NOISE]
        clusters[noise] = self._members.nearest_labels(data, noise, self.linkage.n_jobs)[noise]

    @cached_property
    def _members(self) -> NearestLabelIndex:
        clusters = self._assign_points()[0]
        members = np.flatnonzero(clusters != NOISE)
        return NearestLabelIndex(self.linkage.data, members, clusters[members])

    @cached_property
    def _weightless_rows(self) -> Array:
        usable = self.linkage.data.usable_rows()
        return usable[self.linkage.row_masses[usable] == 0]

    @cached_property
    def _weightless_places(self) -> tuple[Array, Array]:
        return attach(self.linkage, self.condensed, self.linkage.data, self._weightless_rows)

    @cached_property
    def _labelling(self) -> tuple[Array, Array, Array]:
        """The fit's own arrays belong to the caller, who may have changed them."""
        return self.label_fitted_rows()

    @cached_property
    def _label_of(self) -> Array:
        """By cluster, with a last entry for NOISE."""
        return np.append(self._labelling[2], NOISE)
