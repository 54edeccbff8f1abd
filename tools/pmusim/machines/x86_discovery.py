# SPDX-License-Identifier: GPL-2.0
"""Discovery tables, and the units that they describe, as PCM and LIKWID read them."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pmusim.machines.x86_hardware import (
    ALL_DIES, CLOCK_ENABLE, FIXED_EVENT, Box, BoxControl, Constant, Constraint, Counter, Function,
    Hardware, Kind, Register, Role, Rom, Space, Window, bits)

PAGE = 0x1000
CONTROL = bits(15, 0) | 1 << 18 | bits(31, 23)
UNIT_CONTROL = BoxControl(freeze=1, clear_controls=1 << 8, clear_counters=1 << 9)
GLOBAL = Kind("global", (), (Register(Role.GLOBAL_CONTROL, 0, 8, valid=1),))
MAX_COUNTERS = 16  # that a unit really has, whatever its entry claims

# Made-up addresses: each table has a slice of this window for itself and its units.
MMIO_WINDOW = Window(Space.MMIO, 1 << 44, 1 << 36)
TABLE_SLICE = 1 << 28
UNIT_SPACING = 0x4000
PCI_HOLE = Window(Space.MMIO, 0xC000_0000, 0x3EC0_0000)  # catches a read past a BAR


@dataclass(frozen=True)
class UnitType:
    """What a table does not say about a unit."""

    name: str
    valid: int = CONTROL
    clock: tuple[int, int] | None = None  # offsets of its control and counter
    constraints: tuple[Constraint, ...] = ()
    memory_reads: tuple[int, ...] = ()
    memory_writes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Unit:
    """A table entry. Any field may be nonsense."""

    type: int
    id: int
    address: int
    access: int = Space.MMIO
    counters: int = 4
    width: int = 48
    control_offset: int = 0xA0
    counter_offset: int = 0x20
    backed: bool = True  # False: the entry has no hardware behind it
    actual: "Unit | None" = None  # the hardware, where the entry misdescribes it

    def entry(self) -> bytes:
        layout = (self.counters | self.control_offset << 8 | self.width << 16
                  | self.counter_offset << 24 | self.access << 62)
        return struct.pack("<3Q", layout, self.address, self.type | self.id << 16)


@dataclass(frozen=True)
class Table:
    """A table in a BAR of a PCI function or, without one, behind an MSR of one die."""

    socket: int
    base: int  # of its slice of MMIO_WINDOW; the global control is here
    units: tuple[Unit, ...]
    function: int | None = None
    die: int = ALL_DIES
    stride: int = 4  # what the global entry claims; entries are never closer than 3 words
    slots: int | None = None  # what the global entry claims, if not len(units)
    size: int | None = None  # cut or pad the table to this many bytes
    raw: bytes | None = None  # use these bytes instead

    def unit_address(self, slot: int) -> int:
        return self.base + UNIT_SPACING * (slot + 1)

    def contents(self) -> bytes:
        slots = len(self.units) if self.slots is None else self.slots
        if slots > bits(9, 0):
            raise ValueError(f"a discovery table cannot hold {slots} units")
        head = struct.pack("<3Q", self.stride << 8 | slots << 16 | Space.MMIO << 62, self.base, 0)
        entries = [head, *(unit.entry() for unit in self.units)]
        table = self.raw or b"".join(entry.ljust(8 * self.stride, b"\0") for entry in entries)
        size = self.size or max(PAGE, 1 << (len(table) - 1).bit_length())
        return table[:size].ljust(size, b"\0")


@cache
def unit_kind(design: UnitType, space: Space, count: int, width: int, control_offset: int,
              counter_offset: int) -> Kind:
    is_msr = space == Space.MSR
    # PCM has 4 for a memory channel; for other MMIO units with a narrow control, only Linux does.
    control_size = 4 if space == Space.MMIO and design.valid <= bits(31, 0) else 8
    control_step, counter_step = (1, 1) if is_msr else (control_size, 8)
    counters = [Counter(width)] * count
    registers = [Register(Role.BOX_CONTROL, 0, 8 if is_msr else 4, valid=1 | bits(9, 8))]
    for n in range(count):
        registers += [
            Register(Role.CONTROL, control_offset + control_step * n, control_size, n,
                     design.valid),
            Register(Role.COUNTER, counter_offset + counter_step * n, 8, n)]
    if design.clock:
        counters.append(Counter(48, FIXED_EVENT, CLOCK_ENABLE))
        registers += [Register(Role.CONTROL, design.clock[0], 4, count, CLOCK_ENABLE),
                      Register(Role.COUNTER, design.clock[1], 8, count)]
    return Kind(design.name, tuple(counters), tuple(registers), UNIT_CONTROL, (),
                design.constraints, design.memory_reads, design.memory_writes)


def _add_unit(hardware: Hardware, table: Table, unit: Unit, design: UnitType) -> None:
    space = Space(unit.access)
    kind = unit_kind(design, space, min(unit.counters, MAX_COUNTERS),
                     unit.width if 1 <= unit.width <= 64 else 48,
                     unit.control_offset, unit.counter_offset)
    hardware.boxes.append(Box(kind, unit.id, table.socket, space, unit.address, table.die))
    function = unit.address & ~bits(11, 0)
    if space == Space.PCI and all(function != other.address for other in hardware.functions):
        # No unit's device ID is public, and nothing looks at it.
        hardware.functions.append(Function(function, 0xFF00 | unit.type & 0xFF, express=True))


def discovered_hardware(tables: tuple[Table, ...], types: Mapping[int, UnitType], device_id: int,
                        msr: int = 0) -> Hardware:
    """The tables, their global controls and every unit that is backed."""
    hardware = Hardware(windows=[MMIO_WINDOW, PCI_HOLE])
    for number, table in enumerate(tables):
        hardware.boxes.append(Box(GLOBAL, number, table.socket, Space.MMIO, table.base, table.die))
        if table.function is None:
            address = table.base + TABLE_SLICE // 2
            hardware.roms.append(Rom(address, table.contents()))
            hardware.constants.append(Constant(Space.MSR, msr, address, table.socket, table.die))
        else:
            hardware.functions.append(
                Function(table.function, device_id, express=True, table=table.contents()))
        for unit in (entry.actual or entry for entry in table.units):
            if unit.backed and unit.address and unit.access <= max(Space):
                _add_unit(hardware, table, unit,
                          types.get(unit.type, UnitType(f"type_{unit.type}")))
    return hardware
