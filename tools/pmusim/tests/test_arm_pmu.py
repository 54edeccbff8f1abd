# SPDX-License-Identifier: GPL-2.0-only
"""The arm_pmu core and the ARMv7 and PMUv3 drivers, through the system call."""

import functools
import re
from dataclasses import replace

import pytest

from pmusim import machines, vm
from pmusim.machines.arm import CYCLES_PER_INSTRUCTION, MACHINES, event_rate

ALL = [m.name for m in MACHINES]
MODELLED = [m.name for m in MACHINES if not m.system_qemu]


@functools.cache
def cases(name):
    machine = replace(machines.get(name), cpus=1)
    result = vm.boot(machine, f"COUNTERS={machine.counters} arm_pmu", programs=["arm/arm_pmu"])
    assert not result.problems
    return result


def assert_passes(name, case):
    assert cases(name).tap()[case], cases(name).output


@pytest.mark.parametrize("name", ALL)
def test_disabled_leader_takes_a_counter(name):
    assert_passes(name, "global.disabled_leader_takes_a_counter")


@pytest.mark.parametrize("name", ALL)
def test_disabled_siblings_take_no_counters(name):
    assert_passes(name, "global.disabled_siblings_take_no_counters")


@pytest.mark.parametrize("name", ["cortex-a5", "cortex-a15", "krait", "scorpion"])
def test_cycles_count_without_non_invasive_debug(name):
    """Only the cycle counter runs, so two cycles events have to take turns on it."""
    machine = replace(machines.get(name), cpus=1, cpu_options=("no-debug=on",))
    output = vm.boot(machine, "perf stat -x, -e cycles,cycles,instructions spin 10000000 2>&1",
                     programs=["arm/spin"]).check()
    first, second, instructions = (int(line.split(",")[0]) for line in output.splitlines())
    assert instructions == 0
    for cycles in first, second:
        assert 10_000_000 <= cycles / CYCLES_PER_INSTRUCTION < 13_000_000


@pytest.mark.parametrize("name, event", [("cortex-a15", 0x4), ("cortex-a15", 0xff),
                                         ("krait", 0x10011), ("scorpion", 0x10052)])
def test_counts_after_another_tool(name, event):
    """Idle CPUs stay powered, so no reset makes up for what the tool cleared."""
    work = 2_000_000
    script = f"around_module {event} {work} /modules/arm_other_tool.ko"
    output = vm.boot(replace(machines.get(name), cpus=1), script, append="cpuidle.off=1",
                     programs=["arm/around_module"], modules=["arm_other_tool"]).check()
    before, after = (int(count) / event_rate(event) for count in output.split())
    assert work <= before < 1.2 * work
    assert work <= after < 1.2 * work


@pytest.mark.parametrize("name", MODELLED)
def test_group_members_agree_in_every_sample(name):
    assert_passes(name, "global.group_members_agree_in_every_sample")


@pytest.mark.parametrize("name", MODELLED)
def test_throttling_outlasts_idle(name):
    assert_passes(name, "throttling.outlasts_idle")


def test_pmuv3_counts_instructions_with_secure_reg_access():
    machine = replace(machines.get("cortex-a53"), cpus=1, cpu_options=("secure-reg-access=on",))
    output = vm.boot(machine, "perf stat -x, -e instructions spin 10000000 2>&1",
                     programs=["arm/spin"]).check()
    assert 10_000_000 <= int(output.split(",")[0]) < 13_000_000


def test_kasan_is_quiet_after_power_down():
    """With two CPUs, leaving idle runs timer migration code, whose frame lies deep enough."""
    states = "/sys/devices/system/cpu/cpu0/cpuidle"
    script = f"""echo 1 > {states}/state0/disable
                 for i in 1 2 3 4 5; do taskset 1 sleep 0.2; done
                 cat {states}/state1/usage"""
    assert int(vm.boot(machines.get("cortex-a15"), script, flavor="debug").check()) > 0


# QEMU ends a CPU's turn whenever it arms a timer. At the usual speed, a debug kernel whose other
# CPU spins can then spend all of its turns on ticks.
@pytest.mark.parametrize("flavor, icount", [("plain", None), ("debug", 2)], ids=["plain", "debug"])
@pytest.mark.parametrize("name", ["krait", "scorpion", "cortex-a15", "cortex-a53"])
def test_stress(name, flavor, icount):
    machine = machines.get(name)
    regions = "regions" if name in ("krait", "scorpion") else ""
    output = vm.boot(machine, f"pmu_stress 1 150 {regions}", flavor=flavor, icount=icount,
                     programs=["arm/pmu_stress"]).check()
    checked, of_regions, hotplugs = (sum(map(int, re.findall(rf"{key}=(\d+)", output)))
                                     for key in ("checked", "regions", "hotplugs"))
    assert checked >= 60
    assert of_regions >= 20 or not regions
    assert hotplugs > 0 or machine.cpus == 1
