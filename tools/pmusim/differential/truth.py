# SPDX-License-Identifier: GPL-2.0
"""Holds each reading of the series to the witness, whatever mainline does."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pmusim.machines.arm import event_rate

from .script import SHORT_MS, Outcome, Reading, Step
from .state import Event, State
from .targets import Uncore, ns_per_instruction

# Instructions between the time that perf notes and the register access that goes with it.
SKEW = {"plain": 20_000, "debug": 400_000}


@dataclass
class History:
    last: Reading = Reading(0, 0, 0, 0, 0, 0, 0)
    steps: int = 0  # since then
    rate: int = 0
    # The witness's total less the count lies between these. It changes only with a reset.
    least_offset: float = 0
    most_offset: float = 0
    was_reset: bool = False
    was_disturbed: bool = False


class Truth:
    """Each check yields what is wrong."""

    def __init__(self, state: State, flavor: str) -> None:
        self.state = state
        self.skew = SKEW["debug" if "debug" in flavor else "plain"]
        self.ns = ns_per_instruction(state.target.machine)
        self.histories: dict[Event, History] = {}
        self.checked = 0

    def _slack_ns(self, history: History, now: Reading) -> float:
        """One skew for each time that the event may have been started or stopped."""
        turns = (now.enabled - history.last.enabled) / (1_000_000 * SHORT_MS)
        return self.skew * self.ns * (1 + history.steps + turns)

    def _uncore_reading(self, event: Event, history: History, now: Reading) -> Iterator[str]:
        ran, slack = now.running - history.last.running, self._slack_ns(history, now)
        if "free_running" in event.unit.pmu:  # The model cannot tell who is using such a counter.
            ns = (now.count - history.last.count) * 1e9 / history.rate
            if abs(ns - ran) > slack and not history.was_reset:
                yield f"counted for {ns:.0f} ns, but ran for {ran}"
            return

        least = max(history.least_offset, now.truth_before - now.count)
        most = min(history.most_offset, now.truth_after - now.count)
        if least > most:
            yield (f"counted {now.count}, not {now.truth_before - history.most_offset} to "
                   f"{now.truth_after - history.least_offset}")
        history.least_offset, history.most_offset = least, most
        truly_ran = now.truth_running - history.last.truth_running
        if abs(ran - truly_ran) > slack and not history.was_disturbed:
            yield f"claims to have run for {ran} ns, but counted for {truly_ran}"

    def _core_reading(self, event: Event, history: History, now: Reading) -> Iterator[str]:
        instructions = (now.count - history.last.count) / event_rate(event.step["config"])
        ran = now.running - history.last.running
        if instructions * self.ns > ran + self._slack_ns(history, now):
            yield f"counted {instructions:.0f} instructions' worth in {ran} ns"

    def _reading(self, event: Event, now: Reading) -> Iterator[str]:
        history = self.histories[event]
        last = history.last
        if now.size <= 0:
            if now.size < 0 or not event.step["pinned"]:
                yield f"read() returned {now.size}"
            return
        if (now.count < last.count and not history.was_reset or now.enabled < last.enabled
                or now.running < last.running or now.running > now.enabled):
            yield f"went from {last} to {now}"
        elif not event.software:
            self.checked += 1
            uncore = isinstance(self.state.target, Uncore)
            yield from (self._uncore_reading if uncore else self._core_reading)(event, history, now)
        history.last, history.steps = now, 0
        history.was_reset, history.was_disturbed = False, event.unit.disturbed

    def _uncore_watch(self, event: Event, before: Reading, after: Reading) -> Iterator[str]:
        """Enabled time runs whatever has become of the box, and so does the count if it is back."""
        unit, alone = event.unit, event.unit.ever_opened == 1
        pinned = any(other.step["pinned"] for other in unit.events)
        if not after.size and alone:
            yield "is in error, with the box to itself"
        if not after.size or event.head.step["pinned"] and not alone:
            return
        if (after.enabled > before.enabled) != event.enabled:
            yield f"is {'on' if event.enabled else 'off'}, but its enabled time says otherwise"
        elif (event.enabled and self.state.is_present(unit) and after.running == before.running
              and (alone or not pinned and len(self.state.group(event)) == 1)):
            yield "never gets a counter"

    def _core_work(self, event: Event, work: int, cpu: int, before: Reading,
                   after: Reading) -> Iterator[str]:
        """It counted no more than the CPU did, and all of the work but for the time it missed."""
        enabled, ran = after.enabled - before.enabled, after.running - before.running
        if not (before.size and after.size and (event.of_task or event.step["cpu"] == cpu)):
            return
        rate = event_rate(event.step["config"])
        least = work - (enabled - ran) / self.ns if enabled >= work * self.ns else 0
        most = after.truth_after - before.truth_before
        if event.step["exclude_kernel"]:
            most = min(most, work + SKEW["plain"] * 5)
        dropped = work / 10_000  # A counter loses a fraction each time that it is written.
        if not least * rate - dropped <= after.count - before.count <= most * rate + 1:
            yield (f"counted {after.count - before.count}, not {least * rate:.0f} to "
                   f"{most * rate:.0f}")

    def _note_reset(self, event: Event, before: Reading) -> None:
        history = self.histories[event]
        history.was_reset = True
        history.least_offset = before.truth_before if before.size > 0 else history.least_offset
        history.most_offset = math.inf

    def _event(self, step: Step, outcome: Outcome, event: Event,
               readings: list[Reading]) -> Iterator[str]:
        before, after = readings[0], readings[-1]
        yield from self._reading(event, before)
        if len(readings) == 1:
            return
        if step.word("request") == "reset":
            asked = self.state.events[step["slot"]]
            if event is asked or step["group"] and event.head is asked.head:
                self._note_reset(event, before)
        yield from self._reading(event, after)

        if "direct" in outcome.notes and not event.step["inherit"]:
            if not before.count <= outcome.notes["direct"] <= after.count:
                yield f"gave {outcome.notes['direct']} between {before.count} and {after.count}"
        if event.software or step.verb not in ("watch", "fork"):
            return
        if not isinstance(self.state.target, Uncore):
            yield from self._core_work(event, step["work"], outcome.notes["cpu"], before, after)
        elif step.verb == "watch":
            yield from self._uncore_watch(event, before, after)

    def check(self, step: Step, outcome: Outcome) -> Iterator[str]:
        """For a step that the state has taken in."""
        for event in self.state.events.values():
            history = self.histories.setdefault(event, History(rate=outcome.notes.get("rate", 0)))
            history.steps += 1
            history.was_disturbed |= event.unit.disturbed
        for slot, readings in outcome.readings.items():
            for fault in self._event(step, outcome, self.state.events[slot], readings):
                yield f"slot {slot} {fault}"
