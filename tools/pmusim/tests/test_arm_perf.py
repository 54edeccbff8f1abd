# SPDX-License-Identifier: GPL-2.0-only
"""Real perf on every ARM machine, against the model's rates. One boot for each machine."""

import functools
import re
from dataclasses import replace
from typing import NamedTuple

import pytest
from pytest import approx

from pmusim import machines, steps, vm
from pmusim.machines.arm import CYCLES_PER_INSTRUCTION, MACHINES, event_rate

WORK = 20_000_000
# Starting and ending the workload, and the ticks that interrupt it.
OVERHEAD = 0.15
# The workload's own start and end, in user mode.
LIBC_INSTRUCTIONS = 20_000
# Enough for the cycles to pass 2^32.
LONG_WORK = 300_000_000
# No multiple of the tick's 250,000 instructions, or samples could keep landing in its handler.
PERIOD = 410_000

ALL = [m.name for m in MACHINES]
# The others have QEMU's own PMU: few events, no overflows on event counters, no deep idle.
MODELLED = [m.name for m in MACHINES if not m.system_qemu]
SMP = [m.name for m in MACHINES if m.cpus > 1 or m.system_qemu]


def raw_events(count):
    """Return distinct events that count at a rate of their own."""
    return [f"r{event:x}" for event in (1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13)[:count]]


def scenarios(machine):
    """After those about hotplug, one CPU is left, so that no count depends on another."""
    stat = "perf stat -x, -e"
    record = "perf record -q -B -N --no-bpf-event -m 16 -o /tmp/data"
    script = "perf script -i /tmp/data -F comm,event,ip"
    online = "/sys/devices/system/cpu/cpu1/online"
    states = "/sys/devices/system/cpu/cpu0/cpuidle"
    group = "'{instructions,cycles}'" if machine.system_qemu else "'{instructions,cycles,r4}'"
    too_many = ",".join(["instructions"] * (machine.counters + 1))

    found = {}
    if machine.cpus > 1:
        found["hotplug"] = (f"{stat} {group} sh -c 'spin {WORK} 1 & sleep 0.1; "
                            f"echo 0 > {online}; echo 1 > {online}; wait'")
        found["replugged"] = f"{stat} {group} -C 1 spin {WORK} 1; echo 0 > {online}"
    found["group"] = f"{stat} {group} spin {WORK}"
    found["weak"] = f"{stat} '{{{too_many}}}:W' -C 0 spin {WORK} 0"
    if machine.filters:
        # On ARMv7 only one event can be cycles; r11 counts them on an event counter.
        found["modes"] = f"{stat} '{{r11:u,r11:k,cycles,instructions:u}}' spin {WORK}"
    else:
        found["modes"] = f"{stat} instructions:u,instructions spin 2"
    sampled = f"-e cycles/period={PERIOD * CYCLES_PER_INSTRUCTION}/"
    if not machine.system_qemu:
        sampled += f" -e instructions/period={PERIOD}/ -e r4/period={PERIOD}/"
        found["wrap"] = f"{stat} '{{instructions,cycles,r11}}' spin {LONG_WORK}"
        found["multiplex"] = f"{stat} {','.join(raw_events(2 * machine.counters))} spin {3 * WORK}"
        found["idle"] = (f"echo 1 > {states}/state0/disable; cat {states}/state1/usage; "
                         f"{stat} {group} -C 0 sh -c 'sleep .1; sleep .1; sleep .1'; "
                         f"cat {states}/state1/usage")
    found["record"] = f"{record} {sampled} spin {WORK} && {script}"
    return found


@functools.cache
def outputs(name):
    machine = replace(machines.get(name), cpus=2 if name in SMP else 1)
    script = steps.script(scenarios(machine))
    return steps.outputs(vm.boot(machine, script, programs=["arm/spin"]).check())


class Row(NamedTuple):
    """A line of perf stat."""

    event: str
    count: int | str
    running_ns: int
    running_percent: float


def rows(name, scenario):
    lines = [line.split(",") for line in outputs(name)[scenario].splitlines()]
    return [Row(event_name(f[2]), int(f[0]) if f[0].isdigit() else f[0], int(f[3]), float(f[4]))
            for f in lines if len(f) > 4]


def event_name(text):
    """perf may print cycles:u as armv7_krait/cycles/u."""
    return re.sub(r"^arm\w+/(\w+)/(\w*)$", r"\1:\2", text).rstrip(":")


def counts(name, scenario):
    return {row.event: row.count for row in rows(name, scenario)}


def assert_work(instructions, work=WORK):
    assert work <= instructions <= work * (1 + OVERHEAD)


def assert_rates(name, group, reloads=1000):
    """The members count over exactly the same instructions. Each reload drops a fraction."""
    assert group["cycles"] == group["instructions"] * CYCLES_PER_INSTRUCTION
    if name in MODELLED:
        assert 0 <= group["instructions"] * event_rate(4) - group["r4"] <= reloads


@pytest.mark.parametrize("name", ALL)
def test_group_counts_the_work(name):
    group = counts(name, "group")
    assert_work(group["instructions"])
    assert_rates(name, group)


@pytest.mark.parametrize("name", MODELLED)
def test_counts_pass_32_bits(name):
    group = counts(name, "wrap")
    assert_work(group["instructions"], LONG_WORK)
    assert group["cycles"] == group["r11"] == group["instructions"] * CYCLES_PER_INSTRUCTION
    assert group["cycles"] > 2**32


@pytest.mark.parametrize("name", MODELLED)
def test_multiplexed_events_scale_to_their_rates(name):
    events = rows(name, "multiplex")
    assert len(events) == 2 * machines.get(name).counters
    for row in events:
        assert row.running_percent == approx(50, abs=7), row
        assert_work(row.count / event_rate(int(row.event[1:], 16)), 3 * WORK)


@pytest.mark.parametrize("name", ALL)
def test_weak_group_that_does_not_fit_is_split(name):
    events = rows(name, "weak")
    assert len(events) == machines.get(name).counters + 1
    for row in events:
        assert 0 < row.running_percent < 100
        assert row.count > 0.8 * WORK


@pytest.mark.parametrize("name", [m.name for m in MACHINES if m.filters])
def test_modes_add_up(name):
    group = counts(name, "modes")
    assert WORK <= group["instructions:u"] <= WORK + LIBC_INSTRUCTIONS
    assert group["r11:u"] == group["instructions:u"] * CYCLES_PER_INSTRUCTION
    assert group["r11:k"] > 0
    assert group["r11:u"] + group["r11:k"] == group["cycles"]


@pytest.mark.parametrize("name", [m.name for m in MACHINES if not m.filters])
def test_mode_exclusion_is_refused_without_filters(name):
    assert counts(name, "modes")["instructions:u"] == "<not supported>"


@pytest.mark.parametrize("name", ALL)
def test_record_samples_each_period(name):
    samples = re.findall(r"^\s*spin\s+(?:arm\w+/)?(\w+)\S*\s+([0-9a-f]+)\s*$",
                         outputs(name)["record"], re.M)
    rates = {"cycles": 1}
    if name in MODELLED:
        rates |= {"instructions": 1, "r4": event_rate(4)}
    for event, rate in rates.items():
        addresses = [int(ip, 16) for sampled, ip in samples if sampled == event]
        assert_work((len(addresses) + 1) * PERIOD / rate)
        loop = max(addresses, key=addresses.count)
        assert sum(abs(ip - loop) <= 4 for ip in addresses) > 0.8 * len(addresses)


@pytest.mark.parametrize("name", SMP)
@pytest.mark.parametrize("scenario", ["hotplug", "replugged"])
def test_counts_survive_hotplug(name, scenario):
    group = counts(name, scenario)
    # A cycle takes a nanosecond. QEMU's own PMU also counts those that all CPUs spend idle.
    elapsed = rows(name, scenario)[0].running_ns
    assert WORK <= group["instructions"] <= group["cycles"] / CYCLES_PER_INSTRUCTION
    assert group["cycles"] <= elapsed
    if name in MODELLED:
        assert_rates(name, group)


@pytest.mark.parametrize("name", MODELLED)
def test_counts_survive_power_down_in_idle(name):
    before, *_, after = outputs(name)["idle"].split()
    power_downs = int(after) - int(before)
    assert power_downs >= 3
    group = counts(name, "idle")
    assert 0 < group["instructions"] < WORK
    assert_rates(name, group, reloads=power_downs + 1)
