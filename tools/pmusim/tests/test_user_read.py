# SPDX-License-Identifier: GPL-2.0
"""Counter reads from user space: the kselftests, libperf and the example program."""

import re
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from pmusim import initramfs, machines, vm
from pmusim.bench import user_read as bench
from series import arch, host, packages, trees

SELFTESTS = "linux:tools/testing/selftests/arm_pmu"
USER_READ = f"{SELFTESTS}/user_read.c"
SYSCTL = "/proc/sys/kernel/perf_user_access"
ARMV7 = ["cortex-a5", "cortex-a15"]
PMUV3 = ["cortex-a53", "cortex-a76"]

# Cases that run a counter through an overflow, which takes seconds.
SLOW_READ_CASES = ["across_overflow", "million_disturbed_reads"]
READ_CASES = [
    "agrees_with_read", "after_reset", "mapped_after_read", "multiplexed",
    "other_process_has_no_access", "other_thread_has_no_access", "close_ends_access",
    "sysctl_takes_effect_at_once", "denied_read_raises_sigill", "across_preemption",
    "across_migration", "across_migration_from_the_events",
    "across_migration_to_a_cpu_wide_event", "across_signal", "across_idle", "across_hotplug",
    "across_fork_and_exec", "across_cpu_wide_event",
]
TWO_PMU_CASES = [
    "other_process_has_no_access", "other_pmu_gives_no_access", "close_ends_access",
    "across_migration", "across_migration_from_the_events", "across_migration_to_a_cpu_wide_event",
]
# On PMUv3 this one ends in SIGILL, as on mainline.
SYSCTL_OFF_CASE = "across_sysctl_off"
WRITE_CASES = [
    "scribbler_spares_other_task", "scribbler_spares_cpu_wide_event", "nothing_is_left_behind",
    "no_access_beside_other_event", "sysctl_1_grants_nothing", "exec_ends_access",
    "trapped_read_is_retried", "pmuv3_read_ends_direct_reads", "self_monitoring_only",
    "needs_privilege", "displaced_group_leaves_nothing_enabled",
]
LIBPERF_CASES = ["direct", "after_reset", "across_overflow", "long_cycles", "multiplexed",
                 "disturbed_from_a_shell"]


@cache
def boot(name, script, program, **changes):
    return vm.boot(replace(machines.get(name), **changes), script, programs=[program], timeout=900)


def user_read(cases):
    return "user_read " + " ".join(f"-t {case}" for case in cases)


def boot_reader(name):
    return boot(name, user_read([*READ_CASES, SYSCTL_OFF_CASE]), USER_READ, cpus=2)


@cache
def boot_with_32_bit_task():
    binary = initramfs.program(USER_READ, trees.get(), arch.get("arm"), trees.get())
    return vm.boot(replace(machines.get("cortex-a76"), cpus=2), user_read(READ_CASES),
                   files={"/usr/bin/user_read": binary.read_bytes()})


def split_pmu(dtb):
    """Give CPUs 0 and 1 one PMU, and CPU 2 another. Nothing raises their interrupts.

    The 32-bit model adds its own node again at boot. That PMU stays unused, because the selftest
    takes the first two by name.
    """
    gic_spi, first_unused_spi, level_high = 0, 200, 4
    host.output(["fdtput", "--remove", dtb, "/pmu"])
    for core, cpus in ("a34", [0, 1]), ("a35", [2]):
        node = ["fdtput", "--auto-path", dtb, f"/pmu-{core}"]
        phandles = [host.output(["fdtget", dtb, f"/cpus/cpu@{cpu}", "phandle"]).strip()
                    for cpu in cpus]
        interrupts = [str(cell) for cpu in cpus
                      for cell in (gic_spi, first_unused_spi + cpu, level_high)]
        host.output([*node, "--type=s", "compatible", f"arm,cortex-{core}-pmu"])
        host.output([*node, "interrupts", *interrupts])
        host.output([*node, "interrupt-affinity", *phandles])


@cache
def boot_with_two_pmus(name):
    packages.need("test")
    machine = replace(machines.get(name), cpus=3)
    with tempfile.TemporaryDirectory() as folder:
        dtb = Path(folder) / "virt.dtb"
        host.output([vm.emulator(machine), *machine.qemu_args(dtb.parent), "-nodefaults",
                     "-nic", "none", "-display", "none", "-machine", f"dumpdtb={dtb}"])
        split_pmu(dtb)
        return vm.boot(replace(machine, args=("-dtb", str(dtb))), user_read(TWO_PMU_CASES),
                       programs=[USER_READ])


def assert_passed(result, case):
    assert not result.problems
    assert re.search(rf"^ok \d+ \w+\.{case}$", result.output, re.M), result.output


@pytest.mark.parametrize("case", READ_CASES)
@pytest.mark.parametrize("name", ARMV7 + PMUV3)
def test_read(name, case):
    assert_passed(boot_reader(name), case)


@pytest.mark.parametrize("name", ARMV7)
def test_read_is_retried_when_the_sysctl_is_cleared(name):
    assert_passed(boot_reader(name), SYSCTL_OFF_CASE)


@pytest.mark.parametrize("case", READ_CASES)
def test_read_in_32_bit_task_on_arm64(case):
    assert_passed(boot_with_32_bit_task(), case)


@pytest.mark.parametrize("case", TWO_PMU_CASES)
@pytest.mark.parametrize("name", PMUV3)
def test_read_with_two_pmus(name, case):
    assert_passed(boot_with_two_pmus(name), case)


@pytest.mark.parametrize("case", SLOW_READ_CASES)
@pytest.mark.parametrize("name", ["cortex-a15", *PMUV3])
def test_long_read(name, case):
    assert_passed(boot(name, user_read(SLOW_READ_CASES), USER_READ, cpus=2), case)


@pytest.mark.parametrize("case", WRITE_CASES)
@pytest.mark.parametrize("name", ARMV7)
def test_write(name, case):
    script = "echo 1 > /proc/sys/kernel/perf_event_paranoid; user_write"
    assert_passed(boot(name, script, f"{SELFTESTS}/user_write.c"), case)


@pytest.mark.parametrize("program, case", [("user_read", "agrees_with_read"),
                                           ("user_write", "scribbler_spares_other_task")])
def test_selftests_pass_on_a_core_without_event_8(program, case):
    machine = replace(machines.get("cortex-a5"), name="cortex-a9", cpus=1)
    assert_passed(vm.boot(machine, f"{program} -t {case}", programs=[f"{SELFTESTS}/{program}.c"]),
                  case)


def test_filter_that_the_driver_does_not_use_is_scrubbed():
    machine = replace(machines.get("cortex-a5"), name="cortex-a5-pmuv2")
    case = "scribbler_spares_other_task"
    result = vm.boot(machine, f"user_write -t {case}", programs=[f"{SELFTESTS}/user_write.c"])
    assert_passed(result, case)


@pytest.mark.parametrize("case", LIBPERF_CASES)
@pytest.mark.parametrize("name", ["cortex-a15", *PMUV3])
def test_libperf(name, case):
    script = f"{machines.get(name).allow_user_access}; libperf_read"
    assert_passed(boot(name, script, "common/libperf_read"), case)


@pytest.mark.parametrize("case", ["counter_is_signed", "index_selects_register"])
@pytest.mark.parametrize("name", ["snbep", "cortex-a76"])
def test_libperf_on_a_prepared_page(name, case):
    assert_passed(boot(name, "libperf_page", "common/libperf_page"), case)


def test_krait_offers_no_access():
    script = f"test ! -e {SYSCTL} && user_read -t agrees_with_read"
    output = boot("krait", script, USER_READ).check()
    assert "# SKIP no Arm CPU PMU with an rdpmc format bit" in output


@pytest.mark.parametrize("name", ["cortex-a15", "cortex-a53"])
def test_access_left_by_firmware_is_cleared(name):
    machine = replace(machines.get(name), cpu_options=("user-enable=on",))
    online = "/sys/devices/system/cpu/cpu1/online"
    script = f"""taskset 1 pmuserenr; taskset 2 pmuserenr
                 sleep 0.2; taskset 1 pmuserenr
                 echo 0 > {online}; echo 1 > {online}; taskset 2 pmuserenr"""
    assert vm.boot(machine, script, programs=["arm/pmuserenr"]).check().split() == ["0"] * 4


@pytest.mark.parametrize("name", ARMV7 + PMUV3)
def test_example(name):
    """It falls back to read() as the kernel boots, and reads directly once that is allowed."""
    machine = replace(machines.get(name), cpus=1)
    script = f"cat {SYSCTL}; arm_self_count; {machine.allow_user_access}; arm_self_count"
    output = vm.boot(machine, script, programs=["linux:samples/perf/arm_self_count.c"]).check()
    assert output.startswith("0\n")

    lines = re.findall(r"^(\w+): (\d+) \((.*), (.*)\)$", output, re.M)
    modes = "user mode" if machine.filters else "all modes"
    assert [(event, *how) for event, _, *how in lines] == [
        (event, modes, method) for method in ("read()", "direct")
        for event in ("cycles", "instructions")]

    # Without a filter a tick is counted as well, with whatever work the kernel had deferred.
    slack = 100 if machine.filters else 200000
    for event, count, *_ in lines:
        instructions = int(count) // (1 << machine.icount if event == "cycles" else 1)
        assert 200000 <= instructions <= 200000 + slack


def test_read_costs():
    """Instruction counts, so they do not depend on the host."""
    costs = bench.measure("cortex-a15")
    for event in ("cycles", "instructions"):
        assert 0 < costs[event, "loop"] <= costs[event, "read"] / 20
        assert 0 < costs[event, "libperf"] <= costs[event, "read"] / 7
