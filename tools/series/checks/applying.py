# SPDX-License-Identifier: GPL-2.0
"""Where the patches apply: on other 7.3.y releases, posting by posting, and on stable kernels."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import sources, store, trees
from ..host import REPO, Error, Step, artifact, digest, output
from ..trees import subject
from .reverts import guards

STABLE = ("6.12", "6.18")


def with_dependencies(posting: str) -> dict[str, list[Path]]:
    """A posting, after the ones that its cover letter names."""
    postings = trees.postings()
    letter = (REPO / "series" / posting / "cover-letter.txt").read_text()
    line = re.search(r"^Depends on: (.+(?:\n .+)*)", letter, re.M)
    if not line:
        raise Error(f"series/{posting}/cover-letter.txt has no 'Depends on:' line")
    names = set(re.findall(r"\b\d\d-[\w-]+", line[1]))
    if names - postings.keys():
        raise Error(f"{posting} depends on unknown postings: {' '.join(names - postings.keys())}")
    return {name: mails for name, mails in postings.items() if name in {posting, *names}}


def _touched() -> list[str]:
    return sorted({name for mail in REPO.glob("series/*/*.patch")
                   for name in re.findall(r"^--- a/(\S+)", mail.read_text(), re.M)})


def _excerpt(version: str) -> Path:
    """The folders of a release that the series touches: far quicker than importing it."""
    tarball = sources.linux(version)

    def extract(folder: Path) -> None:
        step = Step("excerpt", f"Unpacking part of {tarball.name}")
        have = set(output(["tar", "--list", "--file", tarball]).splitlines())
        top = min(have).partition("/")[0]
        sources.unpack(tarball, folder, step,
                       *(f"{top}/{name}" for name in _touched() if f"{top}/{name}" in have))

    return artifact("excerpt", digest(tarball.name, _touched()), extract)


@contextmanager
def _scratch(files: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(files, folder, dirs_exist_ok=True)
        yield Path(folder)


def _applies(folder: Path, mail: Path, *options: str) -> bool:
    """`git apply` is the part of `git am` that can fail, and as strict."""
    checkout = store.Checkout(folder, folder / ".git")
    return not checkout.attempt("apply", *options, mail).returncode


def first_reject(files: Path, postings: dict[str, list[Path]]) -> str:
    with _scratch(files) as folder:
        return next((f"{name}/{mail.name}" for name, mails in postings.items() for mail in mails
                     if not _applies(folder, mail)), "")


def base_files() -> Path:
    return store.source(trees.base(), *trees.series().changed("M"))


def check_bases() -> Iterator[tuple[bool, str]]:
    line = sources.recorded_base().rpartition(".")[0]
    served = sources.linux_versions(line)
    for version in dict.fromkeys((served[0], served[-1])):
        files = _excerpt(version)
        reject = first_reject(files, trees.needed(lambda name: (files / name).read_text()))
        yield not reject, f"the series on Linux {version} {reject}"
    for posting in trees.postings():
        postings = with_dependencies(posting)
        reject = first_reject(base_files(), postings)
        yield not reject, f"{' + '.join(postings)} {reject}"


def check_stable() -> Iterator[tuple[bool, str]]:
    """Only a patch that asks for a backport and does not apply is a failure."""
    fixes = [mail for mails in trees.postings().values() for mail in mails
             if subject(mail) in guards()]
    for line in STABLE:
        version = sources.linux_versions(line)[-1]
        with _scratch(_excerpt(version)) as pristine, _scratch(pristine) as stacked:
            for mail in fixes:
                alone, on_top = _applies(pristine, mail, "--check"), _applies(stacked, mail)
                verdict = "alone" if alone else "stacked" if on_top else "no"
                wanted = re.search(r"^Cc: .*stable@", mail.read_text(), re.M)
                yield alone or not wanted, f"{version:9} {verdict:8} {subject(mail)}"
