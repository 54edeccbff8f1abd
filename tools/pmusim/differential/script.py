# SPDX-License-Identifier: GPL-2.0
"""The steps that guest/replay carries out, and what it prints about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MAINLINE_ONLY = "mainline: "
SHORT_MS, LONG_MS = 4, 100  # multiplexing intervals
TURNS = 16  # intervals in a watch: more than an episode has groups


@dataclass(frozen=True)
class Step:
    verb: str
    arguments: Mapping[str, int | str] = field(default_factory=dict)
    mainline_only: bool = False  # It steers mainline round a fault that would kill it.

    def __getitem__(self, key: str) -> int:
        return int(self.arguments.get(key, 0))

    def word(self, key: str) -> str:
        return str(self.arguments.get(key, ""))

    def line(self) -> str:
        return " ".join([self.verb, *(
            f"{key}={value:#x}" if key.startswith("config") else f"{key}={value}"
            for key, value in self.arguments.items())])

    def __str__(self) -> str:
        return MAINLINE_ONLY * self.mainline_only + self.line()


def parse_step(line: str) -> Step:
    verb, *words = line.removeprefix(MAINLINE_ONLY).split()
    arguments: dict[str, int | str] = {
        key: int(value, 0) if value[0].isdigit() and ":" not in value else value
        for key, value in (word.split("=") for word in words)}
    return Step(verb, arguments, line.startswith(MAINLINE_ONLY))


@dataclass(frozen=True)
class Episode:
    """It starts, and leaves the machine, with no event open and every CPU and device there."""

    name: str
    steps: tuple[Step, ...]

    def text(self, mainline: bool) -> str:
        return "".join(f"{step.line()}\n" for step in self.steps
                       if mainline or not step.mainline_only)


@dataclass(frozen=True)
class Reading:
    size: int  # what read() returned: 0 for a pinned event that found no counter
    count: int
    enabled: int
    running: int
    truth_before: int  # the witness's counts on x86, and instructions on ARM
    truth_after: int
    truth_running: int


@dataclass
class Outcome:
    result: str = ""  # "ok", an error or a signal by name, or "no-event"
    readings: dict[int, list[Reading]] = field(default_factory=dict)  # by slot
    notes: dict[str, int] = field(default_factory=dict)


def parse_outcomes(output: str) -> list[Outcome]:
    outcomes = [Outcome()]
    for line in output.splitlines():
        match line.split():
            case ["reading", slot, *numbers]:
                outcomes[-1].readings.setdefault(int(slot), []).append(Reading(*map(int, numbers)))
            case ["note", key, value]:
                outcomes[-1].notes[key] = int(value)
            case ["result", result]:
                outcomes[-1].result = result
                outcomes.append(Outcome())
            case _:
                raise ValueError(f"replay printed: {line}")
    return outcomes[:-1]
