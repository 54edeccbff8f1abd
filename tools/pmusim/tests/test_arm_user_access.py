# SPDX-License-Identifier: GPL-2.0-only
"""The rdpmc bit and denied reads: programs that work on mainline see the same results."""

from dataclasses import replace
from functools import cache

import pytest

from pmusim import initramfs, machines, vm
from series import arch, trees

ARMV7 = ["cortex-a5", "cortex-a15"]
COMPAT = "cortex-a76-compat"


@cache
def guest(name):
    machine = replace(machines.get(name.removesuffix("-compat")), cpus=1)
    script = f"LEVEL={2 if name in ARMV7 else 1} user_access"
    if name == COMPAT:
        binary = initramfs.program("arm/user_access", trees.get(), arch.get("arm"), trees.get())
        return vm.boot(machine, script, files={"/usr/bin/user_access": binary.read_bytes()})
    return vm.boot(machine, script, programs=["arm/user_access"])


def assert_passes(name, case):
    assert not guest(name).problems
    assert guest(name).tap()[case], guest(name).output


@pytest.mark.parametrize("case", ["by_default", "under_a_profiler", "once_unmapped",
                                  "before_any_access", "after_access"])
@pytest.mark.parametrize("name", [*ARMV7, "cortex-a53", "cortex-a76", COMPAT])
def test_denied_read_raises_sigill(name, case):
    assert_passes(name, f"denied.{case}")


@pytest.mark.parametrize("case", ["by_an_ordinary_user", "for_more_than_the_caller", "across_exec"])
@pytest.mark.parametrize("sysctl", ["off", "on"])
@pytest.mark.parametrize("name", ARMV7)
def test_rdpmc_is_a_request(name, sysctl, case):
    assert_passes(name, f"request.{sysctl}.{case}")


@pytest.mark.parametrize("case", ["read_through_pmevcntr", "read_in_64_bits"])
@pytest.mark.parametrize("name", ARMV7)
def test_pmuv3_reader_falls_back_to_read(name, case):
    assert_passes(name, f"request.on.{case}")


def test_perf_stat_counts_an_rdpmc_event():
    output = vm.boot(replace(machines.get("cortex-a15"), cpus=1),
                     "perf stat -x';' -e armv7_cortex_a15/event=0xff,config1=2/ true 2>&1").check()
    assert output.split(";")[0].isdigit(), output
