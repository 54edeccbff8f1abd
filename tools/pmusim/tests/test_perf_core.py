# SPDX-License-Identifier: GPL-2.0
"""The perf core, under groups that change, CPUs that go offline and PMUs that are unregistered."""

from functools import cache

import pytest

from pmusim import machines, vm
from pmusim.machines.x86 import Snbep

QUICK_RCU = "rcupdate.rcu_expedited=1"

# The case that can bring down a faulty kernel comes last.
CPU = ["cpu.orphan_runs", "cpu.orphan_of_failed_leader_runs", "cpu.moved_group_keeps_states",
       "cpu.software_sibling_starts", "cpu.hardware_revives_leader", "cpu.detached_leader_lets_go",
       "cpu.slow_multiplexing_and_hotplug"]
TASK = ["task.child_keeps_enabled_time", "task.child_keeps_count_at_exec"]
UNCORE = ["uncore.migrated_group_keeps_states", "uncore.migrated_group_yields_to_exclusive"]
GROUPS = {"uncore_imc_0": UNCORE + CPU, "armv7_cortex_a15": TASK + CPU, "stand_in": TASK}

FOLLOWERS = ["goes_on", "leads_again", "of_a_cgroup", "of_tasks", "of_a_task_or_cpu_that_is_gone",
             "keeps_its_bpf_link", "of_a_closed_uncore_leader", "in_a_hotplug_callback"]


def selected(request):
    """The parameters of every selected case of this test, so that they can share a guest."""
    return [item.callspec.params for item in request.session.items
            if item.module is request.module and item.originalname == request.node.originalname]


@cache
def groups(pmu, cases):
    script = "; ".join(f"PMU={pmu} core_groups -r {case}" for case in cases)
    options = {"programs": ["common/core_groups"], "append": QUICK_RCU}
    if pmu == "armv7_cortex_a15":
        return vm.boot(machines.get("cortex-a15"), script, **options)
    if pmu == "stand_in":
        return vm.boot(Snbep(sockets=1), f"insmod /modules/stand_in.ko; {script}", icount=3,
                       modules=["stand_in"], **options)
    return vm.boot(Snbep(), script, icount=3, **options)


@pytest.mark.parametrize("pmu, case", [(pmu, case) for pmu in GROUPS for case in GROUPS[pmu]])
def test_groups(request, pmu, case):
    result = groups(pmu, tuple(other["case"] for other in selected(request) if other["pmu"] == pmu))
    assert result.tap().get(case), f"{result.output}\n{result.report()}"
    assert not result.problems, result.console


@cache
def followers(cases):
    script = "core_followers" + "".join(f" -r follower.{case}" for case in cases)
    return vm.boot(Snbep(sockets=1), script, flavor="debug", icount=2, append=QUICK_RCU,
                   programs=["common/core_followers"], modules=["stand_in"], timeout=900)


@pytest.mark.parametrize("case", FOLLOWERS)
def test_follower(request, case):
    result = followers(tuple(other["case"] for other in selected(request)))
    assert result.tap().get(f"follower.{case}"), f"{result.output}\n{result.report()}"
    assert not result.problems, result.console
