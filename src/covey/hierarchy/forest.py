"""The state of Boruvka's algorithm between searches, and the steps that update it."""

from typing import NamedTuple

import numpy as np

from covey.compute.integers import uint32
from covey.compute.kernel import Array, inline, kernel
from covey.compute.partitions import find
from covey.neighbors.kdtree import NO_NODE, ROOT, KDTree

NO_POINT = uint32(2**32 - 1)
# A component with this for its weight finds no lighter edge, so it sits out a round.
RESTING = -1.0


class Forest(NamedTuple):
    """Components, each named by one of its points. Points are tree positions; weights are reduced.

    An *outgoing* edge joins a point to one in another component. While a component is active, its
    slot of `edges` and `weights` holds its lightest known outgoing edge. When it merges along that
    edge, the edge stays in the slot as part of the spanning tree.
    """

    component: Array  # by point
    lower_bound: Array  # by point: none of its outgoing edges is lighter
    candidate: Array  # by point: the far end of an outgoing edge of just that weight, or NO_POINT
    edges: Array
    weights: Array
    node_component: Array  # by tree node: the component of all its points, or NO_POINT
    node_lower_bound: Array  # by tree node: the least lower bound of its points


def new_forest(tree: KDTree) -> Forest:
    n, n_nodes = len(tree.points), len(tree.nodes)
    return Forest(
        np.empty(n, np.uint32),
        np.empty(n),
        np.empty(n, np.uint32),
        np.empty((n, 2), np.uint32),
        np.empty(n),
        np.empty(n_nodes, np.uint32),
        np.empty(n_nodes),
    )


@inline
def _take_offers(forest: Forest, offers: Array) -> None:
    """`offers` are points whose candidate may be their component's lightest outgoing edge."""
    for point in offers:
        component = forest.component[point]
        if forest.lower_bound[point] < forest.weights[component]:
            forest.weights[component] = forest.lower_bound[point]
            forest.edges[component, 0], forest.edges[component, 1] = point, forest.candidate[point]


@kernel
def merge(forest: Forest, offers: Array, active: Array) -> int:
    """Join each `active` component along its lightest outgoing edge.

    Those that stay active move to the front, and their count is returned.
    """
    _take_offers(forest, offers)
    # Components that choose each other in a cycle chose edges of one weight, so any may be dropped.
    count = 0
    for index in range(len(active)):
        component = active[index]
        if RESTING < forest.weights[component] < np.inf:
            target = find(forest.component, forest.edges[component, 1])
            forest.component[component] = target
    for index in range(len(active)):
        component = active[index]
        root = forest.component[component] = find(forest.component, component)
        if root == component:
            forest.weights[component] = np.inf
            active[count] = component
            count += 1
    return count


@kernel
def refresh_leaves(first: int, last: int, tree: KDTree, forest: Forest, offers: Array) -> int:
    """After a merge, update the component of each point in these leaves, and of each leaf.

    Candidates that are still outside bound the next search, so the lightest of each run of one
    component are listed in `offers`. Returns their count. Two steps along `forest.component` reach
    a root whether or not another thread has updated the first.
    """
    component, candidate, count = forest.component, forest.candidate, 0
    offering, lightest = NO_POINT, np.inf
    for index in range(first, last):
        leaf = tree.leaves[index]
        start = tree.nodes[leaf].start
        shared, mixed, least = component[component[start]], False, np.inf
        for point in range(start, tree.nodes[leaf].stop):
            own = component[point] = component[component[point]]
            mixed |= own != shared
            bound = forest.lower_bound[point]
            least = least if least < bound else bound
            if candidate[point] == NO_POINT:
                continue
            if component[component[candidate[point]]] == own:
                candidate[point] = NO_POINT
            elif own != offering or bound < lightest:
                offering, lightest, offers[count] = own, bound, point
                count += 1
        forest.node_component[leaf] = NO_POINT if mixed else shared
        forest.node_lower_bound[leaf] = least
    return count


@kernel
def refresh_branches(nodes: Array, forest: Forest, offers: Array) -> None:
    """Finish what `refresh_leaves` began."""
    _take_offers(forest, offers)
    node_component, node_lower_bound = forest.node_component, forest.node_lower_bound
    for node in range(len(nodes) - 1, ROOT - 1, -1):
        left = nodes[node].left
        if left != NO_NODE:
            mixed = node_component[left] != node_component[left + 1]
            node_component[node] = NO_POINT if mixed else node_component[left]
            node_lower_bound[node] = min(node_lower_bound[left], node_lower_bound[left + 1])
