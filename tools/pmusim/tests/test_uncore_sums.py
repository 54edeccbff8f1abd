# SPDX-License-Identifier: GPL-2.0
"""What perf adds up when units are odd, unusable or late: all of them, or visibly nothing."""

import re
from dataclasses import dataclass, replace

import pytest

from pmusim import steps, vm, witness
from pmusim.machines.x86 import Dmr, Snbep, Spr
from pmusim.machines.x86_discovery import (
    MMIO_WINDOW, TABLE_SLICE, Table, Unit, UnitType, discovered_hardware)
from pmusim.machines.x86_dmr import TYPE_ID
from pmusim.machines.x86_hardware import Space, UncoreMachine, pci_address, uncore_bus

PMUS = "/sys/bus/event_source/devices"
NAMES = f"ls {PMUS} | grep uncore"
LOAD = "insmod /modules/intel-uncore.ko"
RESCAN = "echo 1 > /sys/bus/pci/rescan"
ONLINE = "for cpu in 2 3; do echo 1 > /sys/devices/system/cpu/cpu$cpu/online; done"
NOWHERE = 1 << 60

# Tables of a Dmr with one die in each socket
HUB_0, SECOND_HUB_0, HUB_1, SECOND_HUB_1, COMPUTE_1 = 0, 1, 3, 4, 5


def stat(events, options="-a"):
    return (f"witness reset; perf stat {options} -x ';' -e '{events}' sleep 0.02; "
            "witness records")


def boot(machine, scripts, append=""):
    result = vm.boot(machine, steps.script(scripts), programs=["x86/witness"],
                     append=f"rcupdate.rcu_expedited=1 {append}")
    return steps.outputs(result.check())


def counts(output):
    return [int(count) for count in re.findall(r"^(?:S\d;\d+;)?(\d+);", output, re.MULTILINE)]


def assert_whole(output, kind, boxes):
    """perf's counts, one or one for each socket, are those of so many boxes of the model."""
    records = [record for record in witness.records(output) if record.kind == kind and record.count]
    assert len({(record.id, record.socket, record.die) for record in records}) == boxes, output
    if re.search(r"^S\d;", output, re.MULTILINE):
        assert counts(output) == [sum(record.count for record in records if record.socket == socket)
                                  for socket in sorted({record.socket for record in records})]
    else:
        assert sum(counts(output)) == sum(record.count for record in records)


def assert_no_count(output):
    assert not counts(output)
    assert re.search("<not (counted|supported)>|No supported events", output), output


def remove(socket, device, function):
    address = f"0000:{uncore_bus(socket):02x}:{device:02x}.{function}"
    return f"echo 1 > /sys/bus/pci/devices/{address}/remove"


def misdescribed(machine, index, name, unit_id, **claims):
    """The hardware stays as it is, and the entry says otherwise."""
    [unit] = (unit for unit in machine.tables()[index].units
              if (unit.type, unit.id) == (TYPE_ID[name], unit_id))
    return machine.with_unit(index, name, unit_id, actual=unit, **claims)


# Units that really differ from the others of their type, and entries that only say so
DIFFERENT = {"fewer-counters": {"counters": 2}, "more-counters": {"counters": 8},
             "wider": {"width": 52}}
MISPRINTS = {"no-counters": {"counters": 0}, "width-0": {"width": 0}, "width-200": {"width": 200},
             "one-offset": {"control_offset": 0x20}, "other-kind": {"access": Space.MSR},
             "narrower": {"width": 4},
             "other-offsets": {"control_offset": 0xC0, "counter_offset": 0x40}}
ODD_IDS = {name: 1 + n for n, name in enumerate([*DIFFERENT, *MISPRINTS])}


@pytest.fixture(scope="module")
def odd():
    machine = Dmr(sockets=1, cores=1).keeping("sca", "ula", "otc", "itc")
    hub = machine.tables()[HUB_0]
    units = [Unit(TYPE_ID["sca"], number, hub.unit_address(40 + number))
             for number in ODD_IDS.values()]
    link = Unit(TYPE_ID["ula"], 1, pci_address(uncore_bus(0), 9, 0, 0x400), Space.PCI)
    twin = Unit(TYPE_ID["otc"], 0, hub.unit_address(39), access=3)
    channel = Unit(TYPE_ID["imc"], 0, pci_address(uncore_bus(0), 10, 0, 0x400), Space.PCI)
    machine = machine.with_table(
        HUB_0, replace(hub, units=(twin, *hub.units, *units, link, channel)))
    machine = misdescribed(machine, HUB_0, "ula", 1, **MISPRINTS["other-offsets"])
    machine = machine.with_table(SECOND_HUB_0, replace(machine.tables()[SECOND_HUB_0], slots=1023))
    for name, fields in DIFFERENT.items():
        machine = machine.with_unit(HUB_0, "sca", ODD_IDS[name], **fields)
    for name, fields in MISPRINTS.items():
        machine = misdescribed(machine, HUB_0, "sca", ODD_IDS[name], **fields)
    few = f"uncore_sca_{ODD_IDS['fewer-counters']}"
    return boot(replace(machine, strict=False), {
        **{name: stat(f"uncore_sca_{number}/event=1/") for name, number in ODD_IDS.items()},
        "pci": stat("uncore_ula_1/event=1/"),
        "imc": stat("uncore_imc/event=1/"),
        "overlong": stat("uncore_itc/event=1/"),
        "crowd": stat(",".join(f"{few}/event={n}/" for n in range(1, 5)), "-a --no-scale"),
        "twin": stat("uncore_otc_0/event=1/"),
    })


@pytest.mark.parametrize("name", ODD_IDS)
def test_odd_unit_counts(odd, name):
    assert_whole(odd[name], "sca", 1)


def test_pci_unit_counts_at_the_offsets_of_its_type(odd):
    assert_whole(odd["pci"], "ula", 1)


def test_entry_of_an_unknown_kind_hides_no_unit_with_its_id(odd):
    assert_whole(odd["twin"], "otc", 1)


def test_events_take_turns_on_a_unit_with_fewer_counters(odd):
    assert_whole(odd["crowd"], "sca", 1)
    assert len(counts(odd["crowd"])) == 4 and all(counts(odd["crowd"]))


def test_known_type_with_another_access_kind_keeps_its_name(odd):
    assert_whole(odd["imc"], "imc", 1)


def test_entries_that_fit_count_in_a_table_that_claims_more(odd):
    assert_whole(odd["overlong"], "itc", 8)


UNUSABLE = {
    "one-socket": stat("uncore_imc_0/event=1/"),
    "one-socket-wildcard": stat("uncore_imc/event=1/"),
    "one-socket-named": stat("uncore_imc/cas_count_rd/"),
    "one-socket-group": stat("{uncore_imc/event=1/,uncore_imc/event=2/}"),
    "all-sockets": stat("uncore_itc_2/event=1/"),
    "all-sockets-wildcard": stat("uncore_itc/event=1/"),
    "all-sockets-per-socket": stat("uncore_itc/event=1/", "-a --per-socket"),
    "one-socket-other-cpu": stat("uncore_imc/event=1/", "-C 3"),
    "repeated": stat("uncore_imc/event=1/", "-a -r 0").replace(
        "sleep 0.02", "sh -c 'echo >> runs; [ $(wc -l < runs) -lt 3 ] || kill $PPID'"),
    "pci": stat("uncore_ula/event=1/"),
    "unknown-kind": stat("uncore_sca/event=1/"),
    "free-running": stat("uncore_iio_free_running_0/clockticks/"),
    "free-running-wildcard": stat("uncore_iio_free_running/clockticks/"),
}
# The script, and the kind and number of boxes that it counts
USABLE = {
    "sibling": (stat("uncore_imc_1/event=1/"), "imc", 2),
    "good-socket": (stat("uncore_imc/event=1/", "-C 0"), "imc", 4),
    # As with AMD's memory controllers, which give ENODEV on a socket that is not theirs
    "pmu-of-another-socket": (
        f"echo 0 > mask; mount --bind mask {PMUS}/uncore_imc_0/cpumask; "
        f"{stat('uncore_imc/event=1/', '-C 3')}; umount {PMUS}/uncore_imc_0/cpumask", "imc", 3),
    "not-listed": (stat("uncore_otc/event=1/"), "otc", 3),
    "listed-as-absent": (stat("uncore_cms/event=1/"), "cms", 3),
    "hidden-device": (stat("uncore_ubr/event=1/"), "ubr", 3),
    "lone-unit": (stat("uncore_dda/event=1/"), "dda", 1),
}


@pytest.fixture(scope="module")
def unusable():
    machine = Dmr().keeping("imc", "itc", "ula", "sca", "otc", "cms", "ubr", "dda")
    gone = {"address": NOWHERE, "backed": False}
    machine = (machine.with_unit(HUB_1, "imc", 0, **gone)
               .with_unit(HUB_0, "itc", 2, **gone).with_unit(HUB_1, "itc", 2, **gone)
               .with_unit(HUB_1, "ula", 0, address=pci_address(0x7F, 20, 0, 4), backed=False)
               .with_unit(HUB_0, "sca", 0, access=3)
               .with_unit(COMPUTE_1, "dda", 0, id=3, access=3)
               .with_unit(HUB_1, "otc", 0, address=0)
               .with_unit(HUB_1, "cms", 0, control_offset=0, backed=False)
               .with_unit(HUB_1, "ubr", 0, backed=False))
    return boot(machine, {**UNUSABLE, **{name: case[0] for name, case in USABLE.items()},
                          "names": NAMES})


@pytest.mark.parametrize("name", UNUSABLE)
def test_sum_that_lacks_a_unit_is_not_shown(unusable, name):
    assert_no_count(unusable[name])


@pytest.mark.parametrize("name", USABLE)
def test_sum_that_lacks_nothing_is_shown(unusable, name):
    assert_whole(unusable[name], *USABLE[name][1:])


def test_unit_of_an_unknown_kind_renames_no_other(unusable):
    assert "uncore_dda" in unusable["names"].split()


@pytest.fixture(scope="module")
def dropped():
    machine = Dmr(cores=1).keeping("imc", "ula", "cbo")
    for index in (HUB_1, COMPUTE_1):
        machine = machine.with_table(index, replace(machine.tables()[index], stride=0))
    return boot(machine, {
        **{kind: stat(f"uncore_{kind}_0/event=1/") for kind in ("imc", "ula", "cbo")},
        "other-table": stat("uncore_imc_32768/event=1/"),
        "good-socket": stat("uncore_imc/event=1/", "-C 0"),
    })


@pytest.mark.parametrize("kind", ["imc", "ula", "cbo"])
def test_sum_that_lacks_a_dropped_table_is_not_shown(dropped, kind):
    assert_no_count(dropped[kind])


def test_other_tables_count_beside_a_dropped_one(dropped):
    assert_whole(dropped["other-table"], "imc", 2)
    assert_whole(dropped["good-socket"], "imc", 4)


def test_dropped_table_without_numa():
    machine = Dmr(cores=1).keeping("imc")
    machine = machine.with_table(HUB_1, replace(machine.tables()[HUB_1], stride=0))
    output = boot(machine, {"all": stat("uncore_imc/event=1/"),
                            "other-table": stat("uncore_imc_32768/event=1/")}, "numa=off")
    assert_no_count(output["all"])
    assert_whole(output["other-table"], "imc", 2)


@dataclass(frozen=True)
class MsrUnits(UncoreMachine):
    """A processor that the driver knows only from its tables. Socket 1 has lost its unit 1."""

    name: str = "msr-units"
    family: int = 19
    model: int = 0x7F
    cores: int = 1

    def hardware(self):
        first, second = (Unit(1, n, 0x2000 + 0x10 * n, Space.MSR, control_offset=2,
                              counter_offset=8) for n in range(2))
        units = ((first, second), (first, replace(second, address=NOWHERE, backed=False)))
        tables = tuple(Table(n, MMIO_WINDOW.start + n * TABLE_SLICE, units[n], die=0)
                       for n in range(2))
        return discovered_hardware(tables, {1: UnitType("cha")}, device_id=0, msr=0x201E)


def test_msr_units():
    output = boot(MsrUnits(), {"all": stat("uncore_type_1_*/event=1/"),
                               "good": stat("uncore_type_1_*/event=1/", "-C 0")})
    assert_no_count(output["all"])
    assert_whole(output["good"], "cha", 2)


EVERY_CHANNEL = stat("uncore_imc/event=1/", "-a --per-socket")
LATE_UBOXES = {"first": [0], "second": [1], "both": [0, 1]}


def late_ubox_steps(settle=":"):
    scripts = {}
    for name, sockets in LATE_UBOXES.items():
        hide = "; ".join(remove(socket, 0x0B, 0) for socket in sockets)
        scripts[f"without-{name}"] = f"rmmod intel_uncore; {hide}; {LOAD}; {EVERY_CHANNEL}"
        scripts[name] = f"{RESCAN}; {settle}; {EVERY_CHANNEL}"
    scripts["match"] = stat("uncore_qpi_0/event=0x138,match0=0x1c00,mask0=0x1f80/")
    return scripts


@pytest.fixture(scope="module")
def snbep():
    return boot(Snbep(cores=1), {
        "some-have-no-clock": stat("uncore_[ir]*/event=0xff/"),
        "one-socket": f"{remove(1, 0x10, 1)}; {stat('uncore_imc/event=1/')}",
        "all-sockets": f"{remove(0, 0x10, 1)}; {stat('uncore_imc/event=1/')}",
        "back": f"{RESCAN}; {EVERY_CHANNEL}",
        **late_ubox_steps(),
    })


@pytest.fixture(scope="module")
def snbep_without_numa():
    """Devices are probed again just after the scan, those of the R3QPI last."""
    return boot(Snbep(cores=1), late_ubox_steps(
        "for n in $(seq 20); do perf stat -a -e uncore_r3qpi_1/event=1/ true 2>/dev/null && break;"
        " sleep 0.1; done"), "numa=off")


@pytest.mark.parametrize("name", ["one-socket", "all-sockets"])
def test_sum_that_lacks_a_removed_device_is_not_shown(snbep, name):
    assert_no_count(snbep[name])
    assert_whole(snbep["back"], "imc", 8)


def test_sum_is_shown_if_some_pmus_merely_lack_the_event(snbep):
    assert_whole(snbep["some-have-no-clock"], "imc", 8)


@pytest.mark.parametrize("name", LATE_UBOXES)
def test_late_ubox(snbep, name):
    assert_whole(snbep[f"without-{name}"], "imc", 8)
    assert_whole(snbep[name], "imc", 8)
    assert_whole(snbep["match"], "qpi", 2)


@pytest.mark.parametrize("name", LATE_UBOXES)
def test_late_ubox_without_numa(snbep_without_numa, name):
    if name != "both":
        assert_no_count(snbep_without_numa[f"without-{name}"])
    assert_whole(snbep_without_numa[name], "imc", 8)
    assert_whole(snbep_without_numa["match"], "qpi", 2)


# The devices that are missing at load, and the PMU, kind and number of boxes that need them
LATE_SPR = {
    "link": ([(1, 2, 1)], "upi", 8),
    "link-everywhere": ([(0, 6, 1), (1, 6, 1)], "m3upi", 8),
    "table": ([(1, 0, 2)], "imc", 4),
    "first-ubox": ([(0, 0, 0)], "upi", 8),
    "second-ubox": ([(1, 0, 0)], "upi", 8),
}
LATE_DMR = {
    "table": ([(1, 1, 0)], "imc", 8),
    "all-tables": ([(socket, hub, 0) for socket in range(2) for hub in (1, 2)], "ula", 4),
    "unit": ([(1, 1, 1)], "ula", 4),
}


def late(devices, script):
    hide = "; ".join(remove(*device) for device in devices)
    return f"rmmod intel_uncore; {hide}; {LOAD}; {RESCAN}; {script}"


def late_steps(cases):
    return {name: late(devices, stat(f"uncore_{kind}/event=1/", "-a --per-socket"))
            for name, (devices, kind, _) in cases.items()}


@pytest.fixture(scope="module")
def spr():
    clock = stat("uncore_imc_free_running/dclk/", "-a --per-socket")
    return boot(Spr(), {"healthy": clock, "controller": late([(1, 0, 1)], clock),
                        **late_steps(LATE_SPR)})


@pytest.mark.parametrize("name", LATE_SPR)
def test_late_spr_device(spr, name):
    assert_whole(spr[name], *LATE_SPR[name][1:])


def test_spr_links_wait_for_their_ubox_without_numa():
    links = stat("uncore_upi/event=1/", "-a --per-socket")
    output = boot(Spr(), {"without": f"rmmod intel_uncore; {remove(1, 0, 0)}; {LOAD}; {links}",
                          "with": f"{RESCAN}; {links}"}, "numa=off")
    assert_no_count(output["without"])
    assert_whole(output["with"], "upi", 8)


@pytest.mark.parametrize("name", ["healthy", "controller"])
def test_free_running_memory_clock_counts_on_each_socket(spr, name):
    assert len(counts(spr[name])) == 2 and all(counts(spr[name]))


@pytest.fixture(scope="module")
def late_dmr():
    return boot(Dmr(cores=1).keeping("imc", "ula", "dda"), late_steps(LATE_DMR))


@pytest.mark.parametrize("name", LATE_DMR)
def test_late_dmr_device(late_dmr, name):
    assert_whole(late_dmr[name], *LATE_DMR[name][1:])


@pytest.mark.parametrize("machine, boxes", [
    pytest.param(Dmr(cores=1).keeping("imc"), 8, id="dmr"),
    pytest.param(Dmr(cores=1, dies=3).keeping("imc"), 8, id="dmr-three-dies"),
    pytest.param(Spr(), 4, id="spr"),
])
def test_every_channel_counts_on_its_socket_without_numa(machine, boxes):
    output = boot(machine, {"imc": stat("uncore_imc/event=1/", "-a --per-socket")}, "numa=off")
    assert_whole(output["imc"], "imc", boxes)


@pytest.fixture(scope="module")
def late_socket():
    """Socket 1 has another ID for its DDA, and more I/O stacks."""
    machine = Dmr().keeping("dda", "itc").with_unit(COMPUTE_1, "dda", 0, id=3)
    for number in range(1, 4):
        machine = machine.with_unit(HUB_0, "itc", number, address=0)
    offline = ONLINE.replace("echo 1", "echo 0")
    dda = stat("uncore_dda/event=1/")
    return boot(machine, {
        "late": f"{ONLINE}; {NAMES}",
        "count": dda,
        "early": f"rmmod intel_uncore; {LOAD}; {NAMES}",
        "reload": f"rmmod intel_uncore; {offline}; {LOAD}",
        "held": stat("uncore_dda/event=1/").replace(
            "sleep 0.02", f"sh -c '{ONLINE}; perf stat -a -e uncore_dda/event=1/ true 2>inner; :'"),
        "meanwhile": "cat inner",
        "released": f"for n in $(seq 100); do [ -e {PMUS}/uncore_dda_0 ] || sleep 0.1; done; {dda}",
    }, "maxcpus=2")


def test_names_do_not_depend_on_boot_order(late_socket):
    assert late_socket["late"] == late_socket["early"]
    assert {"uncore_dda_0", "uncore_iio_free_running_3"} <= set(late_socket["late"].split())
    assert_whole(late_socket["count"], "dda", 2)


def test_open_event_outlasts_the_name_of_its_pmu(late_socket):
    assert_whole(late_socket["held"], "dda", 1)
    assert_no_count(late_socket["meanwhile"])
    assert_whole(late_socket["released"], "dda", 2)
