# SPDX-License-Identifier: GPL-2.0
"""The differences from mainline that are meant. CHANGELOG.md has the same sentences."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .compare import DIRECT, OFF, ON, RUNNING, SHARING, STUCK, WAITING, Difference
from .script import Step
from .state import SOFTWARE, Past, State
from .targets import CYCLES, NO_SUCH_REGION, RDPMC, Core, Uncore


@dataclass(frozen=True)
class Change:
    sentence: str
    explains: Callable[[State, Difference], bool]
    machine: str
    example: str  # Steps that show it. An entry that explains nothing there is stale.


def _had(found: Difference, past: Past) -> bool:
    return found.unit is not None and past in found.unit.past


def _outage(state: State, found: Difference) -> bool:
    """Mainline has nothing to compare with, so truth.py says what the events must do."""
    if not (isinstance(state.target, Uncore) and _had(found, Past.OUTAGE)):
        return False
    return found.event is not None or "leader" in found.step.arguments


def _replugged(state: State, found: Difference) -> bool:
    if not (found.step.verb == "open" and found.unit and _had(found, Past.REPLUGGED)):
        return False
    if found.unit.missing:
        return found.series in ("EINVAL", "ENODEV")
    return found.mainline in ("EINVAL", "ENOENT")


def _recovers(state: State, found: Difference) -> bool:
    return _had(found, Past.TAMPERED) and found.mainline == STUCK


def _keeps_state(state: State, found: Difference) -> bool:
    return (_had(found, Past.REGROUPED) and found.event is not None
            and (found.series != OFF) == found.event.enabled
            and (found.mainline in (OFF, WAITING) or found.series == OFF
                 # Mainline starts an orphan at the next reschedule, which may come half way.
                 or (found.mainline, found.series) == (SHARING, RUNNING)))


def _sibling_starts(state: State, found: Difference) -> bool:
    return (found.event is not None and found.event.software and found.event.leader is not None
            and found.mainline == WAITING and found.series != OFF)


def _stays_behind(state: State, found: Difference) -> bool:
    return (_had(found, Past.REGROUPED) and found.event is not None and found.series == OFF
            and not found.event.of_task
            and all(member.software for member in state.group(found.event)))


def _child_time(state: State, found: Difference) -> bool:
    return (found.step.verb == "fork" and found.event is not None
            and bool(found.event.step["inherit"]) and (found.mainline, found.series) == (OFF, ON))


def _column(config: int) -> int:
    return config & ~0xFF0


def _fits(target: Core, steps: list[Step]) -> bool:
    configs = [step["config"] for step in steps if step.word("pmu") != SOFTWARE]
    regions = {config for config in configs if config >> 16}
    cycles = CYCLES if target.armv7 else 0x11
    return (len(configs) - (cycles in configs) <= target.machine.counters
            and configs.count(CYCLES) <= 1 and len(set(map(_column, regions))) == len(regions))


def _group_must_fit(state: State, found: Difference) -> bool:
    leader = state.leader(found.step)
    if not (isinstance(state.target, Core) and leader
            and (found.mainline, found.series) == ("ok", "EINVAL")):
        return False
    counted = [event.step for event in state.group(leader)
               if event is leader or event.on or event.enable_on_exec]
    return not _fits(state.target, [*counted, found.step])


def _shares(state: State, found: Difference) -> bool:
    if not (isinstance(state.target, Core) and found.unit):
        return False
    steps = [event.step for event in found.unit.hardware()]
    if found.step.verb == "open":
        if found.series != "ok":
            return False
        steps.append(found.step)
    configs = Counter(step["config"] for step in steps)
    return any(number > 1 and config >> 16 for config, number in configs.items())


def _refuses(state: State, found: Difference) -> bool:
    return found.step["config"] == NO_SUCH_REGION and found.series == "EINVAL"


def _armv7_access(state: State, found: Difference) -> bool:
    if not isinstance(state.target, Core):
        return False
    if found.step.verb == "user-access":
        return found.series == "ok" and (state.target.armv7 or found.step["level"] == 2)
    writers = [event for event in state.events.values() if event.may_write]
    if found.step.verb == "peek":
        return found.series == "ok" and any(event.mapped or state.access_level == 2
                                            for event in writers)
    if found.step.verb == "read-page":
        return (found.series == DIRECT and state.events[found.step["slot"]] in writers
                and state.access_level == 2)
    return _had(found, Past.WRITER_EXECUTED)


def _access_at_once(state: State, found: Difference) -> bool:
    if not (isinstance(state.target, Core) and not state.target.armv7
            and found.step.verb in ("peek", "read-page")):
        return False
    readers = [event for event in state.events.values() if event.wants_access]
    if found.series == "SIGILL":
        return found.step.verb == "peek" and not any(event.enabled for event in readers)
    return found.mainline == "SIGILL" and bool(state.access_level and readers)


_IMC = "open pmu=uncore_imc_0 config=0x100000a"
_A15 = "open pmu=armv7_cortex_a15"

CHANGES = (
    Change("An uncore event outlives suspend, its socket going offline and the loss of its device. "
           "Its enabled time runs on, and it counts again when its box is back.",
           _outage, "snbep", f"{_IMC} slot=0 cpu=0; suspend; watch"),
    Change("An uncore box that has lost its device refuses new events, but its PMU may stay in "
           "sysfs. It can be opened again when the device returns.",
           _replugged, "snbep",
           "bind device=0000:3f:10.0 pmu=uncore_imc_0 cpu=0 bound=0;"
           "bind device=0000:3f:10.0 pmu=uncore_imc_0 cpu=0 bound=1;"
           f"{_IMC} slot=0 cpu=0; close-all; mainline: reload"),
    Change("Uncore events recover in more cases after another tool has frozen or cleared "
           "registers, such as from a global freeze.",
           _recovers, "spr",
           "freeze-socket pmu=uncore_imc_0 cpu=0 frozen=1;"
           f"{_IMC} slot=0 cpu=0; watch; freeze-socket pmu=uncore_imc_0 cpu=0 frozen=0"),
    Change("An event stays enabled or disabled when hotplug moves it, when its leader is closed, "
           "and when its group gains its first hardware event.",
           _keeps_state, "snbep",
           f"{_IMC} slot=0 cpu=2 disabled=1; hotplug cpu=2 online=0; watch;"
           "hotplug cpu=2 online=1"),
    Change("A software event starts at once in a running group of another software PMU.",
           _sibling_starts, "snbep",
           "open pmu=software slot=0 cpu=0 config=0; open pmu=software slot=1 cpu=0 config=3 "
           "leader=0; watch"),
    Change("A software event that has left an uncore group ends with its CPU, as any other does.",
           _stays_behind, "snbep",
           f"{_IMC} slot=0 cpu=2; open pmu=software slot=1 cpu=2 config=3 leader=0; close slot=0;"
           "hotplug cpu=2 online=0; watch; hotplug cpu=2 online=1"),
    Change("An inherited event's enabled time includes the time that a child waited for a counter.",
           _child_time, "cortex-a15",
           "interval pmu=armv7_cortex_a15 ms=200;"
           f"{_A15} slot=0 cpu=0 config={CYCLES}; {_A15} slot=1 config={CYCLES} inherit=1;"
           f"{_A15} slot=2 config=8; fork work=4000000; close-all; sleep us=200000"),
    Change("On ARM, as on x86, a group's leader and its newest member need a counter even if they "
           "are disabled.",
           _group_must_fit, "krait",
           "open pmu=armv7_krait slot=0 config=0x10010 disabled=1;"
           "open pmu=armv7_krait slot=1 config=0x10020 leader=0"),
    Change("Krait and Scorpion events with one code share a column, so more events fit at once.",
           _shares, "krait",
           "open pmu=armv7_krait slot=0 config=0x10010;"
           "open pmu=armv7_krait slot=1 config=0x10010; watch"),
    Change("An encoding that would count another event is refused.",
           _refuses, "krait", f"open pmu=armv7_krait slot=0 config={NO_SUCH_REGION:#x}"),
    Change("`kernel.perf_user_access=2` lets a privileged task read its own counters on ARMv7. "
           "Such an event ends at exec, and a read that loses its access half way is retried.",
           _armv7_access, "cortex-a15",
           f"user-access level=2; {_A15} slot=0 config=8 config1={RDPMC}; read-page slot=0"),
    Change("On PMUv3, user access begins as soon as the sysctl allows it, and ends with the task's "
           "last event.",
           _access_at_once, "cortex-a53",
           f"user-access level=1; open pmu=armv8_cortex_a53 slot=0 config=8 config1={RDPMC};"
           "close slot=0; peek register=pmccntr"),
)
