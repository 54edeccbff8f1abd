# SPDX-License-Identifier: GPL-2.0
"""The model overlooks mainline's habits on mainline, and not with the series."""

from pmusim import vm
from pmusim.machines.x86 import Snbep
from pmusim.machines.x86_hardware import Habit
from series import trees

REPORTS = {Habit.READS_BOX_CONTROL: "read of a write-only register",
           Habit.RESETS_IMC: "reserved bits 0x3 set"}
GROUP = "perf stat -a -e '{uncore_imc_0/event=1/,uncore_imc_0/event=2/}' true"


class Unforgiving(Snbep):
    def for_kernel(self, tree):
        return self


def test_only_mainline_is_excused():
    assert Snbep().for_kernel(trees.get("base")).habits == set(Habit)
    assert Snbep().for_kernel(trees.get()).habits == set()


def test_mainline_still_has_each_habit():
    problems = "\n".join(vm.boot(Unforgiving(cores=1), GROUP, kernel="base").problems)
    assert [habit for habit in Habit if REPORTS[habit] not in problems] == []


def test_the_series_has_none():
    vm.boot(Unforgiving(cores=1), GROUP).check()
