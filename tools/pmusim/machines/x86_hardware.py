# SPDX-License-Identifier: GPL-2.0
"""The vocabulary in which a machine describes its uncore to the QEMU model.

The model knows no processor. It reads these classes as JSON (qemu/x86_64/description.c).
"""

import json
from base64 import b64encode
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import Any

from pmusim.machine import Machine
from series import trees

INTEL = 0x8086
ALL_DIES = -1
ALL_BITS = (1 << 64) - 1
FIXED_EVENT = 0xFF
CLOCK_ENABLE = 1 << 22


class Habit(Enum):
    """What mainline does against the documents without harm, and the patch that ends it.

    Strictness overlooks a habit only in a kernel that comes before that patch.
    """

    READS_BOX_CONTROL = ("perf/x86/intel/uncore: "
                         "Don't read the write-only Sandy Bridge-EP box control")
    RESETS_IMC = "perf/x86/intel/uncore: Don't set reserved bits of the SNB-EP iMC"


def bits(high: int, low: int) -> int:
    return (1 << high + 1) - (1 << low)


def pci_address(bus: int, device: int, function: int, offset: int = 0) -> int:
    """A configuration-space address, packed as in a discovery table."""
    return bus << 20 | device << 15 | function << 12 | offset


def uncore_bus(socket: int) -> int:
    return 0x3F + 0x40 * socket


class Space(int, Enum):
    """Numbered as the access kinds of a discovery table."""

    MSR = 0
    MMIO = 1
    PCI = 2


class Role(str, Enum):
    BOX_CONTROL = "box-control"
    GLOBAL_CONTROL = "global-control"
    CONTROL = "control"
    COUNTER = "counter"
    FILTER = "filter"
    STATUS = "status"


@dataclass(frozen=True)
class Register:
    role: Role
    offset: int  # from the box's base
    size: int = 4  # bytes
    index: int = 0  # which counter or filter
    valid: int = ALL_BITS  # setting any other bit is reported...
    ignored: int = 0  # ...unless it is one of these
    locked: int = 0  # setting one of these raises #GP
    readable: bool = True


@dataclass(frozen=True)
class Counter:
    width: int
    event: int = 0  # what a fixed or free-running counter counts; 0 for a general one
    enable: int = 0  # the control's enable bit; without one, a non-zero low half enables
    clear: int = 0  # the control's bit that clears the counter
    free_running: bool = False


@dataclass(frozen=True)
class FilterUse:
    """Events with `control & mask == match` depend on `bits` of filter `index`."""

    mask: int
    match: int
    index: int
    bits: int
    required: bool = False  # with none of the bits set, the event counts nothing


@dataclass(frozen=True)
class Constraint:
    event: int
    counters: int


@dataclass(frozen=True)
class BoxControl:
    freeze: int = 0
    allow_freeze: int = 0
    clear_controls: int = 0
    clear_counters: int = 0


@dataclass(frozen=True, eq=False)
class Kind:
    """What boxes of one design share. General counters come first."""

    name: str
    counters: tuple[Counter, ...]
    registers: tuple[Register, ...]
    box_control: BoxControl = BoxControl()
    filter_uses: tuple[FilterUse, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    memory_reads: tuple[int, ...] = ()  # controls that count 64-byte reads
    memory_writes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Box:
    kind: Kind
    id: int
    socket: int
    space: Space
    base: int
    die: int = ALL_DIES


@dataclass(frozen=True)
class Constant:
    """A read-only register that belongs to no box."""

    space: Space
    address: int
    value: int
    socket: int = 0  # these two matter for MSRs only
    die: int = ALL_DIES


@dataclass(frozen=True)
class Function:
    """A PCI function. Registers that lie in one that is missing cannot be reached."""

    address: int
    device_id: int
    vendor_id: int = INTEL
    express: bool = False  # has extended configuration space
    table: bytes = b""  # the contents of BAR 0, announced as a discovery table


@dataclass(frozen=True)
class Rom:
    address: int
    contents: bytes


@dataclass(frozen=True)
class Window:
    """Addresses at which an access to no register is reported."""

    space: Space
    start: int
    size: int


@dataclass
class Hardware:
    boxes: list[Box] = field(default_factory=list)
    constants: list[Constant] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    roms: list[Rom] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)
    frozen: bool = False  # the global freeze, at power-on

    def add_socket_identity(self, function: Function, socket: int, node_id: int,
                            node_map: int) -> None:
        """Add the function that ties a bus to its socket. Only Linux describes it."""
        identity_map = sum(node << 3 * node for node in range(8))
        self.functions.append(function)
        self.constants += [Constant(Space.PCI, function.address + node_id, socket),
                           Constant(Space.PCI, function.address + node_map, identity_map)]


def _with_function_zero(functions: list[Function]) -> list[Function]:
    """A device is only found through its function 0: fill in those that are missing."""
    present = {function.address for function in functions}
    missing = {address & ~bits(14, 12) for address in present} - present
    fillers = [Function(address, device_id=0x0001, vendor_id=0x1234) for address in missing]
    return sorted(functions + fillers, key=lambda function: function.address)


def _to_json(value: Any) -> Any:
    return b64encode(value).decode() if isinstance(value, bytes) else vars(value)


@dataclass(frozen=True)
class UncoreMachine(Machine):
    """A PC with an uncore. CPUs are numbered socket by socket, then die by die."""

    name: str = ""
    summary: str = ""
    arch: str = "x86_64"
    command: str = "perf stat -e uncore_imc/cas_count_rd/ sleep 1"
    family: int = 6
    model: int = 0
    sockets: int = 2
    dies: int = 1  # per socket
    cores: int = 2  # per die
    memory_mib: int = 256  # per socket
    hypervisor: bool = False  # admit to being a guest
    strict: bool = True  # False turns strictness reports into notes
    habits: frozenset[Habit] = frozenset()  # to overlook, whatever the kernel
    speedup: int = 1  # multiplies every rate, to bring carries and wraps closer
    quiet_memory: bool = False  # CAS events count little but announced traffic
    absent: frozenset[int] = frozenset()  # PCI device IDs or pci_address()es to leave out

    def hardware(self) -> Hardware:
        raise NotImplementedError

    def first_cpu(self, socket: int, die: int = 0) -> int:
        return (socket * self.dies + die) * self.cores

    def for_kernel(self, tree: str) -> Machine:
        habits = {habit for habit in Habit if trees.precedes(tree, habit.value)}
        return replace(self, habits=self.habits | habits)

    def _cpus(self, socket: int, die: int) -> dict[str, int]:
        """The CPUs that share a box or an MSR."""
        if die == ALL_DIES:
            return {"first_cpu": self.first_cpu(socket), "cpus": self.dies * self.cores}
        return {"first_cpu": self.first_cpu(socket, die), "cpus": self.cores}

    def description(self) -> str:
        hardware = self.hardware()
        kinds = {kind: index for index, kind in
                 enumerate(dict.fromkeys(box.kind for box in hardware.boxes))}
        functions = [function for function in hardware.functions
                     if not {function.address, function.device_id} & self.absent]
        return json.dumps({
            **vars(replace(hardware, functions=_with_function_zero(functions))),
            "kinds": list(kinds),
            "boxes": [{**vars(box), **self._cpus(box.socket, box.die),
                       "kind": kinds[box.kind]} for box in hardware.boxes],
            "constants": [{**vars(constant), **self._cpus(constant.socket, constant.die)}
                          for constant in hardware.constants],
            "strict": self.strict,
            "speedup": self.speedup,
            "quiet_memory": self.quiet_memory,
        }, default=_to_json)

    def qemu_args(self, scratch: Path) -> list[str]:
        path = scratch / "uncore.json"
        path.write_text(self.description())
        args = [
            "-machine", "q35",
            "-cpu", f"qemu64,vendor=GenuineIntel,family={self.family},model={self.model},"
                    f"stepping=7,phys-bits=46,svm=off,"
                    f"hypervisor={'on' if self.hypervisor else 'off'}",
            "-smp", f"sockets={self.sockets},dies={self.dies},cores={self.cores},threads=1",
            "-m", f"{self.sockets * self.memory_mib}M",
        ]
        for socket in range(self.sockets):
            cpus = f"{self.first_cpu(socket)}-{self.first_cpu(socket + 1) - 1}"
            bus = uncore_bus(socket)
            args += [
                "-object", f"memory-backend-ram,id=ram{socket},size={self.memory_mib}M",
                "-numa", f"node,nodeid={socket},cpus={cpus},memdev=ram{socket}",
                "-device", f"pxb-pcie,id=uncore{bus},bus=pcie.0,bus_nr={bus},numa_node={socket}",
            ]
        escaped = str(path).replace(",", ",,")
        return [*args, "-device", f"pmusim-uncore,description={escaped}", *self.args]
