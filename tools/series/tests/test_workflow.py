# SPDX-License-Identifier: GPL-2.0
"""`make tree` and `make refresh`, on a toy kernel, from a path with spaces."""

import os
import random
import shutil
import subprocess

import pytest

from series.host import REPO, files_in
from series.store import GIT_ENV

UNCORE = "arch/x86/events/intel/uncore.c"


class Project:
    def __init__(self, root):
        self.repo, self.linux, self.tree = root / "my repo", root / "my linux", root / "my tree"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root), "LINUX": str(self.linux),
                    "TREE": str(self.tree), **GIT_ENV}
        for folder in ("tools/series", "tools/pmusim"):
            shutil.copytree(REPO / folder, self.repo / folder)
        shutil.copy(REPO / "Makefile", self.repo)
        (self.linux / UNCORE).parent.mkdir(parents=True)
        (self.linux / UNCORE).write_text("one\ntwo\n")
        (self.linux / "Makefile").write_text("VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 0\n")
        (self.linux / "MAINTAINERS").write_text("A\nF:\ta/\n\nB\nF:\tb/\n")

    def make(self, *arguments, fails=False):
        done = subprocess.run(["make", *arguments], cwd=self.repo, env=self.env, text=True,
                              capture_output=True)
        assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
        return done.stderr

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.tree, env=self.env, text=True)

    def commit(self, subject, files={}):
        for name, text in files.items():
            (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
            (self.tree / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)


def contents(folder):
    return {file: file.read_bytes() for file in files_in(folder)}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.make("tree")
    project.commit("posting: 01-first")
    project.commit("Change a file", {UNCORE: "one\n2\n"})
    project.commit("posting: 02-second")
    project.commit("Add a file", {"drivers/new.c": "new\n",
                                  "MAINTAINERS": "A\nF:\ta/\n\nB\nF:\tb/\nF:\tdrivers/new.c\n"})
    project.make("refresh")
    return project


def test_refresh_writes_mails_and_plain_files(project):
    assert (project.repo / "series/01-first/0001-Change-a-file.patch").exists()
    assert (project.repo / "drivers/new.c").read_text() == "new\n"
    assert (project.repo / "MAINTAINERS-snippet").read_text() == "B\nF:\tdrivers/new.c\n"
    assert not (project.repo / UNCORE).exists()


@pytest.mark.parametrize("seed", range(3))
def test_any_stack_round_trips(project, seed):
    rng = random.Random(seed)
    for number in range(8):
        if rng.random() < 0.3:
            project.commit(f"posting: 1{number}-topic")
        lines = rng.choices(["a", "", "\tb", "--- c", "From d", "é"], k=rng.randint(1, 9))
        project.commit(f"Patch {number}{' long' * rng.randint(0, 20)}\n\nBody.",
                       {rng.choice([UNCORE, "drivers/new.c", "include/x.h"]):
                        "\n".join([str(number), *lines, "end\n"])})
    project.make("refresh")
    before, tree = contents(project.repo), project.git("rev-parse", "HEAD^{tree}")
    shutil.rmtree(project.tree)
    project.make("tree")
    project.make("refresh")
    assert contents(project.repo) == before
    assert project.git("rev-parse", "HEAD^{tree}") == tree


def test_a_tree_that_rejects_a_patch_is_left_alone(project):
    (project.linux / UNCORE).write_text("other\n")
    before = contents(project.linux)
    assert "01-first/0001-Change-a-file.patch does not apply" in project.make("run", fails=True)
    assert contents(project.linux) == before
    (project.linux / UNCORE).write_text("one\ntwo\n")
    project.make("tree")


def test_a_tree_that_has_the_series_is_named_as_such(project):
    (project.linux / UNCORE).write_text("one\n2\n")
    assert "already has" in project.make("run", fails=True)


def test_an_edit_to_a_plain_file_is_neither_ignored_nor_overwritten(project):
    (project.repo / "drivers/new.c").write_text("mine\n")
    assert "drivers/new.c" in project.make("run", fails=True)
    assert "drivers/new.c" in project.make("refresh", fails=True)
    project.commit("Keep the edit", {"drivers/new.c": (project.repo / "drivers/new.c").read_text()})
    project.make("refresh")
    assert (project.repo / "drivers/new.c").read_text() == "mine\n"


def test_work_in_the_tree_is_never_discarded(project):
    (project.tree / UNCORE).write_text("work\n")
    project.make("tree")
    assert "uncommitted" in project.make("refresh", fails=True)
    mail = project.repo / "series/01-first/0001-Change-a-file.patch"
    mail.write_text(mail.read_text().replace("+2", "+3"))
    assert "uncommitted" in project.make("tree", fails=True)
    project.commit("Unrefreshed")
    assert "commits that are not in series/" in project.make("tree", fails=True)
    assert "series/ has changed" in project.make("refresh", fails=True)
    assert (project.tree / UNCORE).read_text() == "work\n" and "+3" in mail.read_text()


def test_a_clean_tree_follows_the_series(project):
    mail = project.repo / "series/01-first/0001-Change-a-file.patch"
    mail.write_text(mail.read_text().replace("+2", "+3"))
    project.make("tree")
    assert (project.tree / UNCORE).read_text() == "one\n3\n"


def test_somebody_elses_folder_is_not_taken_for_the_tree(project):
    before = contents(project.linux)
    assert "not a tree that" in project.make("tree", f"TREE={project.linux}", fails=True)
    assert contents(project.linux) == before


@pytest.mark.parametrize("setting, message", [
    ("MACHINE=z80", "snbep"), ("KERNEL=next", "series base tree"), ("FLAVOR=mint", "plain debug"),
    ("TIMEOUT=soon", "seconds"), ("LINUX=/nonexistent", "not a Linux source tree"),
    ("CACHE=a b", "space"), ("CACHE=/dev/null", "cannot make that folder")])
def test_a_bad_setting_is_named(tmp_path, setting, message):
    assert message in Project(tmp_path).make("run", setting, fails=True)
