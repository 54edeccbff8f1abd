# SPDX-License-Identifier: GPL-2.0
"""The witness can be trusted: it counts as documented, and it can fail a test."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import pytest

from pmusim import steps, vm, witness
from pmusim.machines.x86 import Dmr, Snbep, Spr
from pmusim.machines.x86_discovery import Unit
from pmusim.machines.x86_dmr import TYPE_ID
from pmusim.machines.x86_hardware import Habit

SOURCE = Path(__file__).parents[1] / "guest/x86/model-test.c"
CASES = re.findall(r"^TEST_F\(model, (\w+)\)", SOURCE.read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def poked():
    # One case reads the write-only box control back.
    return vm.boot(Snbep(cores=1, habits=frozenset(Habit)), "model-test",
                   programs=["x86/model-test"], append="pmusim.noload")


@pytest.mark.parametrize("case", CASES)
def test_registers(poked, case):
    assert poked.tap()[f"model.{case}"], poked.output


@pytest.mark.parametrize("report", [
    "socket 0 ha_0, PCI 0x3f710d8: reserved bits 0x200000 set",
    "event 0x123 is forbidden on counter 1",
    "PCI 0x3f710c0: read of no register",
    "PCI 0x3f710e8: write of no register",
])
def test_a_report_fails_the_run(poked, report):
    assert report in "\n".join(poked.problems)


@pytest.fixture(scope="module")
def phantom():
    """Socket 0 lists a unit that is not there; no table of socket 1 lifts its freeze."""
    machine = Dmr(cores=1)
    hub, *others = machine.tables()[:-1]
    unit = Unit(TYPE_ID["cms"], 9, hub.unit_address(len(hub.units)), backed=False)
    machine = replace(machine, custom_tables=(replace(hub, units=(*hub.units, unit)), *others))
    run = vm.boot(machine, steps.script({
        "count": "perf stat -e uncore_sca_0/event=1,umask=0x1234567801/ true; witness records",
    }), programs=["x86/witness"])
    return run, unit, witness.records(run.output)


def test_mmio_access_to_no_register_is_reported(phantom):
    run, unit, _ = phantom
    assert f"MMIO {unit.address:#x}: write of no register" in "\n".join(run.problems)


def test_global_freeze_holds_until_it_is_cleared(phantom):
    assert [record.socket for record in phantom[2]] == [0]


def test_rate_is_the_documented_formula(phantom):
    record, = phantom[2]
    digest = hashlib.sha256(f"sca 0 0 -1 {record.control:x} 0 0 0 0".encode()).digest()
    assert record.rate == 2**24 + int.from_bytes(digest[:4], "big") % 2**26


@pytest.mark.parametrize("machine", [Snbep(cores=8), Dmr(dies=4, cores=1), Spr()],
                         ids=lambda machine: machine.name)
def test_every_counter_counts(machine):
    """No register of the model is hidden by one of QEMU's own, or by another box's."""
    counters = sum(not counter.free_running
                   for box in machine.hardware().boxes for counter in box.kind.counters)
    output = vm.boot(machine, "every-counter", programs=["x86/every-counter"]).check()
    assert int(output) == counters


@pytest.mark.parametrize("units", [560, 5600])
def test_tables_are_padded_to_size(units):
    tables = Dmr(units=units).tables()
    assert sum(len(table.units) for table in tables) == pytest.approx(units, abs=6)


def test_table_that_cannot_be_encoded_is_refused():
    with pytest.raises(ValueError, match="cannot hold 1500 units"):
        Dmr(units=9000).description()
