"""Events and recordings laid on one clock."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from audiotk.errors import AudiotkError

log = logging.getLogger("audiotk")
EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
_ZONE_STEP = 900  # seconds; zones change their offsets on the quarter hour


class Readings(NamedTuple):
    """What clocks showed. Both arrays are in seconds, with NaN for what is not known."""

    face: np.ndarray
    """Since that clock showed the start of 1970."""
    utc_offset: np.ndarray

    @classmethod
    def of(cls, times: Iterable[datetime | None]) -> Readings:
        pairs = np.fromiter(map(_face_and_offset, times), np.dtype((float, 2)))
        return cls(pairs[:, 0], pairs[:, 1])

    @property
    def is_known(self) -> np.ndarray:
        return ~np.isnan(self.face)

    def take(self, indices: np.ndarray) -> Readings:
        return Readings(self.face[indices], self.utc_offset[indices])

    def or_else(self, others: Readings) -> Readings:
        """These where they are known, and elsewhere the `others`."""
        face = np.where(self.is_known, self.face, others.face)
        return Readings(face, np.where(self.is_known, self.utc_offset, others.utc_offset))

    def in_zone(self, zone: tzinfo) -> Readings:
        """As a clock in `zone` showed them. Those with no offset stay as they are."""
        has_offset = ~np.isnan(self.utc_offset)
        utc = self.face[has_offset] - self.utc_offset[has_offset]
        steps, step_of = np.unique(utc // _ZONE_STEP, return_inverse=True)
        local = Readings.of(datetime.fromtimestamp(step * _ZONE_STEP, zone) for step in steps)
        moved = Readings(self.face.copy(), self.utc_offset.copy())
        moved.utc_offset[has_offset] = local.utc_offset[step_of]
        moved.face[has_offset] = utc + local.utc_offset[step_of]
        return moved


def _face_and_offset(time: datetime | None) -> tuple[float, float]:
    if time is None:
        return np.nan, np.nan
    offset = time.utcoffset()
    if offset is None:
        return (time - EPOCH).total_seconds(), np.nan
    return (time - _UTC_EPOCH + offset).total_seconds(), offset.total_seconds()


def parse_zone(name: str) -> tzinfo:
    """A zone such as `Europe/Paris`, or an offset such as `+02:00`."""
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except ValueError, OSError, ZoneInfoNotFoundError:
        raise AudiotkError(
            f"Unknown time zone {name!r}. Examples: Europe/Paris, UTC, +05:30."
        ) from None


def shared_zone(utc_offsets: np.ndarray, is_converted: bool) -> tzinfo | None:
    """The one offset of all the clocks, if they have one. Anything that could mislead is logged.

    Args:
        utc_offsets: In seconds, with NaN for a clock that gives none.
        is_converted: Whether those with offsets were moved to the user's zone.
    """
    lacks_offset = np.isnan(utc_offsets)
    zones = [timezone(timedelta(seconds=value)) for value in np.unique(utc_offsets[~lacks_offset])]
    names = [str(zone) for zone in zones]
    if lacks_offset.any():
        names.append("no stated zone")
    if is_converted and lacks_offset.any():
        log.warning("Times with no UTC offset cannot be converted, and are counted as they stand.")
    elif not is_converted and len(names) > 1:
        log.warning(
            "The recorders' clocks differ (%s), and each is counted as it stands. "
            "--timezone puts those with offsets on one.",
            ", ".join(names),
        )
    return zones[0] if len(zones) == len(names) == 1 else None
