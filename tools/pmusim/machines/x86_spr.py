# SPDX-License-Identifier: GPL-2.0
"""Sapphire Rapids: only memory channels and UPI links.

PCM gives the channels' layout, the links' places and the memory controller's base registers. The
links' device IDs and register offsets, and the free-running counters, come from Linux.
"""

from dataclasses import dataclass, replace

from pmusim.machines.x86_discovery import (
    CONTROL, GLOBAL, MMIO_WINDOW, TABLE_SLICE, Table, Unit, UnitType, discovered_hardware,
    unit_kind)
from pmusim.machines.x86_hardware import (
    Box, Constant, Counter, Function, Hardware, Kind, Register, Role, Space, UncoreMachine, bits,
    pci_address, uncore_bus)

CHANNELS = 2
LINKS = 4
IMC_TYPE = 6
IMC = UnitType("imc", clock=(0x54, 0x38),
               memory_reads=(0xCF05, 0xFF05), memory_writes=(0xF005, 0xFF05))
UPI = unit_kind(UnitType("upi", CONTROL | bits(55, 32)), Space.PCI, 4, 48, 0x38, 0x08)
M3UPI = unit_kind(UnitType("m3upi", CONTROL | bits(55, 32)), Space.PCI, 4, 48, 0x38, 0x08)
UPI_LINK_STATUS = 0x120
GLOBAL_CONTROL = 0x2FF0  # the MSR that PCM freezes a socket with

# kind, device of link 0, device ID, offset of the unit control
LINK_BOXES = ((UPI, 1, 0x3241, 0x318), (M3UPI, 5, 0x3246, 0xA0))

_FREE_RUNNING = ((0x22B0, 0x10FF), (0x2318, 0x20FF), (0x2320, 0x21FF))
CONTROLLER = Kind("imc_free_running",
                  tuple(Counter(48, event, free_running=True) for _, event in _FREE_RUNNING),
                  tuple(Register(Role.COUNTER, offset, 8, n)
                        for n, (offset, _) in enumerate(_FREE_RUNNING)))


def _add_memory_controller(hardware: Hardware, socket: int) -> None:
    """Its address is in two registers of a UBox function."""
    function = pci_address(uncore_bus(socket), 0, 1)
    base, offset = _table(socket).base + TABLE_SLICE // 4, 0x10_0000
    hardware.functions.append(Function(function, 0x3251))
    hardware.constants += [Constant(Space.PCI, function + 0xD0, base >> 23),
                           Constant(Space.PCI, function + 0xD8, offset >> 12)]
    hardware.boxes.append(Box(CONTROLLER, 0, socket, Space.MMIO, base + offset))


def _table(socket: int) -> Table:
    table = Table(socket, MMIO_WINDOW.start + socket * TABLE_SLICE, (),
                  pci_address(uncore_bus(socket), 0, 2))
    return replace(table, units=tuple(
        Unit(IMC_TYPE, n, table.unit_address(n), control_offset=0x40, counter_offset=0x08)
        for n in range(CHANNELS)))


@dataclass(frozen=True)
class Spr(UncoreMachine):
    name: str = "spr"
    summary: str = "Sapphire Rapids: two sockets, memory channels and UPI links only"
    model: int = 143
    cores: int = 1

    def hardware(self) -> Hardware:
        hardware = discovered_hardware(tuple(map(_table, range(self.sockets))), {IMC_TYPE: IMC},
                                       device_id=0x09A7)
        for socket in range(self.sockets):
            bus = uncore_bus(socket)
            hardware.add_socket_identity(Function(pci_address(bus, 0, 0), 0x3250), socket,
                                         node_id=0xC0, node_map=0xD4)
            hardware.boxes.append(Box(GLOBAL, socket, socket, Space.MSR, GLOBAL_CONTROL))
            _add_memory_controller(hardware, socket)
            for kind, first_device, device_id, offset in LINK_BOXES:
                for link in range(LINKS):
                    address = pci_address(bus, first_device + link, 1)
                    hardware.functions.append(Function(address, device_id, express=True))
                    hardware.boxes.append(Box(kind, link, socket, Space.PCI, address + offset))
                    if kind is UPI:
                        hardware.constants.append(Constant(Space.PCI, address + UPI_LINK_STATUS, 0))
        return hardware
