# SPDX-License-Identifier: GPL-2.0
"""Uncore event lists: Intel's, from a checkout of intel/perfmon, and perf's, from a kernel tree.

A generation is named as perf's JSON directory is: "jaketown", "icelakex", "diamondrapids".
"""
import csv
import enum
import functools
import importlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from series import store, trees
from series.host import Error

PMU_EVENTS = Path("tools/perf/pmu-events")
EVENT_EXTENSION = 1 << 21
# Fields of the control that perf's lists give as a "Filter", and their lowest bits
CONTROL_TERMS = {"occ_sel": 14, "tid_en": 19, "ch_mask": 36}

LIST_FILE = re.compile(r"([a-z]+)_uncore(_experimental)?\.(json|tsv)")
TSV_COLUMNS = ("Unit", "EventCode", "UMask", "UMaskExt", "EventName", "Counter")

Row = dict[str, str]


class Source(enum.Enum):
    INTEL = "Intel's"
    PERF = "perf's"


class Kind(enum.Enum):
    PROGRAMMABLE = enum.auto()
    FIXED = enum.auto()
    FREE_RUNNING = enum.auto()


@dataclass(frozen=True)
class Event:
    name: str
    pmu: str  # "qpi" for uncore_qpi_0, uncore_qpi_1, ...
    kind: Kind
    control: int  # the event control register, without its enable bit
    counters: frozenset[int]  # the programmable counters that may count it
    filters: str  # Intel's note of the filter fields that apply, such as "CBoFilter[22:18]"
    config1: int  # the filter value that defines the event, where Intel gives one
    terms: str  # what perf expands the name to, such as "event=0x102,umask=8"; empty for Intel's

    @property
    def source(self) -> Source:
        return Source.PERF if self.terms else Source.INTEL


def _number(row: Row, key: str) -> int:
    text = row.get(key, "0")
    return int(text, 16 if text.lower().startswith("0x") else 10)


def _kind(row: Row) -> Kind:
    if row.get("CounterType") == "FREERUN" or "free_running" in row["Unit"]:
        return Kind.FREE_RUNNING
    return Kind.FIXED if row.get("Counter", "").upper() == "FIXED" else Kind.PROGRAMMABLE


def _control(row: Row, generation: str) -> int:
    """Place a row's fields as the hardware guides do, without asking the driver."""
    umask = _number(row, "UMask") | _number(row, "UMaskExt") << 8
    terms = re.findall(r"(\w+)=(\w+)", row.get("Filter", ""))
    flow_class_shift = 44 if generation in ("skylakex", "cascadelakex") else 48
    return (
        _number(row, "EventCode")
        | (umask & 0xFF) << 8
        | sum(int(value, 0) << CONTROL_TERMS[term] for term, value in terms
              if term in CONTROL_TERMS)
        | _number(row, "EdgeDetect") << 18
        | _number(row, "ExtSel") * EVENT_EXTENSION
        | _number(row, "Invert") << 23
        | _number(row, "CounterMask") << 24
        | (umask >> 8) << 32
        | _number(row, "PortMask") << 36
        | _number(row, "FCMask") << flow_class_shift
    )


def _event(row: Row, generation: str, terms: str) -> Event:
    kind = _kind(row)
    unit = row["Unit"].lower().removesuffix(" ll")
    if generation != "diamondrapids":
        unit = {"cbo": "cbox", "sbo": "sbox"}.get(unit, unit)
    counters = re.findall(r"\d+", row.get("Counter", "")) if kind is Kind.PROGRAMMABLE else []
    filters = row.get("Filter", "")
    return Event(
        name=row["EventName"].upper(),
        pmu=unit,
        kind=kind,
        control=_control(row, generation),
        counters=frozenset(map(int, counters)),
        filters="" if terms or filters in ("na", "null") else filters,
        config1=_number(row, "FILTER_VALUE") << 32,  # the value of the second filter register
        terms=terms,
    )


def _tsv_rows(file: Iterable[str]) -> Iterator[Row]:
    reader = csv.reader(file, delimiter="\t")
    rows = filter(any, ([cell.strip() for cell in line] for line in reader))
    header = next(rows, TSV_COLUMNS)
    if lacking := [column for column in TSV_COLUMNS if column not in header]:
        raise ValueError(f"its first line has no column {lacking[0]} between tabs")
    for cells in rows:
        row = dict(zip(header, cells))
        if lacking := [column for column in TSV_COLUMNS if not row.get(column)]:
            raise ValueError(f"line {reader.line_num} has no {lacking[0]}")
        yield row


def _rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig") as file:
        if path.suffix.lower() == ".tsv":
            return list(_tsv_rows(file))
        content = json.load(file)
    rows: list[Row] = content["Events"] if isinstance(content, dict) else content
    return rows


def _intel_list(path: Path, generation: str) -> list[Event]:
    try:
        events = [_event(row, generation, "") for row in _rows(path)]
    except KeyError as error:
        raise Error(f"cannot read the event list {path}: {error} is missing") from error
    except (OSError, ValueError, TypeError, AttributeError, csv.Error) as error:
        raise Error(f"cannot read the event list {path}: {error}") from error
    if not events:
        raise Error(f"cannot read the event list {path}: it has no events")
    return events


def intel(perfmon: Path) -> dict[str, list[Event]]:
    """Return Intel's uncore events by generation."""
    lists: dict[str, list[Event]] = {}
    for path in sorted(perfmon.glob("*/events/*")):
        if match := LIST_FILE.fullmatch(path.name.lower()):
            lists.setdefault(match[1], []).extend(_intel_list(path, match[1]))
    if not lists:
        raise Error(f"{perfmon} is not a checkout of intel/perfmon: "
                    "it has no */events/*_uncore.json")
    return lists


def perf_source(kernel: str | None) -> Path:
    """Return a copy of the part of a kernel's tree that perf() reads."""
    parts = ("arch/x86", "jevents.py", "metric.py")
    return store.source(trees.get(kernel), *(str(PMU_EVENTS / part) for part in parts))


@functools.cache
def _jevents(tree: Path) -> ModuleType:
    """Import the tree's own JSON compiler, so that names expand exactly as they do in perf."""
    sys.dont_write_bytecode = True  # the tree is not ours to write to
    sys.path.append(str(tree / PMU_EVENTS))
    return importlib.import_module("jevents")


@functools.cache
def perf(tree: Path) -> dict[str, list[Event]]:
    """Return the Intel uncore events that the tree's perf knows by name, by generation."""
    lists: dict[str, list[Event]] = {}
    for path in sorted((tree / PMU_EVENTS).glob("arch/x86/*/uncore-*.json")):
        generation = path.parent.name
        lists.setdefault(generation, []).extend(
            _event(row, generation, _jevents(tree).JsonEvent(row).event)
            for row in _rows(path)
            if "EventName" in row
        )
    return lists
