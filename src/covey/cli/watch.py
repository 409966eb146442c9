"""`covey watch`: report on people, frame by frame."""

from pathlib import Path

import click

from covey.cli import console


@click.command()
@click.argument("source", type=console.INPUT_FILE)
@click.option("-o", "--output", type=console.OUTPUT_FILE, help="A .jsonl file to write.")
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
@click.option("--site", type=console.SETTINGS_FILE, help="A .toml file of zones and calibration.")
@click.option("--fps", type=click.FloatRange(1e-6, 1e6), help="Frames per second of the source.")
@click.option("--units", type=click.Choice(["m", "cm", "mm", "px"]), help="Of its positions.")
@console.encoding_option
@click.option("--min-cluster-size", type=click.IntRange(2), default=5, help="In people.")
def watch(
    source: Path,
    output: Path | None,
    overwrite: bool,
    site: Path | None,
    fps: float | None,
    units: str | None,
    encoding: str | None,
    min_cluster_size: int,
) -> None:
    """Follow the clusters, groups and density in SOURCE, and raise overcrowding alerts.

    SOURCE is a track table, obsmat.txt, Juelich text, MOT text or JSON Lines; "-" is standard
    input. Writes one line of JSON for each frame.
    """
    from covey.compute.progress import progress_bar
    from covey.crowd.site import Site
    from covey.crowd.summary import Summary
    from covey.files import check_outputs
    from covey.sinks.reports import report_writer
    from covey.sources.opening import STANDARD_INPUT
    from covey.sources.tracks import read_tracks
    from covey.sources.watching import watch_frames

    check_outputs([output], [source, site] if site else [source])
    name = "stdin" if source == STANDARD_INPUT else Path(source.name.removesuffix(".gz")).stem
    reports = watch_frames(
        read_tracks(source, fps, encoding),
        Site.load(site) if site else Site(),
        units,
        live=not source.is_file(),
        source=name,
        min_cluster_size=min_cluster_size,
    )
    summary = Summary()
    try:
        with (
            report_writer(output, overwrite) as write,
            progress_bar("Frames", bool(output)),
        ):
            for report in reports:
                write(report)
                summary.add(report)
    except KeyboardInterrupt:
        console.note(f"{name}, until stopped: {summary}")
        raise
    console.note(f"{name}: {summary}")
