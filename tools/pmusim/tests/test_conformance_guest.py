# SPDX-License-Identifier: GPL-2.0
"""Every listed event, through real perf, counts what the model says that it should."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from pmusim import witness
from pmusim.conformance import guest, lists
from pmusim.conformance.tables import Verdict
from pmusim.machines.x86 import Snbep

PERFMON = os.environ.get("PERFMON")
INTEL = lists.intel(Path(PERFMON)) if PERFMON else {}
# The kernel tree has a list for Sandy Bridge-EP, but none for Diamond Rapids.
MACHINES = [machine for machine, generation in guest.MACHINES.items()
            if machine == "snbep" or generation in INTEL]


def expected_verdict(event):
    if event.pmu == "irp" or event.pmu == "ubox" and event.control & lists.EVENT_EXTENSION:
        return Verdict.REFUSED  # No document describes it.
    if event.pmu == "cbox" and event.control & 0xFF in (0x03, 0x06, 0x14):
        return Verdict.WRONG_COUNTER  # Only the list limits it.
    return Verdict.RIGHT


@pytest.mark.parametrize("machine", MACHINES)
def test_no_event_miscounts(machine, record_property):
    for other in guest.MACHINES.keys() - MACHINES:
        record_property("left out", f"counting the listed events on the {other} machine, "
                                    "which needs its list in PERFMON")
    generation = guest.MACHINES[machine]
    events = INTEL.get(generation) or lists.perf(lists.perf_source(None))[generation]
    assert len(events) >= {"snbep": 490, "dmr": 86}[machine]
    assert [finding for event, finding in zip(events, guest.compare(machine, events, None))
            if finding.verdict is not expected_verdict(event)] == []


def event(name, pmu, control, counters=range(4)):
    return lists.Event(name, pmu, lists.Kind.PROGRAMMABLE, control, frozenset(counters), "", 0, "")


def test_mainline_is_caught_in_each_way():
    verdicts = guest.run("snbep", [
        event("UNC_M_CAS_COUNT.RD", "imc", 0x304),
        event("UNC_M_NO_SUCH_EVENT", "imc", 0x305),
        event("UNC_Q_RxL_FLITS_G1.DRS_DATA", "qpi", 0x200802),
        event("UNC_R2_TxR_CYCLES_NE.AD", "r2pcie", 0x123, [0]),
        event("UNC_C_LLC_LOOKUP.WRITE", "cbox", 0x534, [0, 1]),
        event("UNC_U_RACU_REQUESTS.COUNT", "ubox", 0x200146, [0, 1]),
    ], "base")
    assert list(verdicts.values()) == [
        guest.RIGHT,
        guest.REFUSED,
        "programs 0x802, not 0x200802",
        "runs on counter 1, which is not allowed",
        "programs 0x534, not 0x534 with filters 0x7c0000/0x0/0x0/0x0",
        "opens, but the hardware has no such event",
    ]


def test_a_wrong_or_missing_count_is_caught():
    boxes = [box for box in Snbep().hardware().boxes if box.kind.name == "ha"]
    case = guest.Case("e0", event("UNC_H_REQUESTS.READS", "ha", 0x301), boxes)
    first = witness.Record("ha", 0, 0, -1, 0x301, (0,) * 4, (0,) * 4, counters=1, forbidden=0,
                           rate=1, count=70, injected=0, running_ns=1, first_ns=0, last_ns=1)
    both = [first, replace(first, socket=1, count=80)]
    assert guest.judge(case, Counter({0: 70, 1: 80}), both) == guest.RIGHT
    assert guest.judge(case, Counter({0: 70}), [first]) == "counts in 1 of 2 boxes"
    assert guest.judge(case, Counter({0: 70, 1: 81}), both) == (
        "reads 81 on socket 1, where the model counted 80")
