# SPDX-License-Identifier: GPL-2.0
"""What perf shows for events that mainline miscounts, against the model's ledger."""

import re

import pytest

from pmusim import steps, vm, witness
from pmusim.machines.x86 import Dmr, Snbep, Spr
from pmusim.machines.x86_spr import LINKS

# Four events fill the unit, so that a wrong step between controls shows too.
WIDE_CONTROLS = [0x8234_5670_0000_0101 + (n << 32) for n in range(4)]
WIDE_UNITS = {"mmio": "sca", "pci": "ula"}
LINK_KINDS = ["upi", "m3upi"]


def stat(*events):
    return (f"witness reset; perf stat -a -x ';' -e {','.join(events)} sleep 0.05; "
            "witness records; witness stats")


def boot(machine, scripts):
    return steps.outputs(vm.boot(machine, steps.script(scripts), programs=["x86/witness"]).output)


def shown(output):
    assert witness.stats(output)[0].reports == 0
    return [int(count) for count in re.findall(r"^(\d+);", output, re.MULTILINE)]


def produced(output, **wanted):
    count = sum(record.count for record in witness.records(output)
                if wanted.items() <= vars(record).items())
    assert count, f"the model never counted {wanted}:\n{output}"
    return count


@pytest.fixture(scope="module")
def dmr():
    return boot(Dmr(sockets=1, dies=2, cores=1), {
        **{access: stat(*(f"uncore_{unit}_0/event=1,umask={control >> 32 << 8 | 1:#x}/"
                          for control in WIDE_CONTROLS))
           for access, unit in WIDE_UNITS.items()},
        "free-running": stat("uncore_iio_free_running_0/clockticks/"),
    })


@pytest.mark.parametrize("access", WIDE_UNITS)
def test_wide_control_reaches_the_unit(dmr, access):
    assert shown(dmr[access]) == [produced(dmr[access], kind=WIDE_UNITS[access], control=control)
                                  for control in WIDE_CONTROLS]


def test_free_running_io_counter_is_counted_once(dmr):
    output = dmr["free-running"]
    assert shown(output) == [produced(output, kind="iio_free_running", id=0, control=0x40FF)]


@pytest.fixture(scope="module")
def spr():
    return boot(Spr(), {kind: stat(*(f"uncore_{kind}_{link}/event=1/" for link in range(LINKS)))
                        for kind in LINK_KINDS})


@pytest.mark.parametrize("kind", LINK_KINDS)
def test_each_link_counts_on_its_own(spr, kind):
    assert shown(spr[kind]) == [produced(spr[kind], kind=kind, id=link, control=1)
                                for link in range(LINKS)]


def test_uncore_clock_survives_its_wrap():
    output = boot(Snbep(cores=1), {
        "clock": "witness near-wrap uncore_ubox@0 1000; " + stat("uncore_ubox/event=0xff/"),
    })["clock"]
    assert witness.stats(output)[0].wraps == 1
    assert shown(output) == [produced(output, kind="ubox", control=0xFF)]
