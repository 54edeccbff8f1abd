# SPDX-License-Identifier: GPL-2.0
"""What `make check-suites` takes for a loss."""

from itertools import product

import pytest

from pmusim.suites.compare import Run, faults

VERDICTS = ("passed", "failed", "skipped", None)


def run(verdict="passed", problems=(), finished=True):
    return Run({"other": "passed", **({"case": verdict} if verdict else {})}, list(problems),
               finished)


@pytest.mark.parametrize("mainline, series", list(product(VERDICTS, VERDICTS)))
def test_only_a_lost_pass_is_a_fault(mainline, series):
    assert bool(faults(run(mainline), run(series))) == (mainline == "passed" != series)


@pytest.mark.parametrize("bad", [Run({}, [], True), Run({"case": "skipped"}, [], True),
                                 run(finished=False)])
def test_a_run_that_shows_nothing_is_a_fault(bad):
    assert faults(bad, run())
    assert faults(bad, bad)


def test_a_warning_counts_on_the_series_alone():
    assert faults(run(), run(problems=["WARNING:"]))
    assert not faults(run(problems=["WARNING:"]), run())
