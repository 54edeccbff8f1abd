# SPDX-License-Identifier: GPL-2.0
"""Finds the differences between the two kernels in one step.

Counts and times are never equal, so a watch is compared by what each event did in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from .script import SHORT_MS, Outcome, Reading, Step
from .state import Event, State, Unit
from .targets import Uncore, ns_per_instruction

ERROR, OFF, ON = "in error", "off", "on"
WAITING, SHARING, RUNNING = "waiting", "sharing", "running"
STUCK = "running without counting"
DIRECT = "ok, read directly"

# These ask nothing of the kernel under test that could differ.
STAGE_HANDS = ("sleep", "user", "close-all", "scramble", "freeze-box", "freeze-socket",
               "clear-controls", "leave-counting")


@dataclass(frozen=True)
class Difference:
    step: Step
    unit: Unit | None
    mainline: str
    series: str
    event: Event | None = None  # If it is in what an event did, and not in the step's result.

    def __str__(self) -> str:
        what = f"slot {self.event.step['slot']} is " if self.event else ""
        return f"{what}{self.mainline} on mainline, but {self.series} on the series"


def _result(outcome: Outcome) -> str:
    return DIRECT if "direct" in outcome.notes else outcome.result


def _conduct(state: State, step: Step, event: Event, readings: list[Reading]) -> str:
    before, after = readings[0], readings[-1]
    enabled, ran = after.enabled - before.enabled, after.running - before.running
    uncore = isinstance(state.target, Uncore)
    if after.size <= 0:
        return ERROR
    if enabled < step["work"] * (1000 if uncore else ns_per_instruction(state.target.machine)):
        return OFF
    if step.verb == "fork" or not uncore and state.interval != SHORT_MS:
        return ON  # Whose turn it is depends on timing.
    if not ran:
        return WAITING
    if uncore and not event.software and after.count == before.count:
        return STUCK
    return RUNNING if ran == enabled else SHARING


def _conducts(state: State, step: Step, unit: Unit, outcome: Outcome) -> list[str]:
    conducts = [_conduct(state, step, event, outcome.readings[event.step["slot"]])
                for event in unit.events]
    # A task's events and a CPU's take turns independently, so who starves depends on timing.
    if len({event.of_task for event in unit.events}) > 1 and {WAITING, SHARING} & set(conducts):
        return [ON if conduct in (WAITING, SHARING, RUNNING) else conduct for conduct in conducts]
    return conducts


def comparable(state: State, step: Step, mainline: Outcome, series: Outcome) -> bool:
    if step.verb in STAGE_HANDS or "no-event" in (mainline.result, series.result):
        return False
    if step.verb in ("watch", "fork"):
        return any(unit.events and not unit.diverged for unit in state.units.values())
    if step.verb == "peek":
        return not any(unit.diverged for unit in state.units.values())
    unit, leader = state.unit(step), state.leader(step)
    return not (unit and unit.diverged or leader and leader.unit.diverged)


def differences(state: State, step: Step, mainline: Outcome,
                series: Outcome) -> Iterator[Difference]:
    """For a step that the state has not taken in yet."""
    if _result(mainline) != _result(series):
        yield Difference(step, state.unit(step), _result(mainline), _result(series))
    elif step.verb in ("watch", "fork"):
        for unit in [unit for unit in state.units.values() if not unit.diverged]:
            for event, theirs, ours in zip(unit.events, _conducts(state, step, unit, mainline),
                                           _conducts(state, step, unit, series)):
                if theirs != ours:
                    yield Difference(step, unit, theirs, ours, event)
    elif step.verb == "read":
        event = state.events[step["slot"]]
        theirs, ours = (f"{outcome.readings[step['slot']][0].size} bytes"
                        for outcome in (mainline, series))
        if theirs != ours:
            yield Difference(step, event.unit, theirs, ours, event)
