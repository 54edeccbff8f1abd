# SPDX-License-Identifier: GPL-2.0
"""Diamond Rapids.

Intel's event list gives the events and their counters. Unit types, control bits, the global
freeze and the free-running counters are public only through Intel's Linux patches. No real table
is public: addresses, unit counts and the choice of MMIO or PCI are made up.
"""

from collections import Counter as Tally
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any

from pmusim.machines.x86_discovery import (
    CONTROL, MMIO_WINDOW, TABLE_SLICE, Table, Unit, UnitType, discovered_hardware)
from pmusim.machines.x86_hardware import (
    Box, Constraint, Counter, Hardware, Kind, Register, Role, Space, UncoreMachine, Window, bits,
    pci_address, uncore_bus)

EXTENDED = CONTROL | bits(63, 32)
THREAD_FILTER = 1 << 16
PCIE = CONTROL | bits(55, 32)

TYPES = {
    4: UnitType("pcu"),
    5: UnitType("ubox"),
    6: UnitType("imc", clock=(0x10, 0x18),
                memory_reads=(0xC504, 0xCF04), memory_writes=(0xCA04, 0xCF04)),
    19: UnitType("mse"),
    23: UnitType("sca", EXTENDED),
    24: UnitType("cxlcm", CONTROL | 1 << 21 | bits(35, 32),
                 constraints=(Constraint(0x02, 0x0F), Constraint(0x41, 0xF0))),
    30: UnitType("hamvf", EXTENDED),
    31: UnitType("cbo", EXTENDED | THREAD_FILTER, constraints=(Constraint(0x36, 0x1),)),
    32: UnitType("santa", CONTROL | THREAD_FILTER),
    33: UnitType("cncu"),
    34: UnitType("sncu"),
    35: UnitType("ula", EXTENDED),
    36: UnitType("dda", EXTENDED),
    37: UnitType("sb2ucie"),
    38: UnitType("sbo", EXTENDED | THREAD_FILTER),
    43: UnitType("ubr", EXTENDED),
    45: UnitType("pcie4", PCIE),
    46: UnitType("crs"),
    47: UnitType("cpc", EXTENDED),
    48: UnitType("itc", EXTENDED),
    49: UnitType("otc", EXTENDED),
    50: UnitType("cms"),
    51: UnitType("pcie6", PCIE),
}
TYPE_ID = {design.name: number for number, design in TYPES.items()}

IMH_UNITS = ("imc", "imc", "pcu", "ubox", "mse", "sca", "cxlcm", "hamvf", "ula", "ubr", "pcie4",
             "crs", "cpc", "itc", "itc", "itc", "itc", "otc", "cms", "pcie6")
CBB_UNITS = ("cbo", "cbo", "santa", "cncu", "sncu", "dda", "sb2ucie", "sbo")
IMH_PADDING = ("imc", "sca", "hamvf", "cms")
CBB_PADDING = ("cbo",)
PCI_UNITS = ("ula", "ubr", "pcie4")
UNUSABLE_UNITS = ("mse", "sb2ucie")  # listed, but touching them is reported
EIGHT_COUNTERS = ("imc", "cxlcm")
SECOND_IMH_IDS = 0x8000

HIOP_BASE = 0x1FFF_F6AE_7000
HIOP_OFFSETS = (0x0, 0x8000, 0x18000, 0x20000)
_FREE_RUNNING = [(first + 8 * n, (umask + n) << 8 | 0xFF)
                 for first, umask, count in ((0x4D40, 0x10, 8), (0x6B00, 0x20, 8),
                                             (0x6B60, 0x30, 8), (0x6BB0, 0x40, 1))
                 for n in range(count)]
HIOP = Kind("iio_free_running",
            tuple(Counter(48, event, free_running=True) for _, event in _FREE_RUNNING),
            tuple(Register(Role.COUNTER, offset, 8, n)
                  for n, (offset, _) in enumerate(_FREE_RUNNING)))


def _populate(table: Table, names: tuple[str, ...], first_id: int) -> Table:
    seen: Tally[str] = Tally()
    units = []
    for slot, name in enumerate(names):
        unit = Unit(TYPE_ID[name], first_id + seen[name], table.unit_address(slot),
                    counters=8 if name in EIGHT_COUNTERS else 4,
                    backed=name not in UNUSABLE_UNITS)
        if name in PCI_UNITS and table.function is not None:
            address = table.function + pci_address(0, 0, 1 + PCI_UNITS.index(name), 0x400)
            unit = replace(unit, access=Space.PCI, address=address)
        units.append(unit)
        seen[name] += 1
    return replace(table, units=tuple(units))


@dataclass(frozen=True)
class Dmr(UncoreMachine):
    """Each socket has two I/O and memory hubs (IMH), and each die is a compute block (CBB)."""

    name: str = "dmr"
    summary: str = "Diamond Rapids: two sockets, every unit type, found by discovery"
    family: int = 19
    model: int = 1
    units: int = 0  # pad the tables evenly to about this many units in all
    frozen: bool = True  # the global freeze, at power-on
    custom_tables: tuple[Table, ...] | None = None  # usually an edited tables()

    def tables(self) -> tuple[Table, ...]:
        """Socket by socket: IMH 0, IMH 1, then one CBB for each die."""
        if self.custom_tables is not None:
            return self.custom_tables
        per_table = self.units // (self.sockets * (2 + self.dies))
        imh, cbb = ((*names, *islice(cycle(padding), max(0, per_table - len(names))))
                    for names, padding in ((IMH_UNITS, IMH_PADDING), (CBB_UNITS, CBB_PADDING)))
        bases = iter(range(MMIO_WINDOW.start, MMIO_WINDOW.start + MMIO_WINDOW.size, TABLE_SLICE))
        tables = []
        for socket in range(self.sockets):
            for hub in range(2):
                function = pci_address(uncore_bus(socket), 1 + hub, 0)
                tables.append(_populate(Table(socket, next(bases), (), function), imh,
                                        hub * SECOND_IMH_IDS))
            tables += [_populate(Table(socket, next(bases), (), die=die), cbb, 0)
                       for die in range(self.dies)]
        return tuple(tables)

    def with_table(self, index: int, table: Table) -> "Dmr":
        """This machine with one of its tables() replaced."""
        tables = list(self.tables())
        tables[index] = table
        return replace(self, custom_tables=tuple(tables))

    def with_unit(self, index: int, name: str, unit_id: int, **changes: Any) -> "Dmr":
        """This machine with fields of a unit in one of its tables() changed."""
        table = self.tables()[index]
        return self.with_table(index, replace(table, units=tuple(
            replace(unit, **changes) if (unit.type, unit.id) == (TYPE_ID[name], unit_id) else unit
            for unit in table.units)))

    def keeping(self, *names: str) -> "Dmr":
        """This machine with only the units of some types, which loads much faster."""
        wanted = {TYPE_ID[name] for name in names}
        return replace(self, custom_tables=tuple(
            replace(table, units=tuple(unit for unit in table.units if unit.type in wanted))
            for table in self.tables()))

    def hardware(self) -> Hardware:
        hardware = discovered_hardware(self.tables(), TYPES, device_id=0x09A1, msr=0x710)
        hardware.frozen = self.frozen
        # Where another socket has its free-running counters is not public.
        hardware.boxes += [Box(HIOP, n, 0, Space.MMIO, HIOP_BASE + offset)
                           for n, offset in enumerate(HIOP_OFFSETS)]
        hardware.windows.append(Window(Space.MMIO, HIOP_BASE & ~bits(23, 0), 1 << 24))
        return hardware
