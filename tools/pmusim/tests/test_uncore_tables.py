# SPDX-License-Identifier: GPL-2.0
"""Bad discovery tables, and the log lines that explain a missing PMU."""

import re
from dataclasses import replace

import pytest

from pmusim import vm
from pmusim.machines import x86_snbep
from pmusim.machines.x86 import Dmr, Snbep, Spr
from pmusim.machines.x86_discovery import MMIO_WINDOW, TABLE_SLICE, Table, Unit
from pmusim.machines.x86_dmr import TYPE_ID
from pmusim.machines.x86_hardware import Space, pci_address, uncore_bus

SURVEY = "dmesg | grep uncore; grep -H . /sys/bus/event_source/devices/uncore_*/cpumask; true"
SCA, ULA, IMC, ITC = (TYPE_ID[name] for name in ("sca", "ula", "imc", "itc"))


class Survey:
    """The driver's log lines, and the CPUs of each PMU."""

    def __init__(self, output):
        self.cpus = dict(re.findall(r"/uncore_(\w+)/cpumask:(.*)", output))
        self.log = re.findall(r"(?:intel_uncore|perf uncore): (.*)", output)
        self.refused = re.findall(r"^refused (.*)", output, re.MULTILINE)

    def lines(self, text):
        return [line for line in self.log if text in line]


def survey(machine):
    return Survey(vm.boot(machine, SURVEY).check())


# What is wrong with a unit, and the reason that has to be logged. A unit with a type of its own
# has no other to take a layout from.
BAD_UNITS = {
    "no-counters": ({"type": 210, "counters": 0}, "no counters"),
    "width-0": ({"type": 211, "width": 0}, "bad counter width"),
    "width-200": ({"type": 212, "width": 200}, "bad counter width"),
    "two-access-kinds": ({"access": Space.MSR, "address": 0x2000}, "access kind differs"),
    "unknown-access-kind": ({"access": 3}, "unknown access kind"),
    "address-in-ram": ({"address": 0x100_0000}, "bad address"),
    "address-too-high": ({"address": 1 << 60}, "bad address"),
}
BAD_IDS = {name: 100 + n for n, name in enumerate(BAD_UNITS)}
MANY_COUNTERS = {10: 200, 12: 201, 255: 202}  # and the type that has so many

# Which table, what is wrong with it, and the reason.
BAD_TABLES = {
    "stride 1": (4, {"stride": 1, "slots": 511}, "stride is smaller"),
    "stride 0": (7, {"stride": 0}, "stride is smaller"),
}


def bad_machine(bad_units=BAD_UNITS, bad_tables=BAD_TABLES):
    machine = Dmr(dies=2, cores=1)
    hub = machine.tables()[0]
    addresses = map(hub.unit_address, range(40, 100))
    units = [
        *hub.units,
        Unit(SCA, 1, next(addresses)),
        Unit(SCA, 0, next(addresses), backed=False),
        Unit(ITC, 7, next(addresses)),
        Unit(ULA, 9, pci_address(uncore_bus(0), 9, 0, 0x400), Space.PCI, backed=False),
        *(Unit(number, 0, next(addresses), counters=counters, control_offset=0x10,
               counter_offset=0x60) for counters, number in MANY_COUNTERS.items()),
    ]
    for name, (fault, _) in bad_units.items():
        units.append(replace(Unit(SCA, BAD_IDS[name], next(addresses), backed=False), **fault))
    machine = machine.with_table(0, replace(hub, units=tuple(units)))
    for index, fault, _ in bad_tables.values():
        machine = machine.with_table(index, replace(machine.tables()[index], **fault))
    return machine


def bad_pmu(name):
    fault, _ = BAD_UNITS[name]
    return f"type_{fault['type']}" if "type" in fault else f"sca_{BAD_IDS[name]}"


@pytest.fixture(scope="module")
def bad_firmware():
    opens = "".join(f"; perf stat -C 0 -e uncore_{bad_pmu(name)}/event=1/ true 2>/dev/null"
                    f" || echo refused {name}" for name in BAD_UNITS)
    return Survey(vm.boot(bad_machine(), SURVEY + opens).check())


@pytest.mark.parametrize("flavor", ["plain", "debug"])
def test_what_is_left_of_bad_tables_counts(flavor):
    result = vm.boot(bad_machine({}, {}), "lifetime -f bad_firmware", flavor=flavor, icount=0,
                     programs=["x86/lifetime"], timeout=900)
    result.check()
    assert list(result.tap().values()) == [True, True]


@pytest.mark.parametrize("name", BAD_UNITS)
def test_bad_unit_is_refused_with_one_line(bad_firmware, name):
    fault, reason = BAD_UNITS[name]
    number = fault.get("type", SCA)
    assert bad_pmu(name) in bad_firmware.cpus and name in bad_firmware.refused
    [line] = bad_firmware.lines(f"unit {BAD_IDS[name]} of type {number} ")
    assert reason in line


def test_repeated_id_is_reported(bad_firmware):
    [line] = bad_firmware.lines(f"unit 0 of type {SCA} ")
    assert "already used" in line


@pytest.mark.parametrize("counters", MANY_COUNTERS)
def test_unit_with_too_many_counters_is_reported(bad_firmware, counters):
    [line] = bad_firmware.lines(f"of type {MANY_COUNTERS[counters]} ")
    assert "more counters" in line
    assert f"type_{MANY_COUNTERS[counters]}" in bad_firmware.cpus


def test_bad_tables_are_dropped_with_one_line_each(bad_firmware):
    lines = bad_firmware.lines("table dropped")
    assert len(lines) == len(BAD_TABLES)
    for line, (_, _, reason) in zip(lines, BAD_TABLES.values()):
        assert reason in line
    assert bad_firmware.cpus["imc_32768"] == "0,2"


def test_high_itc_id_adds_no_free_running_box(bad_firmware):
    assert "itc_7" in bad_firmware.cpus
    assert len([pmu for pmu in bad_firmware.cpus if pmu.startswith("iio_free_running")]) == 4
    # Nor one that is created, and then fails to map what lies behind the table of addresses.
    assert not bad_firmware.lines("iio_free_running")


def test_absent_device_of_a_unit_is_reported(bad_firmware):
    [line] = bad_firmware.lines(f"unit 9 of type {ULA} ")
    assert "no PCI device" in line


@pytest.mark.parametrize("machine", [Snbep(), Dmr(dies=2), Spr()], ids=lambda machine: machine.name)
def test_healthy_machine_logs_nothing(machine):
    found = survey(machine)
    assert "imc_0" in found.cpus
    assert found.log == []


def test_hidden_qpi_has_one_reason():
    found = survey(Snbep(cores=1, absent=x86_snbep.QPI_DEVICES))
    assert "qpi_0" not in found.cpus
    [line] = found.log
    assert "hides the QPI" in line


@pytest.mark.parametrize("machine", [
    pytest.param(Snbep(cores=1, hypervisor=True), id="guest"),
    pytest.param(Dmr(cores=1, custom_tables=()), id="no-table"),
])
def test_loads_that_fail_do_not_fill_the_log(machine):
    """udev may try once for each CPU."""
    script = f"for n in 1 2 3; do insmod /modules/intel-uncore.ko 2>/dev/null; done; {SURVEY}"
    found = Survey(vm.boot(machine, script, append="pmusim.noload").check())
    assert not found.cpus
    assert found.log == []


def parse_instructions(units):
    """Tables of one bad unit, read before and after the others, put time stamps in the log."""
    machine = Dmr(cores=1, units=units)
    tables = list(machine.tables())
    mark = Unit(999, 0, MMIO_WINDOW.start, control_offset=0, backed=False)
    # The order of the sockets' buses is the firmware's choice.
    tables += [Table(socket, MMIO_WINDOW.start + (10 + socket) * TABLE_SLICE, (mark,),
                     pci_address(uncore_bus(socket), 0, 0)) for socket in range(2)]
    # Tables behind an MSR are read last, die by die.
    tables.append(Table(2, MMIO_WINDOW.start + 12 * TABLE_SLICE, (mark,), die=0))
    script = "dmesg -n 3; insmod /modules/intel-uncore.ko; dmesg | grep 'type 999'"
    output = vm.boot(replace(machine, sockets=3, custom_tables=tuple(tables)), script, icount=0,
                     append="pmusim.noload printk.time=1", timeout=900).check()
    seconds = [float(stamp) for stamp in re.findall(r"\[ *([\d.]+)\]", output)]
    return round((seconds[-1] - seconds[0]) * 1e9)  # one instruction a nanosecond


def test_parsing_4096_units_takes_under_16_million_instructions():
    instructions = parse_instructions(4096)
    print(f"{instructions=}")
    assert 4096 * 100 < instructions < 16_000_000
