"""The README's chart, drawn from the HDBSCAN table in the docs."""

from benchmarks.timing import DOCS
from covey.plots.figures import new_figure


def draw():
    table = (DOCS / "performance.md").read_text("utf-8").split("<!-- hdbscan -->\n")[1]
    header, _, *rows = (
        line.strip("| ").split(" | ") for line in table.split("\n<!--")[0].split("\n")
    )
    figure = new_figure(7.5, 3.9)
    axes = figure.add_subplot()
    for name, *times, _, ratio, _, _ in rows:
        peers = {
            float(t.replace(",", "")): p
            for t, p in zip(times, header[1:], strict=False)
            if t != "-"
        }
        bar = axes.barh(name.rpartition(",")[0], float(ratio.strip("*x")), color="#2f7fd1")
        axes.bar_label(bar, [f"{ratio.strip('*')} {peers[min(peers)]}"], padding=4, size=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.margins(x=0.3, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("HDBSCAN's speed over the fastest of five other libraries, on 2 cores", size=11)
    figure.savefig(DOCS / "images/speed.png", dpi=100)
