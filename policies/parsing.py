"""Values as people type them in settings, labels and annotations.

Each reader returns an exact value, or raises ValueError with the cause and the remedy.
"""

import math
import re
from fractions import Fraction
from typing import TypeVar

from msgspec import Struct

from policies import quantity
from policies.quantity import GIB, MIB, UNIT
from policies.text import quote

_Choice = TypeVar("_Choice", bound=str)
_NUMBER_AND_UNIT = re.compile(
    r"\+?((?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][+-]?[0-9]{1,2})?)\s*([A-Za-z%]*)"
)
# Above this, a bare default request was far more likely meant as MiB than as GiB.
_LARGEST_BARE_REQUEST = 64


class Share(Struct, frozen=True):
    """A part of a node's ceiling."""

    percent: Fraction

    def of(self, ceiling: int) -> int:
        mebibytes = ceiling // MIB * self.percent.numerator // (100 * self.percent.denominator)
        return max(1, mebibytes) * MIB


def read_choice(text: str, choices: tuple[_Choice, ...]) -> _Choice:
    wanted = re.sub(r"[ -]", "_", text.strip().lower())
    for choice in choices:
        if choice.lower() == wanted:
            return choice
    raise ValueError(f"{quote(text)} is not one of {', '.join(choices)}")


def read_ratio(text: str) -> Fraction:
    number, unit = _split(text, example="0.025 or 2.5%")
    if unit not in ("", "%"):
        raise ValueError(f"{quote(text)} is not a ratio; write it like 0.025 or 2.5%")
    return number / 100 if unit else number


def read_reserve_ratio(text: str) -> Fraction:
    ratio = read_ratio(text)
    if ratio >= 1:
        raise ValueError(
            f"{quote(text)} would reserve the whole node; write a share like 0.025 or 2.5%"
        )
    return ratio


def read_factor(text: str) -> Fraction:
    number, unit = _split(text, example="4 or 1.5")
    factor = number / 100 if unit == "%" else number
    if unit not in ("", "x", "%") or factor < 1:
        raise ValueError(f"{quote(text)} is not a factor of 1 or more; write it like 4 or 1.5")
    return factor


def read_size(text: str) -> int:
    """Read a size that has no customary unit. A bare number is bytes, if that is believable."""
    size = _size(text, bare_unit=UNIT)
    if size < MIB:
        raise ValueError(f"{quote(text)} is less than 1Mi; give a size with a unit, like 512Mi")
    return size


def read_size_or_share(text: str) -> int | Share:
    number, unit = _split(text, example="8Gi, or 50% (in a label, 50pct)")
    if unit.lower() not in ("%", "pct", "percent"):
        return read_size(text)
    if not 0 < number <= 100:
        raise ValueError(f"{quote(text)} is not a share above 0% and up to 100%")
    return Share(number)


def read_mebibytes(text: str) -> int:
    return quantity.round_up(_size(text, bare_unit=MIB), MIB)


def read_request(text: str) -> int:
    number, unit = _split(text, example="1, 0.5 or 256Mi")
    if not unit and number > _LARGEST_BARE_REQUEST:
        raise ValueError(
            f"{quote(text)} has no unit, so it would mean GiB; add a unit, like 256Mi or 128Gi"
        )
    return _size(text, bare_unit=GIB)


def _size(text: str, bare_unit: int) -> int:
    number, unit = _split(text, example="512Mi or 2 GiB")
    if not unit:
        scale = bare_unit
    elif unit == "m":
        raise ValueError(f"{quote(text)} is in thousandths of a byte; you probably mean Mi")
    elif re.fullmatch(r"[kmgtpe]ib?", unit.lower()):
        scale = quantity.parse(f"1{unit[0].upper()}i")
    elif re.fullmatch(r"[kMGTPE]", unit):
        scale = quantity.parse(f"1{unit}")
    else:
        raise ValueError(
            f"{quote(text)} has an unclear unit; use Mi or Gi (powers of 1024), or M or G (of 1000)"
        )
    return min(quantity.round_up(math.ceil(number * scale), UNIT), quantity.MAX)


def _split(text: str, example: str) -> tuple[Fraction, str]:
    match = _NUMBER_AND_UNIT.fullmatch(text.strip())
    if not match:
        cause = "has a comma" if "," in text else "is not a number of 0 or more"
        raise ValueError(f"{quote(text)} {cause}; write it like {example}")
    return Fraction(match[1]), match[2]
