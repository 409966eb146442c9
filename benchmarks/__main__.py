"""`python -m benchmarks [TABLE ...]` times covey and rewrites those tables in the docs."""

import argparse
import os
import platform
import re
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    cameras,
    complete,
    cores,
    crossover,
    crowd,
    crowd_quality,
    embeddings,
    floor,
    growth,
    hdbscan_paper,
    heads,
    health,
    hierarchy,
    kdvr_paper,
    kdvr_quality,
    methods,
    page,
    processes,
    real_tables,
    rust_peer,
    timing,
)

TABLES = {
    "hdbscan": hierarchy.hdbscan_table,
    "shapes": hierarchy.shapes_table,
    "spanning-tree": hierarchy.spanning_tree_table,
    "metrics": complete.metrics_table,
    "wide": complete.wide_table,
    "after-the-fit": complete.after_the_fit_table,
    "features": real_tables.features_table,
    "discrete": real_tables.discrete_table,
    "dbscan": methods.dbscan_table,
    "kdvr-and-peaks": methods.kdvr_and_peaks_table,
    "monitor": crowd.monitor_table,
    "head-finder": heads.speed_table,
    "video": cameras.video_table,
    "cameras": cameras.cameras_table,
    "crossover": crossover.crossover_table,
    "growth": growth.growth_table,
    "cores": cores.cores_table,
    "script": processes.script_table,
    "start-up": processes.start_up_table,
}
# These run only when named.
EXPERIMENTS = {
    "kdvr-paper": kdvr_paper.run,
    "kdvr-quality": kdvr_quality.run,
    "embedding-quality": embeddings.quality_table,
    "embedding-speed": embeddings.speed_table,
    "approximate-speed": embeddings.large_speed_table,
    "approximate": embeddings.agreement_table,
    "approximate-growth": embeddings.growth_table,
    "hdbscan-paper": hdbscan_paper.run,
    "crowd-quality": crowd_quality.run,
    "floor": floor.run,
    "heads": heads.run,
    "health": health.run,
    "page": page.run,
    "endurance": crowd.endurance,
}
PACKAGES = (
    "numba numpy scipy scikit-learn hdbscan fast_hdbscan fast_plscan quitefastmst "
    "dbscan pydpc pedpy"
)


def machine():
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    return (
        f"Measured on {os.cpu_count()} cores of {named[1] if named else platform.processor()}, "
        f"with Python {platform.python_version()}, {versions} "
        f"and hdbscan-rs {rust_peer.rust_version()}."
    )


parser = argparse.ArgumentParser(description=__doc__)
known = TABLES | EXPERIMENTS
parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(known))
chosen = parser.parse_args().tables or TABLES
if unknown := set(chosen) - set(known):
    parser.error(f"no table {unknown.pop()}; choose from {', '.join(known)}")
warnings.simplefilter("ignore")
if set(chosen) & set(TABLES):
    timing.replace_block("machine", machine())
for name in chosen:
    known[name]()
