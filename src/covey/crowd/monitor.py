"""`Monitor`: one floor's clusters, groups, density and alerts, frame by frame."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

import msgspec
import numpy as np
from msgspec import structs

from covey.compute.kernel import Array, kernel
from covey.crowd.alarms import Alarms
from covey.crowd.alerts import Densities
from covey.crowd.classes import PersonClass
from covey.crowd.continuity import Continuity, Step
from covey.crowd.coverage import Coverage
from covey.crowd.detections import Detections, as_detections
from covey.crowd.events import CameraState, Event, FeedFailed, FeedStale
from covey.crowd.gatherings import Gathered, Gatherings
from covey.crowd.lines import Lines
from covey.crowd.migration import from_format_1
from covey.crowd.placing import Placer, Scene
from covey.crowd.report import OpenAlert, People, Report, SiteOutline, blank_report
from covey.crowd.site import Site
from covey.crowd.tracker import Tracker, X, Y
from covey.crowd.units import METRES_PER_UNIT
from covey.crowd.window import Window
from covey.crowd.zones import Zones
from covey.errors import InputError
from covey.methods import checks
from covey.stream.frames import member_names, next_time
from covey.stream.ids import NO_ID, as_ids, as_keys, count_unnamed
from covey.stream.state import Resumable, State

Units = Literal["m", "cm", "mm", "px"]
# For pixels without a frame rate, where time only paces the clusters' ids.
_NOMINAL_FPS = 25


class Monitor(Resumable):
    """Watches people on a floor. It measures density; it does not predict or certify safety.

    Parameters
    ----------
    site : Site, path of a site file, or mapping with its keys, default=None
        The limits, walls, zones, lines and cameras. Without one, density anywhere raises alerts.
    units : {"m", "cm", "mm", "px"}, default=None
        Of the positions. None means pixels for boxes or with a calibration, and otherwise metres,
        with a `covey.UnitsWarning` if people would be impossibly fast or far apart.
    source : str, default=None
        The name in each report. None means the site's name, or else "monitor".
    min_cluster_size : int, default=5
    person_class : name or number of a class, or a list of them, default=None
        Which of a detector's classes are people. None goes by their names.

    Examples
    --------
    >>> import covey
    >>> monitor = covey.Monitor()
    >>> for step in range(10):
    ...     x = 0.5 * step
    ...     report = monitor.update([[x, 0], [x, 0.7], [9, x]], time=0.4 * step, ids=[7, 8, 9])
    >>> report["count"], [group["members"] for group in report["groups"]]
    (3, [[7, 8]])
    """

    FORMAT = 2
    REMEMBERED = (
        "frame",
        "continuity",
        "placer",
        "tracker",
        "gatherings",
        "window",
        "zones",
        "lines",
        "alarms",
    )

    def __init__(
        self,
        site: Site | str | os.PathLike[str] | Mapping[str, object] | None = None,
        *,
        units: str | None = None,
        source: str | None = None,
        min_cluster_size: int = 5,
        person_class: PersonClass = None,
    ) -> None:
        if isinstance(site, (str, os.PathLike)):
            site = Site.load(site)
        self.site = site = site if isinstance(site, Site) else Site.from_dict(site or {})
        self.source = (site.name or "monitor") if source is None else source
        self.min_cluster_size = checks.whole_number("min_cluster_size", min_cluster_size, 2)
        self.person_class, self.frame = person_class, -1
        self.continuity, self.placer = Continuity(), Placer(site)
        if units is not None:
            self.units = units
        self.tracker, self.gatherings = Tracker(), Gatherings(self.min_cluster_size)
        self.window, self.zones, self.lines = Window(), Zones(site), Lines(site.lines)
        self.alarms = Alarms(site)
        self._outlooks: list[tuple[float, ...] | None] = []
        self._coverage, self._absent = Coverage(site, (), (), False), frozenset[str]()

    @property
    def units(self) -> str | None:
        return self.placer.units

    @units.setter
    def units(self, units: str | None) -> None:
        self.placer.units = cast(Units, units and checks.one_of("units", units, METRES_PER_UNIT))

    @property
    def time(self) -> float | None:
        """The time of the last frame."""
        return self.continuity.time

    @property
    def is_stale(self) -> bool:
        return self.continuity.is_stale

    def open_alerts(self) -> list[OpenAlert]:
        return self.alarms.open_alerts()

    def update(
        self, positions: object, time: float, ids: object = None, *, frame: int | None = None
    ) -> dict[str, Any]:
        """Take the next frame, and return its report as plain data.

        `positions` is an array (n, 2); boxes (n, 4) as left, top, right, bottom;
        `supervision.Detections`; or an Ultralytics result. For a site with several cameras, it maps
        the name of each one that is seeing to its detections. `time` is in seconds. `ids` may be
        missing (None or -1) for some or all. `frame` numbers the report, and by default counts up.
        """
        return _plain(self.observe(positions, next_time(time, None), ids, frame=frame))

    def feed_stale(self, time: float | None = None, reason: str = "no frames") -> dict[str, Any]:
        """Report that frames have stopped coming. The next `update` reports `feed_back`.

        Counts are None, not 0, and open alerts stay open. Without a `time`, it is the last frame's.
        """
        return _plain(self.outage(time, FeedStale(reason)))

    def observe(
        self,
        seen: object,
        time: float | None,
        ids: object = None,
        *,
        frame: int | None = None,
        cameras: Mapping[str, CameraState] | None = None,
        events: Sequence[Event] = (),
    ) -> Report:
        """Do what `update` does, but return a typed record that carries these `events` too.

        `time` may be None for pixels without a calibration, and is then None in the report.
        """
        number, has_clock = self.frame + 1 if frame is None else int(frame), time is not None
        time, found = next_time(time if has_clock else number / _NOMINAL_FPS, self.time), None
        outlooks = self.placer.outlooks()
        if self.site.cameras and isinstance(seen, Mapping):
            if ids is not None:
                raise InputError("ids cannot be given for several cameras. covey gives its own.")
            seeing = {name: self._read(each) for name, each in seen.items() if each is not None}
            if not seeing:
                stale = [] if self.is_stale else [FeedStale("no camera is seeing")]
                return self.outage(time, None, cameras=cameras, events=[*events, *stale])
            scene = self.placer.several_cameras(seeing, time)
            keys, names = np.full(len(scene.places), NO_ID), None
            live: dict[str, CameraState] = dict.fromkeys(seeing, "live")
            cameras = cameras or {name: live.get(name, "stale") for name in self.site.cameras}
        else:
            found = self._read(seen, ids)
            keys = as_keys(ids := as_ids(found.ids), len(found.places))
            scene = self.placer.one_source(found, time)
            names = member_names(ids, keys)
            if len(scene.places) < len(keys):
                keys, names = keys[scene.rows], names[scene.rows]
        is_first, self.frame = self.time is None, number
        self.continuity.has_clock = has_clock
        step = self.continuity.frame(time, scene.doubt)
        if step.follows_gap:
            self._interrupt()
        report = self._report(time, [*events, *step.events], cameras)
        report.frame, report.count = self.frame, scene.n_people
        report.unplaced = scene.n_people - len(scene.places)
        self._cover(scene.absent)
        is_alone = not len(scene.lingering)
        self.window.add(scene.places if is_alone else np.r_[scene.places, scene.lingering], time)
        self._describe(report, scene, keys, names, time, step)
        self._judge(report, scene, time, step)
        report.alerts, report.warnings = self.open_alerts(), self.alarms.open_warnings()
        if is_first or step.follows_gap or self._outlooks != outlooks:
            report.site = self._outline()
        for cluster in () if has_clock else report.clusters:
            cluster.age = None
        if found and found.size:
            _attach_pixels(report, found)
        return report

    def outage(
        self,
        time: float | None,
        fault: FeedStale | FeedFailed | None,
        *,
        cameras: Mapping[str, CameraState] | None = None,
        events: Sequence[Event] = (),
    ) -> Report:
        """Do what `feed_stale` does, but return a typed record that carries these `events` too."""
        if time is not None:
            time = next_time(time, None)
        time = max((each for each in (time, self.time) if each is not None), default=None)
        self.continuity.outage(time)
        self._interrupt()
        report = self._report(time, [*events, fault] if fault else list(events), cameras)
        report.zones, report.lines = self.zones.unknown(), self.lines.unknown()
        report.alerts, report.warnings = self.open_alerts(), self.alarms.open_warnings()
        if self.time is None:
            report.site = self._outline()
        return report

    def _read(self, given: object, ids: object = None) -> Detections:
        return as_detections(given, ids, self.person_class)

    def _report(
        self, time: float | None, events: list[Event], cameras: Mapping[str, CameraState] | None
    ) -> Report:
        time = round(time, 6) if time is not None and self.continuity.has_clock else None
        report = blank_report(self.source, time, events)
        report.unreliable = self.continuity.doubt
        if cameras is not None:
            report.cameras = dict(cameras)
        return report

    def _interrupt(self) -> None:
        self.alarms.interrupt()
        self.gatherings.clusters.interrupt()

    def _cover(self, absent: frozenset[str]) -> None:
        """Work out anew what is in view, if that may have changed."""
        outlooks = self.placer.outlooks()
        if outlooks != self._outlooks or absent != self._absent:
            views = self.placer.views()
            seeing = [view for name, view in views.items() if name not in absent]
            lost = [view for name, view in views.items() if name in absent]
            self._coverage = Coverage(self.site, seeing, lost, bool(views) and all(outlooks))
            self._outlooks, self._absent = outlooks, absent

    def _outline(self) -> SiteOutline:
        return self.site.outline(self.placer.views() if all(self.placer.outlooks()) else None)

    def _describe(
        self,
        report: Report,
        scene: Scene,
        keys: Array,
        names: Array | None,
        time: float,
        step: Step,
    ) -> None:
        """Say who is where, and with whom."""
        has_ids = count_unnamed(keys) < len(keys)
        if scene.units == "px":
            assert names is not None
            gathered = self.gatherings.in_pixels(scene.places, keys, names, time)
            ids = names.tolist() if has_ids else []
            report.zones, report.lines = self.zones.count(self.window), self.lines.unknown()
        else:
            people = self.tracker.update(scene.places, keys, time, scene.covariances)
            if scene.covariances is not None:  # The past says where a far person is.
                scene = scene._replace(places=np.ascontiguousarray(people.tracks[:, X : Y + 1]))
            names = people.serials if names is None else names
            ids = (names if has_ids else people.serials).tolist()
            gathered = self.gatherings.in_metres(scene.places, people, names, time)
            report.zones = self.zones.measure(
                self.window, scene.places, people.motions, self._coverage, time
            )
            report.lines = self.lines.update(
                people, time, step.watched, self._coverage.unseen_lines
            )
        report.clusters, report.groups = gathered.clusters, gathered.groups
        report.people = _people(scene, gathered, ids)
        report.events += gathered.events

    def _judge(self, report: Report, scene: Scene, time: float, step: Step) -> None:
        """Measure the last second's densities, and apply the alert rule to them."""
        coverage, window, means = self._coverage, self.window, self.zones.means
        seen, unseen_zones = coverage.sees if scene.absent else None, coverage.unseen_zones
        if self.continuity.doubt:  # Figures that are in doubt can start an alert, but end none.
            seen, unseen_zones = lambda places: np.zeros(len(places), bool), frozenset(means.counts)
        if window.is_ready:
            report.events += self.alarms.judge_counts(means.counts, unseen_zones, time)
        if scene.units == "m":
            least = self.alarms.least_density(means.densities)
            field = coverage.field.measure(window.frames, least)
            report.peak_density = round(field.peak, 2)
            if window.is_ready:
                now = Densities(field, coverage.field.around, means.densities, seen, unseen_zones)
                report.events += self.alarms.judge_densities(now, time, step.watched)

    def _migrated(self, state: State) -> State:
        return from_format_1(state, Monitor(self.site)._dump(), self.site)


def _people(scene: Scene, gathered: Gathered, ids: list[object]) -> People:
    rounded = np.empty((2, len(scene.places)))
    _round_to_columns(scene.places, rounded)
    x, y = rounded.tolist()
    return People(scene.units, x, y, gathered.cluster_ids, gathered.group_ids, ids)


@kernel
def _round_to_columns(places: Array, columns: Array) -> None:
    for axis in range(2):
        for row in range(len(places)):
            columns[axis, row] = np.rint(places[row, axis] * 100) / 100


def _attach_pixels(report: Report, found: Detections) -> None:
    """The rows of these are the `members` of people without ids."""
    if np.isfinite(found.places).all():
        if found.kind == "boxes":
            report.boxes = found.places.round(1).tolist()
        elif found.kind == "heads":
            report.heads = found.places.round(1).tolist()


def _plain(report: Report) -> dict[str, Any]:
    """Use up a report. Its longest lists are plain and its own, so they need no copying."""
    people, report.people = report.people, None
    plain = msgspec.to_builtins(report, enc_hook=str)
    if people:
        plain["people"] = structs.asdict(people) | {
            "id": msgspec.to_builtins(people.id, enc_hook=str)
        }
    return plain
