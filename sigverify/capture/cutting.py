"""Cutting a tablet's stream of events into signatures."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sigverify.core.capture_warnings import INTERRUPTED
from sigverify.core.trajectory import Trajectory, check_point_count
from sigverify.formats.linux.pen_frames import Axis, Event, Follower, Frame, trajectory_of

QUIET = None
"""Stands among the events for a wait in which none came."""


class Stream(NamedTuple):
    name: str | None
    axes: Mapping[int, Axis]
    events: Iterable[Event | None]
    initial_values: Mapping[int, int] | None = None


def _signature(frames: list[Frame], stream: Stream) -> Trajectory:
    end = max(index for index, frame in enumerate(frames) if frame.touching) + 1
    return trajectory_of(frames[:end], stream.axes, stream.name)


def signatures_in(stream: Stream, idle_seconds: float) -> Iterator[Trajectory]:
    """Each runs from its first ink to its last, and ends once the pen has been off the surface for so long."""
    follower, frames, last_ink = Follower(stream.initial_values), list[Frame](), 0.0
    for event in stream.events:
        if frames and not follower.touching and (event is QUIET or event.seconds - last_ink > idle_seconds):
            yield _signature(frames, stream)
            frames = []
        if event is QUIET:
            continue
        last_ink = event.seconds if follower.touching else last_ink
        frame = follower.take(event)
        if frame is not None and (frames or frame.touching):
            frames.append(frame)
            check_point_count(len(frames))
    if frames:
        sample = _signature(frames, stream)
        yield sample.replace(warnings=[*sample.warnings, *[INTERRUPTED] * follower.touching])
