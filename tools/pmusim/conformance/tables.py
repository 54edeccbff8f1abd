# SPDX-License-Identifier: GPL-2.0
"""Compare, event by event, what perf and the driver program with what a list says."""
import csv
import enum
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pmusim.conformance import lists, terms
from pmusim.conformance.driver import Answer, Cpu, Driver, Formats, Request
from pmusim.conformance.lists import Event, Kind, Source

FIXED_EVENT = 0xFF
SPECIAL_COUNTER = {Kind.FIXED: 8, Kind.FREE_RUNNING: 9}
UNKNOWN_TO_PERF: dict[str, Cpu] = {"diamondrapids": (19, 1)}


class Verdict(enum.Enum):
    RIGHT = "right"
    WRONG_EVENT = "wrong event"
    WRONG_FILTER = "wrong filter"
    WRONG_COUNTER = "wrong counter"
    REFUSED = "refused"


@dataclass(frozen=True)
class Finding:
    generation: str
    event: str
    source: Source
    verdict: Verdict
    detail: str = ""


@dataclass(frozen=True)
class Trial:
    """An event as a user asks for it: by name alone, and with every filter set."""

    event: Event
    plain: Request
    filtered: Request


def cpu_of(generation: str, tree: Path) -> Cpu | None:
    """Return a CPU for which the tree's perf would pick the generation's events."""
    with (tree / lists.PMU_EVENTS / "arch/x86/mapfile.csv").open() as file:
        for pattern, _, directory, _ in csv.reader(file):
            if directory == generation:
                family, model = pattern.split("-")[1:3]
                return int(family), next(n for n in range(256) if re.fullmatch(model, f"{n:X}"))
    return UNKNOWN_TO_PERF.get(generation)


def unlisted(reference: Mapping[str, list[Event]], tree: Path) -> list[str]:
    """Return the generations that are known here and have no list in `reference`."""
    return sorted({*lists.perf(tree), *UNKNOWN_TO_PERF} - reference.keys())


def _trial(event: Event, names: Mapping[str, Event], pmus: Mapping[str, Formats]) -> Trial:
    """Go by perf's name for the event, or by its raw encoding where perf has no list at all."""
    if names and event.name not in names:
        raise terms.Refused("perf has no such name")
    asked = names.get(event.name, event)
    pmu = next((n for n in (f"uncore_{asked.pmu}", f"uncore_{asked.pmu}_0") if n in pmus), None)
    if pmu is None:
        raise terms.Refused(f"there is no uncore_{asked.pmu}")
    raw = FIXED_EVENT if event.kind is Kind.FIXED else event.control
    plain = terms.encode(pmu, pmus[pmu], asked.terms or f"config={raw}")
    filtered = terms.with_all_filters(plain, pmus[pmu]) if _filter_fields(event) else plain
    return Trial(event, plain, filtered)


def _filter_fields(event: Event) -> dict[str, int]:
    """The bits of each filter field that Intel names. A "CtrCtrl" field is in the control."""
    return {match[0]: (2 << int(match[1])) - (1 << int(match[2]))
            for match in re.finditer(r"\w+(?<!CtrCtrl)\[(\d+):(\d+)\]", event.filters)}


def _filter_fault(trial: Trial, plain: Answer, filtered: Answer) -> str:
    event = trial.event
    for config1 in (event.config1, trial.plain.config1):
        for half in (config1 & 0xFFFFFFFF, config1 >> 32):
            if half and not any(value & half == half for value in plain.others):
                return f"the filter value {half:#x} is in no register"
    fields = _filter_fields(event)
    for name, bits in fields.items():
        if not any(value & bits for value in filtered.others):
            return f"no term sets {name}"
    if "LLC_LOOKUP" in event.name and fields and not any(plain.others):
        return "no cache-line state is selected, so it counts nothing"
    return ""


def judge(trial: Trial, plain: Answer, filtered: Answer) -> tuple[Verdict, str]:
    event = trial.event
    if plain.errno:
        return Verdict.REFUSED, f"the driver answers: {os.strerror(plain.errno)}"
    if event.kind is not Kind.PROGRAMMABLE:
        if plain.counters != {SPECIAL_COUNTER[event.kind]}:
            return Verdict.WRONG_EVENT, f"programs {plain.control:#x} into a general counter"
        return Verdict.RIGHT, ""
    if plain.control != event.control:
        return Verdict.WRONG_EVENT, f"programs {plain.control:#x}, not {event.control:#x}"
    if fault := _filter_fault(trial, plain, filtered):
        return Verdict.WRONG_FILTER, fault
    if not plain.counters or (event.counters and not plain.counters <= event.counters):
        return Verdict.WRONG_COUNTER, (f"{trial.plain.pmu} {event.control & 0xFF:#04x} runs on "
                                       f"{sorted(plain.counters)}, not {sorted(event.counters)}")
    return Verdict.RIGHT, ""


def compare(driver: Driver, reference: Mapping[str, list[Event]]) -> list[Finding]:
    """Return a finding for each event of `reference`, asked for by the names in its own perf."""
    tree = lists.perf_source(driver.kernel)
    perf = lists.perf(tree)
    cpus = {generation: cpu_of(generation, tree) for generation in reference}
    formats = driver.formats({cpu for cpu in cpus.values() if cpu})
    findings = []
    trials: list[tuple[str, Cpu, Trial]] = []
    requests: dict[Cpu, set[Request]] = {}
    for generation, events in reference.items():
        cpu = cpus[generation]
        names = {event.name: event for event in perf.get(generation, [])}
        for event in events:
            try:
                if cpu is None:
                    raise terms.Refused("this kernel does not know the CPU")
                trial = _trial(event, names, formats[cpu])
            except terms.Refused as refusal:
                findings.append(
                    Finding(generation, event.name, event.source, Verdict.REFUSED, str(refusal)))
                continue
            trials.append((generation, cpu, trial))
            requests.setdefault(cpu, set()).update((trial.plain, trial.filtered))
    answers = driver.ask(requests)
    return findings + [
        Finding(generation, trial.event.name, trial.event.source,
                *judge(trial, answers[cpu][trial.plain], answers[cpu][trial.filtered]))
        for generation, cpu, trial in trials
    ]
