# SPDX-License-Identifier: GPL-2.0
"""Open uncore events outlive hotplug, suspend, unbinding and other tools, and tell the truth."""

from functools import cache

import pytest

from pmusim import steps, vm, witness
from pmusim.machines.x86 import Dmr, Snbep, Spr

MACHINES = {"snbep": Snbep(), "spr": Spr(cores=2), "dmr": Dmr()}

ANY_BOX = ("migration_is_enabled_time", "socket_goes_and_returns", "suspend",
           "control_was_cleared", "counter_was_left_running")
BOX_CONTROL = (*ANY_BOX, "box_was_left_frozen")
GLOBAL_CONTROL = (*BOX_CONTROL, "socket_was_left_frozen")
DEVICE = "last_device_goes_and_returns"

# The environment of survival.c, and the cases that such a box can have
BOXES = {
    ("snbep", "imc_0"): ("DEVICE=0000:3f:10.0", (*BOX_CONTROL, DEVICE)),
    ("snbep", "cbox_0"): ("", BOX_CONTROL),
    ("snbep", "ubox"): ("", ANY_BOX),
    ("spr", "imc_0"): ("", GLOBAL_CONTROL),
    ("dmr", "cbo_0"): ("", GLOBAL_CONTROL),
    ("dmr", "ula_0"): ("DEVICE=0000:3f:01.1 UNBOUND=1", (*GLOBAL_CONTROL, DEVICE)),
}
CASES = [f"{machine}-{box}-{case}" for (machine, box), (_, cases) in BOXES.items()
         for case in cases]

# The kernel changes its clock source in the first seconds.
SETTLE = "sleep 3\n"


@cache
def survival(machine, cases):
    commands = {}
    for name in cases:
        _, box, case = name.split("-")
        commands[name] = f"PMU=uncore_{box} {BOXES[machine, box][0]} survival -r box.{case}"
    return vm.boot(MACHINES[machine], SETTLE + steps.script(commands), icount=2,
                   programs=["x86/survival"], timeout=900)


@pytest.mark.parametrize("case", CASES)
def test_survives(request, case):
    """The selected cases of a machine share one guest."""
    machine = case.split("-")[0]
    selected = (item.callspec.params["case"] for item in request.session.items
                if item.originalname == "test_survives")
    result = survival(machine, tuple(name for name in selected if name.startswith(machine)))
    assert not result.problems, result.report()
    output = steps.outputs(result.output)[case]
    assert "# PASSED: 1 / 1" in output, output


@cache
def bpf_reads():
    return vm.boot(Snbep(sockets=1), "bpf-read", flavor="debug", programs=["x86/bpf-read"])


@pytest.mark.parametrize("case", ["in_the_middle_of_a_reschedule", "beside_the_collector"])
def test_bpf_reads_the_current_count(case):
    result = bpf_reads()
    assert not result.problems, result.report()
    assert result.tap()[f"cbox.{case}"], result.output


MATCH_DEVICE = "0000:3f:08.6"
MATCHES = f"""
set -e
match() {{ echo "uncore_qpi_0/event=0x138,match0=$1,mask0=$2,name=match$1/"; }}
perf stat -x, --no-scale -C 0 -e $(match 1 3) -e $(match 2 3) -- sh -ec '
    sleep 0.2
    echo {MATCH_DEVICE} > /sys/bus/pci/devices/{MATCH_DEVICE}/driver/unbind
    perf stat -x, --no-scale -C 0 -e $0 sleep 0.4
    echo {MATCH_DEVICE} > /sys/bus/pci/drivers_probe
    sleep 0.2' $(match 0 0) 2>&1
witness records
"""


def test_packet_matches_wait_for_their_device():
    output = vm.boot(Snbep(), SETTLE + MATCHES, icount=2, programs=["x86/witness"]).check()
    truth = {record.filter[0]: record for record in witness.records(output)
             if record.kind == "qpi" and record.count}
    rows = [line.split(",") for line in output.splitlines() if ",match" in line]
    assert {int(row[2][-1]): int(row[0]) for row in rows} == {
        match: truth[match].count for match in range(3)}

    # Each had half of the time before the unbind, and half of that after it.
    for match in (1, 2):
        assert truth[match].running_ns == pytest.approx(0.2e9, rel=0.2)
