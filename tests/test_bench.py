"""The benchmark's page, and the reference job's cost in bytes."""

import pytest

from bench.__main__ import SECTIONS
from bench.contenders import CCL, FLOOR, Job
from bench.loops import MOST_KILOBYTES, MOST_TIMES_THE_FLOOR
from bench.measure import Bench
from bench.tables import PAGE, judged, placed


@pytest.mark.parametrize("name", ["hardware", *SECTIONS])
def test_the_page_has_a_place_for_each_table(name):
    once = placed(PAGE.read_text(), name, "| first |\n")

    assert placed(once, name, "| second |\n") == once.replace("| first |", "| second |") != once


def test_a_miss_is_not_rounded_away():
    assert judged(1.101, 1.1) == "1.10x, **missed** (≤ 1.1x)"


def test_one_round_sends_little_more_than_the_floor(tmp_path):
    ours, floor = (sum(Job(Bench(tmp_path, quick=True), loop, rounds=1).run().sizes) for loop in (CCL, FLOOR))

    assert ours <= min(MOST_TIMES_THE_FLOOR * floor, MOST_KILOBYTES[1] * 1000)
