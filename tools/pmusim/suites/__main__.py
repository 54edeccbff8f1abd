# SPDX-License-Identifier: GPL-2.0
"""`make check-suites`."""

import re
from collections import Counter

from series import arch as arches, trees
from series.host import Error, cache, exit_with, setting

from .. import machines, vm
from ..machine import Machine
from .compare import Run, Verdict, faults
from .guests import SUITES

MACHINES = ("snbep", "cortex-a15")
# Time passes by instructions, so that no load on the host can change a verdict.
ICOUNT_SHIFT = 4


def run(machine: Machine, suite: str, side: str, tree: str) -> Run:
    guest = SUITES[suite](tree, arches.get(machine.arch))
    result = vm.boot(machine, guest.script, kernel=tree, files=guest.files, icount=ICOUNT_SHIFT,
                     flavor=setting("FLAVOR", "plain"), timeout=3600)
    log = cache() / "logs" / f"suites-{machine.name}-{suite}-{side}.log"
    log.write_text(f"{result.output}\n{result.report()}\n")

    cases: dict[str, Verdict] = {}
    seen: Counter[str] = Counter()
    for name, verdict in guest.parse(result.output):
        seen[name] += 1
        cases[name if seen[name] == 1 else f"{name} ({seen[name]})"] = verdict
    return Run(cases, result.problems, finished=result.status is not None)


def main() -> int:
    chosen = [(machines.get(name), suite) for name in setting("MACHINE").split() or MACHINES
              for suite in SUITES if re.search(setting("FILTER"), suite)]
    if not chosen:
        raise Error(f"FILTER matches no suite; choose from {' '.join(SUITES)}")

    failed = 0
    for machine, suite in chosen:
        mainline = run(machine, suite, "base", trees.base())
        series = run(machine, suite, "series", trees.get())
        found = faults(mainline, series)
        failed += bool(found)
        print("FAIL" if found else "ok  ", f"{machine.name} {suite}: mainline {mainline.totals()};",
              f"series {series.totals()}", *(f"\n       {fault}" for fault in found), flush=True)
    print(f"The guests' output is in {cache()}/logs/suites-*.log")
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    exit_with(main)
