# SPDX-License-Identifier: GPL-2.0
"""The machines, and what an episode may open on each."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from pmusim import machines
from pmusim.machine import Machine
from pmusim.machines.arm import ArmMachine
from pmusim.machines.x86 import Dmr, Snbep, Spr
from pmusim.machines.x86_hardware import FIXED_EVENT, UncoreMachine

CYCLES = 0xFF  # ARMv7's number for the cycle counter
RDPMC = 2  # in config1
NO_SUCH_REGION = 0x30010


class Encoding(NamedTuple):
    config: int
    config1: int = 0
    config2: int = 0


ANYWHERE = Encoding(0x0A)
FIXED = Encoding(FIXED_EVENT)


@dataclass(frozen=True)
class Pmu:
    """An uncore PMU. Its encodings are those that mainline programs rightly too."""

    name: str
    encodings: tuple[Encoding, ...] = (ANYWHERE,)
    functions: tuple[str, ...] = ()  # PCI functions that it needs, on the bus of each socket
    mapped: bool = False  # Its registers are in memory.
    sockets: int = 2

    @property
    def free_running(self) -> bool:
        return "free_running" in self.name


@dataclass(frozen=True)
class Uncore:
    machine: UncoreMachine
    pmus: tuple[Pmu, ...]
    bound: bool = False  # A PCI driver has the functions; otherwise they can only be removed.

    def socket(self, cpu: int) -> int:
        return cpu // self.machine.first_cpu(1)

    def cpus(self, socket: int) -> range:
        return range(self.machine.first_cpu(socket), self.machine.first_cpu(socket + 1))


@dataclass(frozen=True)
class Core:
    machine: ArmMachine
    regions: bool = False

    @property
    def armv7(self) -> bool:
        return self.machine.pmu.startswith("armv7")


Target = Uncore | Core


def _core(name: str, regions: bool = False) -> Core:
    machine = machines.get(name)
    assert isinstance(machine, ArmMachine)
    return Core(machine, regions)


def _timed(machine: UncoreMachine) -> UncoreMachine:
    """Time passes by instructions, so that no load on the host can change a result.

    A busy wait then costs the host: the arguments spare hotplug the longest ones.
    """
    return replace(machine, icount=3,
                   append="rcupdate.rcu_expedited=1 tsc=reliable cpu_init_udelay=0 lpj=4000000")


_CHANNEL = (ANYWHERE, ANYWHERE, ANYWHERE, FIXED)

TARGETS: dict[str, Target] = {
    "snbep": Uncore(_timed(Snbep()), bound=True, pmus=(
        Pmu("uncore_imc_0", _CHANNEL, ("10.0",)),
        Pmu("uncore_r3qpi_0", (ANYWHERE, Encoding(0x13), Encoding(0x10)), ("13.5",)),
        Pmu("uncore_qpi_0", (ANYWHERE, Encoding(0x200038, 1, 3), Encoding(0x200038, 2, 3)),
            ("08.2", "08.6")),
        Pmu("uncore_cbox_1", (ANYWHERE, Encoding(0x11), Encoding(0x1B), Encoding(0x334, 1 << 18),
                              Encoding(0x334, 2 << 18))),
        Pmu("uncore_ubox", _CHANNEL))),
    "dmr": Uncore(_timed(Dmr()), pmus=(
        Pmu("uncore_imc_0", _CHANNEL, mapped=True),
        Pmu("uncore_santa", mapped=True),
        Pmu("uncore_ula_0", functions=("01.1",)),
        Pmu("uncore_iio_free_running_0", (Encoding(0x10FF), Encoding(0x21FF), Encoding(0x32FF)),
            mapped=True, sockets=1))),
    "spr": Uncore(_timed(Spr(cores=2)), pmus=(
        Pmu("uncore_imc_1", _CHANNEL, mapped=True),
        Pmu("uncore_upi_0", functions=("01.1",)))),
    "cortex-a15": _core("cortex-a15"),
    "krait": _core("krait", regions=True),
    "cortex-a53": _core("cortex-a53"),
}


def for_flavor(target: Target, flavor: str) -> Target:
    """A debug kernel needs a faster CPU, or it spends its time on ticks."""
    if "debug" not in flavor:
        return target
    if isinstance(target, Core):
        return replace(target, machine=replace(target.machine, icount=2))
    return replace(target, machine=replace(target.machine, icount=0))


def ns_per_instruction(machine: Machine) -> int:
    return 1 << (machine.icount or 0)
