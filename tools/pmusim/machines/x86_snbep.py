# SPDX-License-Identifier: GPL-2.0
"""Sandy Bridge-EP, from Intel's uncore guide (327043), its event list, PCM and LIKWID."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pmusim.machines.x86_hardware import (
    CLOCK_ENABLE, FIXED_EVENT, Box, BoxControl, Constraint, Counter, FilterUse, Function, Habit,
    Hardware, Kind, Register, Role, Space, UncoreMachine, Window, bits, pci_address, uncore_bus)

CLEAR = 1 << 17
THREAD_FILTER = 1 << 19
EXTENSION = 1 << 21
ENABLE = 1 << 22
COMMON = bits(7, 0) | CLEAR | 1 << 18 | ENABLE | 1 << 23
CONTROL = COMMON | bits(15, 8) | bits(31, 24)
EVENT = bits(7, 0) | EXTENSION

BOX_CONTROL = BoxControl(freeze=1 << 8, allow_freeze=1 << 16, clear_controls=1, clear_counters=2)
QPI_DEVICES = frozenset({0x3C41, 0x3C42})
QPI_MATCH_DEVICES = frozenset({0x3C86, 0x3C96})
QPI_MATCH_FUNCTION = pci_address(0, 0, 6) - pci_address(0, 0, 2)


def _general(count: int, width: int) -> tuple[Counter, ...]:
    return (Counter(width, enable=ENABLE, clear=CLEAR),) * count


def _box_control(offset: int, size: int, clears: int = bits(1, 0)) -> Register:
    return Register(Role.BOX_CONTROL, offset, size, readable=False,
                    valid=BOX_CONTROL.freeze | BOX_CONTROL.allow_freeze | clears)


def _overlooking(habits: frozenset[Habit], kind: Kind) -> Kind:
    return replace(kind, registers=tuple(
        replace(register, readable=Habit.READS_BOX_CONTROL in habits,
                ignored=bits(1, 0) if Habit.RESETS_IMC in habits else 0)
        if register.role is Role.BOX_CONTROL else register for register in kind.registers))


def _msr_counters(control: int, count: int, valid: int, locked: int = 0) -> list[Register]:
    return [register for n in range(count) for register in (
        Register(Role.CONTROL, control + n, 8, n, valid, locked=locked),
        Register(Role.COUNTER, control + 6 + n, 8, n))]


def _only_on(counters: int, events: Iterable[int]) -> tuple[Constraint, ...]:
    return tuple(Constraint(event, counters) for event in events)


def _pci_kind(name: str, count: int, width: int, *extra: Register, valid: int = CONTROL,
              clears: int = bits(1, 0)) -> Kind:
    registers = [_box_control(0xF4, 4, clears), Register(Role.STATUS, 0xF8), *extra]
    for n in range(count):
        registers += [Register(Role.CONTROL, 0xD8 + 4 * n, 4, n, valid),
                      Register(Role.COUNTER, 0xA0 + 8 * n, 8, n)]
    return Kind(name, _general(count, width), tuple(registers), BOX_CONTROL)


UBOX = Kind(
    "ubox",
    (*_general(2, 44), Counter(44, FIXED_EVENT, CLOCK_ENABLE)),
    (*_msr_counters(0xC10, 2, COMMON | bits(15, 8) | bits(28, 24)),
     Register(Role.CONTROL, 0xC08, 8, 2, CLOCK_ENABLE),
     Register(Role.COUNTER, 0xC09, 8, 2),
     Register(Role.STATUS, 0xC15, 8)))

_NODE_MATCH = 0x4000
_OPCODE_MATCH = 0x0100
CBOX = Kind(
    "cbox",
    _general(4, 44),
    (_box_control(0xD04, 8),
     *_msr_counters(0xD10, 4, CONTROL | THREAD_FILTER),
     Register(Role.FILTER, 0xD14, 8, valid=bits(4, 0) | bits(31, 10))),
    BOX_CONTROL,
    filter_uses=(
        FilterUse(THREAD_FILTER, THREAD_FILTER, 0, bits(4, 0)),
        FilterUse(EVENT, 0x34, 0, bits(22, 18), required=True),
        *(FilterUse(EVENT | _NODE_MATCH, event | _NODE_MATCH, 0, bits(17, 10))
          for event in (0x34, 0x35, 0x36, 0x37)),
        *(FilterUse(EVENT | _OPCODE_MATCH, event | _OPCODE_MATCH, 0, bits(31, 23))
          for event in (0x35, 0x36))),
    constraints=(
        *_only_on(0b0001, [0x11, 0x36]),
        # Intel's list adds 0x03, 0x06 and 0x14, which no other source has.
        *_only_on(0b0011, [0x02, 0x04, 0x05, 0x07, 0x12, 0x13, 0x21, *range(0x31, 0x36), 0x37,
                           0x39]),
        *_only_on(0b1100, range(0x1B, 0x1F)),
        *_only_on(0b1110, [0x1F])))


def _pcu(locked: bool) -> Kind:
    valid = COMMON | bits(15, 14) | EXTENSION | bits(28, 24) | bits(31, 30)
    return Kind(
        "pcu",
        _general(4, 48),
        (_box_control(0xC24, 8),
         *_msr_counters(0xC30, 4, valid, EXTENSION if locked else 0),
         Register(Role.FILTER, 0xC34, 8, valid=bits(31, 0)),
         Register(Role.STATUS, 0xC35, 8)),
        BOX_CONTROL,
        filter_uses=(
            *(FilterUse(EVENT, 0x0B + band, 0, 0xFF << 8 * band) for band in range(4)),
            *(FilterUse(EVENT, demotions, 0, 0xFF) for demotions in range(0x1E, 0x26))))


_HA_FILTERS = (bits(31, 6), bits(13, 0), bits(5, 0))
HA = replace(
    _pci_kind("ha", 4, 48, *(Register(Role.FILTER, 0x40 + 4 * n, 4, n, valid)
                             for n, valid in enumerate(_HA_FILTERS))),
    filter_uses=tuple(FilterUse(EVENT, 0x20, n, valid) for n, valid in enumerate(_HA_FILTERS)))

IMC = replace(
    _pci_kind("imc", 4, 48, Register(Role.CONTROL, 0xF0, 4, 4, CLOCK_ENABLE | 1 << 19),
              Register(Role.COUNTER, 0xD0, 8, 4), clears=0),
    counters=(*_general(4, 48), Counter(48, FIXED_EVENT, CLOCK_ENABLE, clear=1 << 19)),
    memory_reads=(0x0104, 0x0304, 0x0F04),
    memory_writes=(0x0404, 0x0C04, 0x0F04))

QPI = replace(
    _pci_kind("qpi", 4, 48, *(Register(Role.FILTER, QPI_MATCH_FUNCTION + offset, 4, n)
                              for n, offset in enumerate((0x228, 0x22C, 0x238, 0x23C))),
              valid=CONTROL | EXTENSION),
    filter_uses=tuple(FilterUse(EVENT, EXTENSION | 0x38, n, bits(31, 0)) for n in range(4)))

R2PCIE = replace(_pci_kind("r2pcie", 4, 44), constraints=(
    *_only_on(0b01, [0x12, 0x23, 0x25]), *_only_on(0b11, [0x10, 0x26, 0x32, 0x33, 0x34])))

R3QPI = replace(_pci_kind("r3qpi", 3, 44), constraints=(
    *_only_on(0b01, [0x13]),
    *_only_on(0b11, [0x10, 0x11, 0x12, 0x20, 0x21, 0x22, *range(0x31, 0x35), 0x36, 0x37])))

# kind, id, device, function, device ID
PCI_BOXES = (
    (HA, 0, 0x0E, 1, 0x3C46),
    (IMC, 0, 0x10, 0, 0x3CB0), (IMC, 1, 0x10, 1, 0x3CB1),
    (IMC, 2, 0x10, 4, 0x3CB4), (IMC, 3, 0x10, 5, 0x3CB5),
    (QPI, 0, 0x08, 2, 0x3C41), (QPI, 1, 0x09, 2, 0x3C42),
    (R2PCIE, 0, 0x13, 1, 0x3C43),
    (R3QPI, 0, 0x13, 5, 0x3C44), (R3QPI, 1, 0x13, 6, 0x3C45),
)


@dataclass(frozen=True)
class Snbep(UncoreMachine):
    """There is one CBo for each core."""

    name: str = "snbep"
    summary: str = "Sandy Bridge-EP: two sockets, every uncore box"
    model: int = 45
    pcu_locked: bool = False  # setting bit 21 of a PCU control raises #GP

    def hardware(self) -> Hardware:
        hardware = Hardware(windows=[Window(Space.MSR, 0xC00, 0x200)])
        pcu = _pcu(self.pcu_locked)
        for socket in range(self.sockets):
            bus = uncore_bus(socket)
            hardware.add_socket_identity(Function(pci_address(bus, 0x0B, 0), 0x3CE0), socket,
                                         node_id=0x40, node_map=0x54)
            hardware.boxes += [Box(kind, 0, socket, Space.MSR, 0) for kind in (UBOX, pcu)]
            hardware.boxes += [Box(CBOX, core, socket, Space.MSR, 0x20 * core)
                               for core in range(self.cores)]
            for kind, number, device, function, device_id in PCI_BOXES:
                address = pci_address(bus, device, function)
                hardware.boxes.append(Box(kind, number, socket, Space.PCI, address))
                hardware.functions.append(Function(address, device_id))
            hardware.functions += [
                Function(pci_address(bus, 0x08 + link, 6), device_id, express=True)
                for link, device_id in enumerate(sorted(QPI_MATCH_DEVICES))]
        kinds = {box.kind: _overlooking(self.habits, box.kind) for box in hardware.boxes}
        hardware.boxes = [replace(box, kind=kinds[box.kind]) for box in hardware.boxes]
        return hardware
