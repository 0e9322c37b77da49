"""Kubernetes quantities, read as the API server reads them.

Every amount in podfit is an integer count of thousandths (of a byte, a CPU, a GPU). That is the
API server's own precision, so 0.3Gi + 0.7Gi is exactly 1Gi here, as it is for the scheduler.
"""

import decimal
import math
import re
from functools import lru_cache

from policies.text import quote

UNIT = 1000
MIB = 2**20 * UNIT
GIB = 2**30 * UNIT
MAX = (2**63 - 1) * UNIT

# JSON and YAML allow a number or null where the API server itself would send a string.
Quantity = str | int | float | None

_SCALES = {
    **{prefix + "i": str(1024**power) for power, prefix in enumerate("KMGTPE", 1)},
    **{prefix: f"1e{3 * power}" for power, prefix in enumerate("kMGTPE", 1)},
    **{"n": "1e-9", "u": "1e-6", "m": "1e-3", "": "1"},
}
_SYNTAX = re.compile(
    r"([+-]?)([0-9]*+)(?:\.([0-9]*+))?(?:[eE]([+-]?)0*([0-9]{1,19})|([KMGTPE]i|[numkMGTPE]))?"
)
# Bounded precision makes any number of digits cheap; 60 is far more than MAX has.
_ROUND_UP = decimal.Context(prec=60, rounding=decimal.ROUND_CEILING, traps=[])
_WHOLE_SCALES = {s: int(decimal.Decimal(_SCALES[s]) * UNIT) for s in _SCALES.keys() - {"n", "u"}}
_SPELLINGS = [(s, _WHOLE_SCALES[s]) for s in ("Ti", "Gi", "Mi", "G", "M")]


class QuantityError(ValueError):
    """A quantity that the API server would refuse."""


def parse(quantity: Quantity) -> int:
    """Return the amount in thousandths, rounded up and clamped to MAX."""
    text = "0" if quantity is None else str(quantity).strip(" ")
    match = _SYNTAX.fullmatch(text)
    if not text or not match:
        raise QuantityError(
            f"{quote(text)} is not a Kubernetes quantity; write it like 512Mi, 1Gi, 1G or 250m"
        )
    sign, whole, fraction, exponent_sign, digits, suffix = match.groups("")
    if suffix in _WHOLE_SCALES and 0 < len(whole) < 20 and not (sign or fraction or digits):
        return min(int(whole) * _WHOLE_SCALES[suffix], MAX)  # the usual case, and much quicker
    # The API server keeps the text as it is, but reads only the low 32 bits of its exponent.
    exponent = (int(f"{exponent_sign}0{digits}") + 2**31) % 2**32 - 2**31
    number = _ROUND_UP.create_decimal(f"0{whole}.{fraction}e{exponent}")
    if sign == "-" and number:
        raise QuantityError(f"{quote(text)} is negative")
    scale = decimal.Decimal(_SCALES[suffix]).scaleb(3)
    return math.ceil(min(_ROUND_UP.multiply(number, scale), decimal.Decimal(MAX)))


class _Amounts(dict[Quantity, int]):
    """`parse` as a table that fills itself, since a cluster uses few spellings, over and over."""

    def __missing__(self, quantity: Quantity) -> int:
        amount = parse(quantity)
        # Both bounds keep what requests can make us remember under a megabyte.
        if len(self) >= 4096:
            self.clear()
        if len(str(quantity)) <= 32:
            self[quantity] = amount
        return amount


AMOUNTS = _Amounts()


@lru_cache(maxsize=4096)
def spell(amount: int) -> str:
    """Write an amount as a quantity that parses back to exactly that amount."""
    for suffix, scale in _SPELLINGS:
        if amount and amount % scale == 0:
            return f"{amount // scale}{suffix}"
    return f"{amount}m" if amount % UNIT else str(amount // UNIT)


def show(memory: int) -> str:
    """Write memory for people: like `spell`, but a long count of bytes is rounded up to MiB."""
    exact = spell(memory)
    return exact if memory < MIB or exact[-1] in "iGM" else spell(round_up(memory, MIB))


def round_up(amount: int, step: int) -> int:
    return amount + -amount % step


def round_down(amount: int, step: int) -> int:
    return amount - amount % step
