"""What can happen on a floor. In JSON, each event's `type` names its class."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field

Number = Annotated[float, Meta(gt=-1e300, lt=1e300)]
Count = Annotated[int, Meta(ge=0, lt=2**60)]
Point = Annotated[list[Number], Meta(min_length=2, max_length=2)]


class _Event(Struct, tag_field="type", omit_defaults=True, gc=False):
    # Someone should hear of an alert or of a feed's health, but not of a cluster's life.
    is_urgent: ClassVar[bool] = True

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class ClusterEvent(_Event):
    is_urgent: ClassVar[bool] = False
    cluster: int


class Appear(ClusterEvent, tag="appear"):
    pass


class Disappear(ClusterEvent, tag="disappear"):
    pass


class Merge(ClusterEvent, tag="merge"):
    into: int


class Split(ClusterEvent, tag="split"):
    parent: int = field(name="from")


class AlertEvent(_Event):
    """The fields with defaults are absent from schema 1, and some from alerts that began in it."""

    zone: str | None
    alert: Count
    density: Number
    position: Point | None = None
    start: Number | None = None


class OvercrowdingStart(AlertEvent, tag="overcrowding_start"):
    pass


class OvercrowdingWorse(AlertEvent, tag="overcrowding_worse"):
    pass


class OvercrowdingEnd(AlertEvent, tag="overcrowding_end"):
    peak: Number | None = None
    duration: Number | None = None  # The seconds in which it was watched.
    unseen: Number | None = None  # The other seconds between its start and its end.


class WarningEvent(_Event):
    """A density has reached `warn_density`. Warnings are numbered apart from alerts."""

    zone: str | None
    warning: Count
    density: Number
    position: Point
    start: Number


class WarningStart(WarningEvent, tag="warning_start"):
    pass


class WarningEnd(WarningEvent, tag="warning_end"):
    peak: Number
    duration: Number


class CapacityEvent(_Event):
    """A zone holds more people than its `max_count`."""

    zone: str
    count: Count
    max_count: Count


class OverCapacityStart(CapacityEvent, tag="over_capacity_start"):
    pass


class OverCapacityEnd(CapacityEvent, tag="over_capacity_end"):
    pass


class FeedFault(_Event):
    """`camera` is given when the fault is of one camera among several."""

    reason: str
    camera: str | None = None


class FeedStale(FeedFault, tag="feed_stale"):
    pass


class FeedFailed(FeedFault, tag="feed_failed"):
    pass


class FeedUnreliable(FeedFault, tag="feed_unreliable"):
    """Frames are coming, but what they show cannot be taken at face value."""


class FeedBack(_Event, tag="feed_back"):
    gap: Number
    camera: str | None = None


class FeedReliable(_Event, tag="feed_reliable"):
    pass


class Note(_Event):
    """An event that tells nothing of the floor or its feed. It has a line to itself."""


class ReportFailed(Note, tag="report_failed"):
    reason: str


class ReportBack(Note, tag="report_back"):
    lost: Count  # How many lines could not be kept.


class Acknowledged(Note, tag="acknowledged"):
    alert: Count


Event = (
    Appear
    | Disappear
    | Merge
    | Split
    | OvercrowdingStart
    | OvercrowdingWorse
    | OvercrowdingEnd
    | WarningStart
    | WarningEnd
    | OverCapacityStart
    | OverCapacityEnd
    | FeedStale
    | FeedFailed
    | FeedUnreliable
    | FeedBack
    | FeedReliable
    | ReportFailed
    | ReportBack
    | Acknowledged
)
CameraState = Literal["waiting", "live", "late", "stale", "failed", "ended"]
