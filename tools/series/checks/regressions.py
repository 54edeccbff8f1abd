# SPDX-License-Identifier: GPL-2.0
"""Plants faults that mainline does not have, and expects the differential tests to find them."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from .. import store, trees
from ..host import REPO, attempt, cache, setting

PATCHES = sorted(REPO.glob("tools/pmusim/fixes/regressions/*.patch"))
TEST = "tools/pmusim/tests/test_differential.py::test_random_episodes"


def planted(patch: Path) -> str:
    """The series with one fault, as a commit."""
    tip = trees.series().tip
    with store.slot("am", tip) as slot:
        slot.git("apply", "--index", patch)
        return slot.git("commit-tree", "-m", patch.stem, slot.git("write-tree"))


def _check(patch: Path) -> tuple[bool, str]:
    """The patch's first lines name a run, and what it must report."""
    header = dict(re.findall(r"^(Run|Report): (.*)", patch.read_text(), re.MULTILINE))
    done = attempt([sys.executable, "-m", "pytest", f"{TEST}[{header['Run']}]"], cwd=REPO,
                   env={**os.environ, "KERNEL": planted(patch), "SEED": "", "SOAK": ""})
    log = cache() / "logs" / f"regression-{patch.stem}.log"
    log.write_text(done.stdout + done.stderr)
    found = re.search(rf"SEED=\d+: .*{header['Report']}.*", done.stdout)
    return bool(found), f"{patch.stem} ({found[0] if found else f'not reported; see {log}'})"


def check() -> Iterator[tuple[bool, str]]:
    for patch in PATCHES:
        if re.search(setting("FILTER"), f"regressions {patch.stem}"):
            yield _check(patch)
