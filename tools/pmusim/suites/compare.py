# SPDX-License-Identifier: GPL-2.0
"""What the series loses against mainline in one suite."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Run:
    cases: dict[str, Verdict]
    problems: list[str]  # Kernel warnings and the model's complaints.
    finished: bool

    def totals(self) -> str:
        count = Counter(self.cases.values())
        return f"{count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped"


def faults(mainline: Run, series: Run) -> list[str]:
    """A suite that stopped early, or passed nothing, would hide every loss."""
    found = []
    for kernel, run in (("mainline", mainline), ("the series", series)):
        if not run.finished:
            found.append(f"did not finish on {kernel}: {'; '.join(run.problems[:3])}")
        elif "passed" not in run.cases.values():
            found.append(f"passed nothing on {kernel}")
    found += [f"only mainline passes ({series.cases.get(name, 'did not run')}): {name}"
              for name, verdict in mainline.cases.items()
              if verdict == "passed" and series.cases.get(name) != "passed"]
    if series.finished and not mainline.problems:
        found += [f"only on the series: {problem}" for problem in series.problems[:10]]
    return found
