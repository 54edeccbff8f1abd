# SPDX-License-Identifier: GPL-2.0
"""Counting takes few register accesses, and events that share a box don't disturb each other."""

import functools
import re

import pytest

from pmusim import vm
from pmusim.bench import Table, change
from pmusim.bench.uncore import BOXES, Costs, box_script

SHARING = (
    "group_starts_and_stops_together",
    "rotating_groups_stay_together",
    "group_stays_together_when_pushed_aside",
    "rotating_events_count_exactly",
    "running_events_lose_nothing",
    "rotation_never_freezes",
    "random_switching_counts_exactly",
)

# Register accesses on each of BOXES
ACCESSES = {
    "open": (0, 0, 0, 0),
    "close": (0, 0, 0, 0),
    "read": (2, 1, 1, 2),
    "perf": (8, 6, 7, 10),
    "enable-ungrouped": (26, 22, 26, 40),
    "rotation": (8, 7, 8, 13),
    "group": (32, 24, 25, 37),
}


@functools.cache
def outputs(machine):
    """What the guest printed for each of the machine's boxes."""
    pmus = {name: pmu for name, (host, pmu) in BOXES.items() if host is machine}
    script = "\necho next".join(f"{box_script(pmu)}\nPMU={pmu} sharing || true"
                                for pmu in pmus.values())
    result = vm.boot(machine, script, icount=0, programs=["x86/cost", "x86/sharing"], timeout=900)
    return dict(zip(pmus, result.check().split("next\n"), strict=True))


@pytest.fixture(params=BOXES, ids=lambda name: name.lower().replace(" ", "-"))
def box(request):
    return request.param


@pytest.fixture
def output(box):
    return outputs(BOXES[box][0])[box]


@pytest.mark.parametrize("case", SHARING)
def test_sharing(output, case):
    report = re.search(rf"RUN +box\.{case} .*?^(not )?ok ", output, re.MULTILINE | re.DOTALL)
    assert report, output
    assert not report[1], report[0]


@pytest.mark.parametrize("operation", ACCESSES)
def test_accesses(box, output, operation):
    assert Costs.parse(output).accesses[operation] == dict(zip(BOXES, ACCESSES[operation]))[box]


def test_benchmark_keeps_most_accesses_and_fewest_instructions():
    costs = Costs.parse("cost read 1 900\nnoise\ncost read 2 950\nblind 7\nblind 3\n")
    assert costs == Costs({"read": 2}, {"read": 900}, {"blind": 7})


def test_benchmark_table():
    table = Table("Costs", ("What", "A"), [("Load", change(16_400_000, 1234))])
    assert table.markdown().splitlines() == [
        "### Costs",
        "",
        "| What |               A |",
        "| ---- | --------------: |",
        "| Load | 16.40 M → 1,234 |",
    ]
