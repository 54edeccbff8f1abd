# SPDX-License-Identifier: GPL-2.0
"""What the steps so far, with their results on the series, have asked of the kernel."""

from dataclasses import dataclass, field
from enum import Enum, auto

from .script import SHORT_MS, Outcome, Step
from .targets import RDPMC, Core, Target, Uncore

SOFTWARE = "software"


class Past(Enum):
    """Something that has happened to a unit in this episode."""

    OUTAGE = auto()  # It lost its socket, a device or its power while it had events.
    REPLUGGED = auto()
    TAMPERED = auto()
    WRITER_EXECUTED = auto()  # A task that could write to it has started another program.
    REGROUPED = auto()  # Its events changed their CPU or their context, or lost their leader.


@dataclass(eq=False)
class Unit:
    """Events that compete for counters: those of one uncore box, or all of an ARM PMU's."""

    pmu: str
    socket: int = 0
    events: list["Event"] = field(default_factory=list)  # those that are open
    ever_opened: int = 0
    missing: set[str] = field(default_factory=set)  # devices
    past: set[Past] = field(default_factory=set)
    disturbed: bool = False  # Another tool has stopped it, and it has not been idle since.
    diverged: bool = False  # The two kernels no longer hold the same events in the same state.

    def hardware(self) -> list["Event"]:
        return [event for event in self.events if not event.software]


@dataclass(eq=False)
class Event:
    step: Step  # its open
    unit: Unit
    leader: "Event | None"
    on: bool
    enable_on_exec: bool
    may_write: bool  # It has met ARMv7's conditions for user access.
    mapped: bool = False

    @property
    def software(self) -> bool:
        return self.step.word("pmu") == SOFTWARE

    @property
    def of_task(self) -> bool:
        return "cpu" not in self.step.arguments

    @property
    def wants_access(self) -> bool:
        return not self.software and self.of_task and bool(self.step["config1"] & RDPMC)

    @property
    def head(self) -> "Event":
        return self.leader or self

    @property
    def enabled(self) -> bool:
        return self.on and self.head.on


class State:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.events: dict[int, Event] = {}  # by slot
        self.units: dict[tuple[str, int], Unit] = {}
        self.offline: set[int] = set()
        self.interval = SHORT_MS
        self.user = 0
        self.access_level = 0

    def group(self, event: Event) -> list[Event]:
        return [other for other in self.events.values() if other.head is event.head]

    def unit(self, step: Step) -> Unit | None:
        """The unit that a step is about, if it is about one."""
        if step.verb != "open" and "slot" in step.arguments:
            return self.events[step["slot"]].unit if step["slot"] in self.events else None
        if step.word("pmu") == SOFTWARE and (leader := self.leader(step)):
            return leader.unit
        if "pmu" not in step.arguments:
            return None
        socket = self.target.socket(step["cpu"]) if isinstance(self.target, Uncore) else 0
        return self.units.setdefault((step.word("pmu"), socket), Unit(step.word("pmu"), socket))

    def leader(self, step: Step) -> Event | None:
        return self.events.get(step["leader"]) if "leader" in step.arguments else None

    def socket_is_online(self, socket: int) -> bool:
        return not (isinstance(self.target, Uncore)
                    and self.offline >= set(self.target.cpus(socket)))

    def is_present(self, unit: Unit) -> bool:
        return not unit.missing and self.socket_is_online(unit.socket)

    def _grants_writes(self, step: Step) -> bool:
        leader = self.leader(step)
        return (isinstance(self.target, Core) and self.target.armv7 and self.access_level == 2
                and not self.user and step.word("pmu") != SOFTWARE and step["config1"] == RDPMC
                and not (leader and leader.step["inherit"])
                and not {"cpu", "inherit", "enable_on_exec", "period"} & set(step.arguments))

    def _open(self, step: Step, unit: Unit) -> None:
        leader = self.leader(step)
        event = Event(step, unit, leader, not step["disabled"], bool(step["enable_on_exec"]),
                      self._grants_writes(step))
        if leader and leader.unit is not unit:  # A software group moves to its first real PMU.
            unit.past |= leader.unit.past | {Past.REGROUPED}
            unit.diverged |= leader.unit.diverged
            for member in self.group(leader):
                member.unit.events.remove(member)
                member.unit = unit
                unit.events.append(member)
        self.events[step["slot"]] = event
        unit.events.append(event)
        unit.ever_opened += 1

    def _orphan_siblings(self, leader: Event) -> None:
        for event in self.events.values():
            if event.leader is leader:
                event.leader = None
                event.unit.past.add(Past.REGROUPED)

    def _close(self, slot: int) -> None:
        event = self.events.pop(slot)
        event.unit.events.remove(event)
        self._orphan_siblings(event)

    def _ioctl(self, step: Step) -> None:
        event = self.events[step["slot"]]
        request = step.word("request")
        if request in ("enable", "disable", "refresh"):
            whole = step["group"] and request != "refresh"
            for member in self.group(event) if whole else [event]:
                member.on = request != "disable"

    def _exec(self) -> None:
        for event in self.events.values():
            if event.of_task and event.enable_on_exec:
                event.on, event.enable_on_exec = True, False
            event.mapped = False
            if event.may_write:
                event.unit.past.add(Past.WRITER_EXECUTED)
            if event.may_write or event.of_task and event.step["remove_on_exec"]:
                event.on = False
                self._orphan_siblings(event)

    def _take_offline(self, cpu: int) -> None:
        self.offline.add(cpu)
        for unit in self.units.values():
            if unit.events:
                unit.past.add(Past.REGROUPED if self.socket_is_online(unit.socket) else Past.OUTAGE)

    def _tamper(self, step: Step, unit: Unit) -> None:
        whole_socket = step.verb == "freeze-socket"
        if isinstance(self.target, Uncore) and whole_socket:
            for pmu in self.target.pmus:
                self.units.setdefault((pmu.name, unit.socket), Unit(pmu.name, unit.socket))
        for other in self.units.values():
            if other is unit or whole_socket and other.socket == unit.socket:
                other.past.add(Past.TAMPERED)
                other.disturbed |= step.verb != "leave-counting"

    def _plug(self, step: Step, unit: Unit) -> None:
        unit.past |= {Past.REPLUGGED, Past.OUTAGE} if unit.events else {Past.REPLUGGED}
        unit.missing ^= {step.word("device")}

    def apply(self, step: Step, outcome: Outcome) -> None:
        if outcome.result != "ok":
            return
        match step.verb, self.unit(step):
            case "open", Unit() as unit:
                self._open(step, unit)
            case "close", _:
                self._close(step["slot"])
            case "close-all", _:
                for slot in list(self.events):
                    self._close(slot)
            case "ioctl", _:
                self._ioctl(step)
            case "read-page", _:
                self.events[step["slot"]].mapped = True
            case "exec", _:
                self._exec()
            case "hotplug", _ if step["online"]:
                self.offline.remove(step["cpu"])
            case "hotplug", _:
                self._take_offline(step["cpu"])
            case "suspend", _:
                for unit in self.units.values():
                    unit.past |= {Past.OUTAGE} if unit.events else set()
            case "bind" | "plug", Unit() as unit:
                self._plug(step, unit)
            case "freeze-box" | "freeze-socket" | "clear-controls" | "leave-counting", Unit() as at:
                self._tamper(step, at)
            case "interval", _:
                self.interval = step["ms"]
            case "user", _:
                self.user = step["id"]
            case "user-access", _:
                self.access_level = step["level"]

        for unit in self.units.values():
            unit.disturbed &= any(event.enabled for event in unit.hardware())
