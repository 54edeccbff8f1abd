# SPDX-License-Identifier: GPL-2.0
"""The kernels that KERNEL= names: base, series and tree."""

import email
import email.policy
import functools
import re
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from . import export, sources, store
from .export import MARKER
from .host import (REPO, Error, Step, artifact, cache, digest, locked, path_setting, remove, say,
                   setting)

# Fixes for a line that a stable release brought in, which older releases do without.
FAULTY_LINES = {
    "perf/core: Fix a NULL dereference when PMU registration fails":
        ("kernel/events/core.c", "hrtimer_cancel(&cpc->hrtimer);"),
}


def subject(mail: Path) -> str:
    message = email.message_from_string(mail.read_text(), policy=email.policy.default)
    return str(message["Subject"]).partition("] ")[2]


def postings(repo: Path = REPO) -> dict[str, list[Path]]:
    mails = sorted(repo.glob("series/*/*.patch"))
    return {name: list(group) for name, group in groupby(mails, lambda mail: mail.parent.name)}


def needed(read: Callable[[str], str]) -> dict[str, list[Path]]:
    """The postings, less the fixes for lines that a kernel lacks. `read` gives its files."""
    def wanted(mail: Path) -> bool:
        fault = FAULTY_LINES.get(subject(mail))
        return not fault or fault[1] in read(fault[0])

    return {name: list(filter(wanted, mails)) for name, mails in postings().items()}


def fingerprint(series: dict[str, list[Path]]) -> str:
    return digest(*(part for name, patches in series.items() for part in (name, *patches)))


def workspace() -> Path:
    return path_setting("TREE") or cache() / "trees" / f"{digest(str(REPO))[:8]}"


def _record(checkout: store.Checkout, *add_options: str) -> str:
    # Streaming every file into one pack is several times faster than 90,000 loose objects.
    checkout.git("-c", "core.bigFileThreshold=1", "-c", "pack.compression=1",
                 "add", "--all", *add_options, ".")
    return checkout.git("write-tree")


def version(tree: str) -> str:
    return export.Stack(store.path(), tree, tree).base_version()


def _commit(tree: str) -> str:
    return store.git("commit-tree", "-m", f"Linux {version(tree)}", tree).strip()


def release(wanted: str = "") -> str:
    """A released kernel, as a commit."""
    tarball = sources.linux(wanted)

    def add_to_store(folder: Path) -> None:
        checkout = store.Checkout(folder / "src", folder / "git")
        checkout.src.mkdir()
        sources.unpack(tarball, checkout.src, Step("import", f"Importing {tarball.name}"))
        (folder / "commit").write_text(_commit(_record(checkout, "--force")))
        remove(checkout.src)
        remove(checkout.state)

    return (artifact("release", digest(tarball.name), add_to_store) / "commit").read_text()


def snapshot(folder: Path, tracked: str = "") -> str:
    """The files of a folder as they stand, less what git would ignore. It is only read."""
    if not (folder / "arch/x86/events/intel/uncore.c").exists():
        raise Error(f"{folder} is not a Linux source tree")
    name = f"snapshot-{digest(str(folder))}"
    checkout = store.Checkout(folder, cache() / "work" / name)
    with locked(name):
        checkout.forget_interruption()
        if not (checkout.state / "index").exists():
            say(f"Reading {folder}")
            checkout.git("read-tree", tracked or "--empty")
        return _commit(_record(checkout))


@functools.cache
def base() -> str:
    linux = path_setting("LINUX")
    return snapshot(linux) if linux else release()


def apply(onto: str, series: dict[str, list[Path]]) -> str:
    """`git am` each posting, after an empty commit that marks its start."""
    def run_am(folder: Path) -> None:
        say(f"Applying {sum(map(len, series.values()))} patches to Linux {version(onto)}")
        with store.slot("am", onto) as slot:
            slot.git("update-ref", "--no-deref", "HEAD", onto)
            for name, patches in series.items():
                slot.git("commit", "--quiet", "--allow-empty", "--message", MARKER + name)
                start = slot.git("rev-parse", "HEAD")
                done = slot.attempt("am", "--quiet", *patches)
                if done.returncode:
                    failed = patches[int(slot.git("rev-list", "--count", f"{start}..HEAD"))]
                    if not slot.attempt("apply", "--check", "--reverse", failed).returncode:
                        raise Error(f"this kernel already has series/{name}/{failed.name}; "
                                    "the base must be a tree without the series")
                    raise Error(f"series/{name}/{failed.name} does not apply to Linux "
                                f"{version(onto)}:\n{done.stderr.partition('hint:')[0].strip()}")
            (folder / "commit").write_text(slot.git("rev-parse", "HEAD"))

    return (artifact("applied", digest(onto, fingerprint(series)), run_am) / "commit").read_text()


@functools.cache
def series() -> export.Stack:
    return export.Stack(store.path(), base(),
                        apply(base(), needed(functools.partial(store.read, base()))))


def precedes(tree: str, subject: str) -> bool:
    """Whether a commit is the base, or the base with patches of which none has this subject."""
    history = dict(line.split(" ", 1)
                   for line in store.git("log", "--format=%H %s", tree).splitlines())
    return base() in history and subject not in history.values()


@functools.cache
def _named(name: str) -> str:
    if name == "base":
        return base()
    if name == "series":
        export.check_plain_files(REPO, export.plain_files(series()))
        return series().tip
    if name == "tree":
        if not workspace().exists():
            raise Error(f"KERNEL=tree: there is no tree at {workspace()}; run 'make tree'")
        return snapshot(workspace(), tracked=base())
    if re.fullmatch("[0-9a-f]{40}", name):
        return name
    raise Error(f"unknown KERNEL '{name}'; choose from series base tree")


def get(name: str | None = None) -> str:
    """A commit in the store. Without a name, the one that KERNEL= selects."""
    return _named(name or setting("KERNEL", "series"))
