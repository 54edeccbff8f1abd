# SPDX-License-Identifier: GPL-2.0
"""The series does what mainline does, but for the listed changes, and agrees with the witness."""

import functools
import itertools
import re
import time

import pytest

from pmusim.differential import episodes, run
from pmusim.differential.deliberate import CHANGES
from pmusim.differential.targets import TARGETS, for_flavor
from series import store, trees
from series.checks import regressions
from series.host import REPO, setting

# A machine, its flavor, and the episodes of one boot.
RUNS = [("snbep", "plain", 20), ("snbep", "builtin", 8), ("dmr", "plain", 5), ("spr", "plain", 4),
        ("cortex-a15", "plain", 30), ("krait", "plain", 15), ("cortex-a53", "plain", 15)]
DEBUG = {"plain": "debug", "builtin": "debug-builtin"}


@functools.cache
def verdict_of(name, flavor, batch):
    """SOAK is the number of seconds for all runs together; SEED is the first episode's."""
    seconds = int(setting("SOAK", "0")) / len(RUNS)
    flavor = DEBUG[flavor] if seconds else flavor
    target, verdict = for_flavor(TARGETS[name], flavor), run.Verdict()
    seeds = itertools.count(int(setting("SEED", "1")))
    examples = [episodes.spelled_out(target, change.sentence, change.example)
                for change in CHANGES if change.machine == name]

    def generate(number):
        return [episodes.generate(target, seed) for seed in itertools.islice(seeds, number)]

    # The first boot may have to build kernels, which is not soaking.
    run.run(target, generate(1 if seconds else batch) + examples, flavor, verdict)
    end = time.monotonic() + seconds
    while time.monotonic() < end and not verdict.faults:
        run.run(target, generate(batch), flavor, verdict)
    return flavor, verdict


@pytest.mark.parametrize("name, flavor, batch", RUNS, ids=[f"{row[0]}-{row[1]}" for row in RUNS])
def test_random_episodes(name, flavor, batch, record_property):
    flavor, verdict = verdict_of(name, flavor, batch)
    record_property("differential", f"{name}, {flavor}: {verdict}")
    if verdict.faults:
        pytest.fail("\n".join([*(fault.partition("\n")[0] for fault in verdict.faults),
                               "The first in full:", verdict.faults[0]]), pytrace=False)
    assert verdict.compared > verdict.steps / 3


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.explains.__name__.strip("_"))
def test_deliberate_change_is_not_stale(change):
    _, verdict = verdict_of(*next(row for row in RUNS if row[0] == change.machine))
    assert verdict.explained[change]


@pytest.mark.parametrize("patch", regressions.PATCHES, ids=lambda patch: patch.stem)
def test_planted_fault_still_applies(patch):
    assert store.git("diff", trees.series().tip, regressions.planted(patch))


def test_changelog_lists_the_deliberate_changes():
    section = (REPO / "CHANGELOG.md").read_text().partition("### Behaviour that differs")[2]
    items = re.findall(r"^- (.*(?:\n  .*)*)", section.partition("\n#")[0], re.MULTILINE)
    assert [" ".join(item.split()) for item in items] == [change.sentence for change in CHANGES]
