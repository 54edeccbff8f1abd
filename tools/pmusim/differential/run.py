# SPDX-License-Identifier: GPL-2.0
"""Runs episodes on both kernels, and gives the verdict."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pmusim import vm

from .compare import comparable, differences
from .deliberate import CHANGES, Change
from .script import Episode, Outcome, Step, parse_outcomes
from .state import State
from .targets import Target
from .truth import Truth

Trace = list[Outcome]
# After these, the two kernels still hold the same events in the same state.
HARMLESS = ("peek", "read-page", "user-access", "interval")
# By machine and episode, since each flavor of the series is compared with the same mainline.
_MAINLINE: defaultdict[str, dict[str, Trace | None]] = defaultdict(dict)


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    episodes: int = 0
    steps: int = 0  # on the series
    compared: int = 0
    readings: int = 0  # held to the witness
    killed_mainline: int = 0
    explained: Counter[Change] = field(default_factory=Counter)

    def __str__(self) -> str:
        return (f"{self.episodes} episodes, {self.steps} steps, {self.compared} compared, "
                f"{self.readings} readings held to the witness, "
                f"{self.explained.total()} deliberate differences, "
                f"{self.killed_mainline} episodes killed mainline")


def _boot(target: Target, episodes: Sequence[Episode], mainline: bool,
          flavor: str) -> tuple[list[Trace], vm.Result]:
    """The traces of the episodes before the first that did not end."""
    files = {f"/episodes/{n:05}": episode.text(mainline).encode()
             for n, episode in enumerate(episodes)}
    result = vm.boot(target.machine,
                     'for file in /episodes/*; do replay "$file" || exit; echo end; done',
                     kernel="base" if mainline else None, flavor=flavor, programs=["replay"],
                     files=files, timeout=300 + len(episodes) * (120 if "debug" in flavor else 20))
    *outputs, _ = re.split(r"^end\n", result.output, flags=re.MULTILINE)
    return list(map(parse_outcomes, outputs)), result


def on_mainline(target: Target, episodes: Sequence[Episode]) -> list[Trace | None]:
    """A new guest carries on after an episode that kills it. Its warnings are its own affair."""
    known = _MAINLINE[target.machine.name]
    while left := [episode for episode in episodes if episode.name not in known]:
        traces, _ = _boot(target, left, True, "plain")
        known.update(zip((episode.name for episode in left), [*traces, None]))
    return [known[episode.name] for episode in episodes]


def _diverge(state: State, step: Step) -> None:
    leader = state.leader(step)
    for unit in (state.unit(step), leader.unit if leader else None):
        if unit:
            unit.diverged = True


def _compare(state: State, step: Step, theirs: Outcome, ours: Outcome,
             verdict: Verdict) -> list[str]:
    if not comparable(state, step, theirs, ours):
        if step.verb == "open" and (theirs.result == "ok") != (ours.result == "ok"):
            _diverge(state, step)
        return []
    verdict.compared += 1
    found = list(differences(state, step, theirs, ours))
    reasons = [next((change for change in CHANGES if change.explains(state, difference)), None)
               for difference in found]
    # One event that differs changes the turns of the others on its unit.
    excused = {difference.unit for difference, reason in zip(found, reasons) if reason}
    verdict.explained.update(set(filter(None, reasons)))
    for difference in found:
        if difference.event:
            difference.event.unit.diverged = True
        elif step.verb not in HARMLESS and "ok" in (theirs.result, ours.result):
            _diverge(state, step)
    return [str(difference) for difference in found if difference.unit not in excused]


def judge(target: Target, flavor: str, episode: Episode, mainline: Trace | None, series: Trace,
          verdict: Verdict) -> None:
    """Stops at an episode's first fault, which it reports with the steps that led to it."""
    state = State(target)
    truth = Truth(state, flavor)
    theirs, ours = iter(mainline or ()), iter(series)
    log = []
    verdict.episodes += 1
    verdict.killed_mainline += mainline is None
    for step in episode.steps:
        other = next(theirs) if mainline else None
        if step.mainline_only:
            log.append(str(step))
            if step.verb == "close":
                _diverge(state, step)
            continue
        outcome = next(ours)
        log.append(f"{step}  # {outcome.result}")
        verdict.steps += 1
        faults = _compare(state, step, other, outcome, verdict) if other else []
        state.apply(step, outcome)
        faults += truth.check(step, outcome)
        if faults:
            verdict.faults.append("\n    ".join([f"{episode.name}: {'; '.join(faults)}", *log]))
            break
    verdict.readings += truth.checked


def run(target: Target, episodes: Sequence[Episode], flavor: str, verdict: Verdict) -> None:
    """The series is the kernel that KERNEL= selects. Mainline is always the plain flavor."""
    traces, result = _boot(target, episodes, False, flavor)
    if result.problems or result.status:
        during = f" in {episodes[len(traces)].name}" if len(traces) < len(episodes) else ""
        verdict.faults.append(f"the series failed{during}\n{result.output[-500:]}{result.report()}")
    for episode, theirs, ours in zip(episodes, on_mainline(target, episodes), traces):
        judge(target, flavor, episode, theirs, ours, verdict)
