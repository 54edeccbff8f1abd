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


def random_episodes(target):
    """SEED is the first one's."""
    return (episodes.generate(target, seed) for seed in itertools.count(int(setting("SEED", "1"))))


@functools.cache
def verdict_of(name, flavor, batch):
    target, verdict = for_flavor(TARGETS[name], flavor), run.Verdict()
    examples = [episodes.spelled_out(target, change.sentence, change.example)
                for change in CHANGES if change.machine == name]
    run.run(target, [*itertools.islice(random_episodes(target), batch), *examples], flavor, verdict)
    return flavor, verdict


def soak(name, flavor, batch):
    """SOAK is the number of seconds for all runs together."""
    flavor = DEBUG[flavor]
    target, verdict = for_flavor(TARGETS[name], flavor), run.Verdict()
    source = random_episodes(target)

    # The first boot may have to build kernels, which is not soaking.
    run.run(target, [next(source)], flavor, verdict)
    end = time.monotonic() + int(setting("SOAK")) / len(RUNS)
    while time.monotonic() < end and not verdict.faults:
        # A debug kernel is slow, and a boot that begins in time runs to its end.
        run.run(target, list(itertools.islice(source, max(batch // 5, 2))), flavor, verdict)
    return flavor, verdict


@pytest.mark.parametrize("name, flavor, batch", RUNS, ids=[f"{row[0]}-{row[1]}" for row in RUNS])
def test_random_episodes(name, flavor, batch, record_property):
    flavor, verdict = (soak if setting("SOAK") else verdict_of)(name, flavor, batch)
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
