# SPDX-License-Identifier: GPL-2.0
"""CPUs, devices, memory and the module go away under the uncore driver."""

import os
import re
from dataclasses import dataclass, replace
from functools import cache

import pytest

from pmusim import vm
from pmusim.machines.x86 import Dmr, Snbep, Spr
from pmusim.machines.x86_discovery import (
    MMIO_WINDOW, TABLE_SLICE, Table, Unit, UnitType, discovered_hardware)
from pmusim.machines.x86_dmr import TYPE_ID
from pmusim.machines.x86_hardware import Space, UncoreMachine

# Unloading waits for RCU once for every PMU.
QUICK_RCU = "rcupdate.rcu_expedited=1"

# kmemleak reports only what is five seconds old and unchanged since the scan before.
REPORT_LEAKS = """
set -e
rmmod intel_uncore
echo scan > /sys/kernel/debug/kmemleak
sleep 6
echo scan > /sys/kernel/debug/kmemleak
cat /sys/kernel/debug/kmemleak
"""


def boot(machine, script, **options):
    """Time passes by instructions, so that no load on the host can change a result."""
    return vm.boot(machine, script, icount=0, append=QUICK_RCU, timeout=1800, **options)


def assert_no_leak(output):
    assert "unreferenced object" not in output


def fields(output, tag):
    line = re.search(rf"\b{tag}:? (.*)", output)[1]
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}


def uneven_dmr():
    """The second socket has a memory channel and a type that the first lacks."""
    machine = Dmr().keeping("imc", "ula", "itc", "cbo")
    hub, compute = machine.tables()[3], machine.tables()[5]
    channel = Unit(TYPE_ID["imc"], 2, hub.unit_address(40), counters=8)
    dda = Unit(TYPE_ID["dda"], 0, compute.unit_address(40))
    return (machine.with_table(3, replace(hub, units=(*hub.units, channel)))
            .with_table(5, replace(compute, units=(*compute.units, dda))))


def lopsided_dmr():
    """The second socket has so many PMUs of its own that registering them takes a while."""
    machine = Dmr(cores=1).keeping("imc")
    compute = machine.tables()[5]
    return machine.with_table(5, replace(compute, units=tuple(
        Unit(TYPE_ID["dda"], n, compute.unit_address(n)) for n in range(200))))


@dataclass(frozen=True)
class MsrDies(UncoreMachine):
    """A processor that the driver knows only from its tables, with an MSR unit on each die."""

    name: str = "msr-dies"
    family: int = 19
    model: int = 0x7F
    dies: int = 2
    cores: int = 1

    def hardware(self):
        unit = Unit(1, 0, 0x2000, Space.MSR, control_offset=2, counter_offset=8)
        tables = tuple(Table(n // 2, MMIO_WINDOW.start + n * TABLE_SLICE, (unit,), die=n % 2)
                       for n in range(4))
        return discovered_hardware(tables, {1: UnitType("cha")}, device_id=0, msr=0x201E)


MACHINES = {
    "snbep": Snbep(),
    "dmr": uneven_dmr(),
    "dies": Dmr(dies=2, cores=1).keeping("imc", "ula", "cbo"),
    "msr_dies": MsrDies(),
}


@cache
def scenarios(flavor, fixture, cases):
    script = "lifetime" + "".join(f" -r {case}" for case in cases)
    return boot(MACHINES[fixture], script, flavor=flavor, programs=["x86/lifetime"])


@pytest.mark.parametrize("case", [
    "snbep.socket_offline", "snbep.unbind", "snbep.unbind_last_box", "snbep.late_device",
    "snbep.disabled_event_migrates", "snbep.software_event_outlives_pmu", "snbep.carry",
    "snbep.leader_was_offline", "snbep.taking_turns",
    "dmr.socket_offline", "dmr.device_removal", "dmr.carry", "dmr.late_socket",
    "dmr.pmu_goes_with_socket", "dmr.throttled_free_running",
    "dies.first_die_offline", "dies.late_die",
    "msr_dies.read_from_other_die",
])
@pytest.mark.parametrize("flavor", ["plain", "debug"])
def test_scenario(request, flavor, case):
    """The selected cases of a machine share one guest."""
    fixture = case.split(".")[0]
    selected = (item.callspec.params for item in request.session.items
                if item.originalname == "test_scenario" and item.module is request.module)
    result = scenarios(flavor, fixture, tuple(
        other["case"] for other in selected
        if other["flavor"] == flavor and other["case"].startswith(f"{fixture}.")))
    assert not result.problems, result.console
    assert result.tap()[case], result.output


COMING_ONLINE = """
set -e
online() { echo $1 > /sys/devices/system/cpu/cpu1/online; }
present() { set -- /sys/bus/event_source/devices/uncore_dda_*; echo present $#; }
insmod /modules/intel-uncore.ko
online 1; present
# The PMUs are still on their way out.
online 0; online 1; present
"""


def test_pmus_are_there_when_their_socket_is_online():
    output = vm.boot(lopsided_dmr(), COMING_ONLINE, icount=2,
                     append="maxcpus=1 pmusim.noload").check()
    assert output.splitlines() == ["present 200"] * 2


def load_test_module(name, arguments=""):
    script = f"taskset -c 0 insmod /modules/{name}.ko {arguments} && dmesg | grep {name}:"
    output = boot(Snbep(sockets=1), script, modules=[name]).check()
    return fields(output[output.rindex(f"{name}:"):], name)


def test_read_waits_for_an_event_that_is_being_scheduled_out():
    counts = load_test_module("read_race")
    assert counts["read"] == counts["final"]


def test_event_runs_only_on_the_cpu_of_its_box():
    found = load_test_module("stray_event", "type=$(cat /sys/devices/uncore_imc_0/type)")
    assert found == {"runs_astray": 0, "runs_at_home": 1}


def test_hotplug_does_not_wait_for_an_open():
    """Lockdep judges: an open takes the hotplug lock, and then a PMU goes with its socket."""
    boot(MACHINES["dmr"], "insmod /modules/locking_open.ko && lifetime -r dmr.pmu_goes_with_socket",
         flavor="debug", programs=["x86/lifetime"], modules=["locking_open"]).check()


def test_reload_leaks_nothing():
    script = "rmmod intel_uncore && insmod /modules/intel-uncore.ko || exit" + REPORT_LEAKS
    assert_no_leak(boot(MACHINES["dmr"], script, flavor="debug").check())


def smallest_dmr():
    machine = Dmr(sockets=1, cores=1).keeping("ula", "santa")
    return replace(machine, custom_tables=machine.tables()[::2])


# Failing all allocations of a larger machine would take thousands of loads.
FAILING_LOADS = {
    "dmr": (smallest_dmr(), "all"),
    "snbep": (Snbep(sockets=1, cores=1), "own"),
    "spr": (Spr(sockets=1), "own"),
}


@pytest.mark.parametrize("name", FAILING_LOADS)
def test_each_allocation_of_load_fails(name):
    machine, which = FAILING_LOADS[name]
    result = boot(machine, f"fail-load {which} || exit" + REPORT_LEAKS, flavor="debug",
                  programs=["x86/fail-load"])
    # For any module, the loader warns when it has no memory to note its static keys.
    loader = re.compile(r"WARNING: at jump_label_(module_notify|del_module)\+")
    problems = [problem for problem in result.problems if not loader.search(problem)]
    output = replace(result, problems=problems).check()
    print(output)
    assert_no_leak(output)
    # No single allocation of the driver is needed by all PMUs of a machine without tables.
    assert fields(output, "loader")["refused"] > 0 or name == "snbep"
    assert fields(output, "loader")["partial"] > 0
    assert fields(output, "helpers")["partial"] > 0


STRESSED = {"snbep": Snbep(), "dmr": Dmr(), "dmr-two-dies": Dmr(dies=2)}


@pytest.mark.parametrize("name", STRESSED)
def test_stress(name):
    """SOAK is the number of seconds for all machines together; SEED picks the operations.

    The CPUs really run in parallel here, so nothing that is asserted depends on time.
    """
    seconds = int(os.environ.get("SOAK", 60)) // len(STRESSED)
    seed = int(os.environ.get("SEED", 1))
    output = vm.boot(STRESSED[name], f"stress {seconds} {seed} || exit" + REPORT_LEAKS,
                     flavor="debug", programs=["x86/stress"], append=QUICK_RCU,
                     timeout=seconds + 900).check()
    assert_no_leak(output)

    tallies = fields(output, "stress")
    print(name, tallies)
    assert tallies["unbind"] > 0 or name != "snbep"
