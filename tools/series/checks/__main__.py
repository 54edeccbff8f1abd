# SPDX-License-Identifier: GPL-2.0
"""`make check-builds` and its siblings."""

from collections.abc import Callable, Iterable
from itertools import chain

from ..host import main
from . import applying, builds, regressions, reverts


def _report(check: Callable[[], Iterable[tuple[bool, str]]]) -> int:
    verdicts = []
    for passed, text in check():
        print("ok  " if passed else "FAIL", text, flush=True)
        verdicts.append(passed)
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return not (verdicts and all(verdicts))


main({"builds": lambda: _report(builds.check), "bases": lambda: _report(applying.check_bases),
      "stable": lambda: _report(applying.check_stable),
      "reverts": lambda: _report(lambda: chain(reverts.check(), regressions.check()))})
