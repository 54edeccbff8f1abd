# SPDX-License-Identifier: GPL-2.0
"""Scorpion and Krait through real perf, against the model's rates."""

import dataclasses
import re
from pathlib import Path

import pytest

from pmusim import machines, steps, vm
from pmusim.bench import qcom as bench
from pmusim.machines.arm import event_rate

MANUAL = Path(__file__).parents[3] / "Documentation/admin-guide/perf/armv7-pmu.rst"
SELFTEST = "linux:tools/testing/selftests/arm_pmu/region_events.c"
SELFTEST_CASES = ["counts", "named_events", "invalid_encodings", "no_bus_cycles",
                  "two_codes_in_one_column", "shared_column", "shared_column_by_mode",
                  "stale_columns", "across_idle", "venum_keeps_fp_state"]
WORK = 2_000_000
MISCOUNTED = [0x10853, 0x30010, 0x21010, 0x50011, 0x40008, 0xff08, 0x110010]


def documented_events(machine):
    """The manual's region events for a machine, as {name: config}."""
    krait, scorpion = MANUAL.read_text().split("\nKrait events\n")[1].split("\nScorpion events\n")
    other_variant = "armv7_scorpion_mp" if machine.name == "scorpion" else "armv7_scorpion"
    scorpion = re.sub(rf"Region 3 of ``{other_variant}``::\n\n(  .*\n)+", "", scorpion)
    text = krait if machine.name == "krait" else scorpion
    return {name: int(config, 16) for config, name in re.findall(r"  (0x\w{5})  (\w+)", text)}


def groups_that_fit(events):
    """Split the names into groups of three that need different columns."""
    groups = []
    for name, config in events.items():
        for group in groups:
            if len(group) < 3 and all((events[other] ^ config) & 0xff00f for other in group):
                group.append(name)
                break
        else:
            groups.append([name])
    return groups


def stat(events, work=WORK):
    return f"perf stat -x';' --no-scale -e '{events}' -- spin {work}"


def commands(machine):
    pmu = machine.pmu
    groups = groups_that_fit(documented_events(machine))
    named = ",".join("{instructions," + ",".join(f"{pmu}/{name}/" for name in group) + "}"
                     for group in groups)
    selector = 0xcc if machine.name == "krait" else 0x4c
    return {
        "list": "perf list --raw-dump pmu; echo",
        "named": stat(named, WORK * len(groups)),
        "fields": stat(f"{{{pmu}/event=0x8/,{pmu}/prefix=1,region=2,code=0x22,group=2/,"
                       f"{pmu}/event=0x20011/,r11063}}"),
        # A CPU-wide event is opened disabled, and not enabled on exec.
        "invalid": f"perf stat -x';' -C 0 -e r10014,instructions -- spin {WORK} 0",
        "miscounted": stat(",".join(f"r{c:x}" for c in (*MISCOUNTED, selector)) + ",instructions"),
        "shared": stat("{instructions,dTLB-loads,dTLB-stores}"),
        "conflict": stat("{instructions,r10011},{instructions,r10021}", 4 * WORK),
        "bus_cycles": stat("bus-cycles,cycles"),
        "model": "qcom_pmu",
        "selftest": "region_events",
    }


class Guest:
    """One boot that runs each of the commands."""

    def __init__(self, machine, commands):
        self.machine = machine
        self.result = vm.boot(machine, steps.script(commands), timeout=600,
                              programs=["arm/spin", "arm/qcom_pmu", SELFTEST])
        self.output = steps.outputs(self.result.output)

    def rows(self, name):
        return [line.split(";") for line in self.output[name].splitlines() if line.count(";") > 3]

    def counts(self, name):
        return [int(row[0]) if row[0].isdigit() else row[0] for row in self.rows(name)]

    def assert_passed(self, name, case):
        assert re.search(rf"^ok \d+ {case}$", self.output[name], re.M), self.output[name]


@pytest.fixture(scope="module", params=["krait", "scorpion", "scorpion-mp"])
def guest(request):
    machine = machines.get(request.param)
    return Guest(machine, commands(machine))


def assert_rates(counts, configs):
    """The first count is of instructions. Two events' rates are at least 1/16384 apart."""
    instructions, *others = counts
    assert instructions > WORK / 4
    assert others == [pytest.approx(instructions * event_rate(config), abs=instructions / 32768)
                      for config in configs]


def test_boot_is_clean(guest):
    guest.result.check()


def test_evcntcr_is_zero_while_counting(guest):
    for case in ("evcntcr_is_cleared_at_setup", "counts_across_power_collapse"):
        guest.assert_passed("model", f"global.{case}")
    if guest.machine.cpus > 1:
        guest.assert_passed("model", "global.counts_across_hotplug")
    assert "PMxEVCNTCR" not in guest.result.model_log


def test_perf_lists_the_documented_events(guest):
    listed = {name.strip("/").split("/")[-1] for name in guest.output["list"].split()}
    events = documented_events(guest.machine)
    assert len(events) == {"krait": 4, "scorpion": 81, "scorpion-mp": 64}[guest.machine.name]
    assert listed >= {*events, "inst_retired", "pc_write_retired"}
    assert ("num_barriers" in listed) == (guest.machine.name == "scorpion-mp")
    assert ("bank_ab_hit" in listed) == (guest.machine.name == "scorpion")


def test_named_events_count_at_the_models_rates(guest):
    events = documented_events(guest.machine)
    counts = guest.counts("named")
    for group in groups_that_fit(events):
        assert_rates(counts[:len(group) + 1], [events[name] for name in group])
        del counts[:len(group) + 1]


def test_field_forms_count(guest):
    assert_rates(guest.counts("fields"), [0x12222, 0x20011, 0x11063])


def test_invalid_event_is_refused_and_starves_nothing(guest):
    invalid, instructions = guest.rows("invalid")
    assert invalid[0] == "<not supported>"
    assert int(instructions[0]) > WORK and instructions[4] == "100.00"


def test_events_that_would_count_another_are_refused(guest):
    assert guest.counts("miscounted")[:-1] == ["<not supported>"] * (len(MISCOUNTED) + 1)


def test_same_code_shares_a_column(guest):
    dtlb_access = documented_events(guest.machine)["dtlb_access"]
    assert_rates(guest.counts("shared"), [dtlb_access, dtlb_access])


def test_two_codes_take_turns_in_a_column(guest):
    counts = guest.counts("conflict")
    assert_rates(counts[:2], [0x10011])
    assert_rates(counts[2:], [0x10021])
    assert sum(float(row[4]) for row in guest.rows("conflict")[::2]) == pytest.approx(100, abs=1)


def test_code_zero_outlives_its_neighbour(guest):
    guest.assert_passed("model", "global.code_zero_outlives_its_neighbour")


def test_bus_cycles_are_unsupported(guest):
    bus_cycles, cycles = guest.counts("bus_cycles")
    assert bus_cycles == "<not supported>"
    assert cycles > WORK


@pytest.mark.parametrize("case", SELFTEST_CASES)
def test_selftest(guest, case):
    guest.assert_passed("selftest", f"region.{case}")


def test_selftest_skips_on_other_cores():
    output = vm.boot(machines.get("cortex-a5"), "region_events", programs=[SELFTEST]).check()
    assert output.count("# SKIP no Scorpion or Krait PMU") == len(SELFTEST_CASES)


def test_early_krait_has_no_pc_write_events():
    machine = dataclasses.replace(machines.get("krait"), cpu_options=("no-pc-write=on",), cpus=1)
    guest = Guest(machine, {"names": f"ls /sys/bus/event_source/devices/{machine.pmu}/events",
                            "raw": stat("r0c,r0d,r0e")})
    guest.result.check()
    names = set(guest.output["names"].split())
    assert {"br_return_retired", "icache_miss"} <= names
    assert not {"pc_write_retired", "br_immed_retired"} & names
    *absent, present = guest.counts("raw")
    assert absent == ["<not supported>"] * 2 and present > 0


def test_first_krait_revision_has_its_own_events():
    machine = dataclasses.replace(machines.get("krait"), name="krait-pass1", cpus=1)
    pmu = machine.pmu
    guest = Guest(machine, {
        "raw": stat("{instructions,r10011,r11022,r127f3}"),
        "generic": stat("{instructions,L1-icache-load-misses,dTLB-loads,iTLB-loads}"),
        "named": stat(f"{{instructions,{pmu}/icache_miss/,{pmu}/dtlb_access/,{pmu}/itlb_access/}}"),
        "refused": stat("r20011,r4c,r57,instructions"),
        "selftest": "region_events",
    })
    assert_rates(guest.counts("raw"), [0x10011, 0x11022, 0x127f3])
    for step in "generic", "named":
        assert_rates(guest.counts(step), [0x10010, 0x121c0, 0x121b2])
    assert guest.counts("refused")[:-1] == ["<not supported>"] * 3
    for case in set(SELFTEST_CASES) - {"venum_keeps_fp_state"}:
        guest.assert_passed("selftest", f"region.{case}")
    guest.result.check()


def test_a_switch_takes_fewer_accesses_than_mainlines_21_or_33():
    costs = bench.measure("krait", None)
    for label, case in bench.QCOM_CASES.items():
        accesses, _ = bench.switch_cost(costs, case)
        assert 0 < accesses <= (16 if "Venum" in label else 12), label
