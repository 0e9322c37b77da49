import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.quantity import AMOUNTS, GIB, MAX, MIB, UNIT, QuantityError, parse, show, spell
from tests.support.programs import DATA

# Spellings, with what kube-apiserver 1.34 made of each.
SPELLINGS = json.loads((DATA / "quantities.json").read_text())
# It has no suffix for 10^21, drops the exponent, and stores 1. We read what was written.
MISSTORED = {"1000E": "9223372036854775807"}


@pytest.mark.parametrize("row", SPELLINGS, ids=lambda row: repr(row["input"]))
def test_a_quantity_is_read_as_the_api_server_reads_it(row):
    if row["accepted"]:
        assert parse(row["input"]) == parse(MISSTORED.get(row["input"], row["stored"]))
    else:
        with pytest.raises(QuantityError):
            parse(row["input"])


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("1", UNIT),
        ("1Mi", 1024 * 1024 * UNIT),
        ("1.5G", 1_500_000_000 * UNIT),
        ("0.1Gi", 107374182400),
        ("1500u", 2),
        ("1e3", 1000 * UNIT),
        ("1E", 10**18 * UNIT),
        ("1e999999999", MAX),
        ("1e-999999999", 1),
        ("0e999999999", 0),
        ("1e" + "0" * 30 + "3", 1000 * UNIT),
        ("1e-4294967293", 1000 * UNIT),
        pytest.param("9" * 5000, MAX, id="5000 nines"),
        pytest.param("0" * 5000 + "1Gi", GIB, id="5000 zeros first"),
        pytest.param("1." + "0" * 5000 + "1", UNIT + 1, id="a far fraction"),
        pytest.param("1" + "0" * 5000 + "e-5000", UNIT, id="digits that an exponent cancels"),
    ],
)
def test_amounts_are_thousandths_rounded_up_and_clamped(text, amount):
    assert parse(text) == amount


@given(st.integers(0, MAX) | st.integers(0, 2**30).map(lambda n: n * MIB))
def test_what_podfit_writes_reads_back_exactly(amount):
    assert parse(spell(amount)) == amount


@pytest.mark.parametrize(
    ("text", "shown"),
    [("15360Mi", "15Gi"), ("20G", "20G"), ("0.1Gi", "103Mi"), ("100m", "100m"), ("0", "0")],
)
def test_memory_is_shown_as_people_write_it(text, shown):
    assert show(parse(text)) == shown


def test_the_table_of_spellings_stays_small():
    for number in range(10_000):
        assert AMOUNTS[f"{number}Mi"] == number * MIB
    assert AMOUNTS["1" * 5000] == MAX

    assert len(AMOUNTS) <= 4096
    assert "1" * 5000 not in AMOUNTS
