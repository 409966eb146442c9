"""The story of a crowd in one picture."""

from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compute.kernel import Array
from covey.plots.figures import new_figure
from covey.plots.scatter import draw_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Report = dict[str, Any]
_MOMENTS = {
    "appear": "start",
    "merge": "a merge",
    "overcrowding_start": "an alert",
    "split": "a split",
}


def story_figure(story: list[tuple[Array, Report]], side_m: float, limit: float) -> "Figure":
    """The floor at the first event of each kind, above the density over time.

    `story` holds each frame's positions and report, whose members must be rows.
    """
    firsts: dict[str, int] = {}
    for index, (_, report) in enumerate(story):
        for event in report["events"]:
            if event["type"] in _MOMENTS:
                firsts.setdefault(event["type"], index)
    figure = new_figure(13, 6.2)
    grid = figure.add_gridspec(2, len(firsts), height_ratios=(3, 2))
    for column, (kind, index) in enumerate(firsts.items()):
        axes, (positions, report) = figure.add_subplot(grid[0, column]), story[index]
        _draw_floor(axes, positions, report, story[0][1]["site"]["zones"])
        title = f"{report['time']:.1f} s: {_MOMENTS[kind]}"
        axes.set(xlim=(0, side_m), ylim=(0, side_m), aspect="equal", xlabel="metres", title=title)
    _draw_density(figure.add_subplot(grid[1, :]), [report for _, report in story], limit)
    return figure


def _draw_floor(axes: "Axes", positions: Array, report: Report, zones: Report) -> None:
    labels = np.full(len(positions), -1)
    for cluster in report["clusters"]:
        labels[cluster["members"]] = cluster["id"]
        (x, y), (vx, vy) = cluster["center"], cluster["velocity"]
        axes.annotate("", (x + 4 * vx, y + 4 * vy), (x, y), arrowprops={"arrowstyle": "->"})
        axes.text(x + 4, y - 4, str(cluster["id"]), ha="center", weight="bold")
    draw_points(axes, positions, labels, 9)
    for event in report["events"]:
        if event["type"] == "overcrowding_start":
            x, y = event.get("position") or np.mean(zones[event["zone"]]["polygon"], axis=0)
            axes.scatter(x, y, 1500, facecolors="none", edgecolors="red", linewidths=2)


def _draw_density(axes: "Axes", reports: list[Report], limit: float) -> None:
    times, peaks = np.transpose([(report["time"], report["peak_density"]) for report in reports])
    steps = {"overcrowding_start": 1, "overcrowding_end": -1}
    changes = [sum(steps.get(event["type"], 0) for event in r["events"]) for r in reports]
    top, alert = max(peaks.max(), limit) * 1.1, (np.cumsum(changes) > 0).tolist()
    axes.fill_between(times, 0, top, alert, color="red", alpha=0.15, linewidth=0, label="alert")
    axes.plot(times, peaks, color="black", linewidth=1, label="highest local density")
    axes.axhline(limit, color="red", linestyle="--", label="limit")
    axes.set(xlabel="seconds", ylabel="people per m²", xlim=times[[0, -1]], ylim=(0, top))
    axes.legend(loc="lower right", ncols=3)
