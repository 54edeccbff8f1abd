# SPDX-License-Identifier: GPL-2.0
"""Builds guest kernels, and test modules for them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import store
from .arch import Arch, toolchain
from .host import (JOBS, REPO, Command, Error, Step, artifact, digest, files_in, remove,
                   write_if_changed)

CONFIGS = REPO / "tools/pmusim/configs"
FLAVORS: dict[str, list[str]] = {"plain": [], "debug": ["debug"], "builtin": ["builtin"],
                                 "debug-builtin": ["debug", "builtin"]}
# Changes elsewhere (documentation, perf, selftests) cannot change a kernel.
NOT_BUILT = ("Documentation", "MAINTAINERS", "tools")


def config(arch: Arch, flavor: str) -> str:
    if flavor not in FLAVORS:
        raise Error(f"unknown FLAVOR '{flavor}'; choose from {' '.join(FLAVORS)}")
    return "".join((CONFIGS / f"{name}.config").read_text()
                   for name in ("common", arch.name, *FLAVORS[flavor]))


def make(slot: store.Slot, arch: Arch, *arguments: str) -> Command:
    return ["make", "-C", slot.src, f"O={slot.out}", f"-j{JOBS}", *arch.make_arguments, *arguments]


def configure(step: Step, slot: store.Slot, arch: Arch, options: str, *arguments: str) -> None:
    """This takes as long as a small build, so only when the result can differ."""
    inputs = digest(options, arguments, toolchain(arch),
                    slot.git("ls-files", "--stage", "*Kconfig*"))
    stamp = slot.out / "configured"
    if stamp.exists() and stamp.read_text() == inputs:
        return
    stamp.unlink(missing_ok=True)
    (slot.out / "wanted.config").write_text(options)
    step.run(make(slot, arch, *arguments, f"KCONFIG_ALLCONFIG={slot.out}/wanted.config",
                  "allnoconfig"))
    stamp.write_text(inputs)


def key(tree: str, arch: Arch, flavor: str) -> str:
    folders = [row for row in store.ids(tree).splitlines() if row.split()[-1] not in NOT_BUILT]
    return digest(folders, store.ids(tree, "tools/objtool"), config(arch, flavor), toolchain(arch))


def _slot_name(arch: Arch, flavor: str) -> str:
    """Building the driver in takes little more than a new link of its modular sibling."""
    return f"linux-{arch.name}-{'debug' if 'debug' in FLAVORS[flavor] else 'plain'}"


def _compile(step: Step, slot: store.Slot, arch: Arch, flavor: str) -> None:
    configure(step, slot, arch, config(arch, flavor))
    step.run(make(slot, arch, arch.image, "modules"))


def build(tree: str, arch: Arch, flavor: str = "plain") -> Path:
    """A folder with the kernel's `image`, its `config` and its modules."""
    name = f"linux-{arch.name}-{flavor}"

    def compile_into(folder: Path) -> None:
        with store.slot(_slot_name(arch, flavor), tree) as slot:
            _compile(Step(name, f"Building the {flavor} {arch.name} kernel"), slot, arch, flavor)
            shutil.copy(slot.out / "arch" / arch.folder / "boot" / arch.image, folder / "image")
            shutil.copy(slot.out / ".config", folder / "config")
            for module in (slot.out / "modules.order").read_text().split():
                shutil.copy((slot.out / module).with_suffix(".ko"), folder)

    return artifact(name, key(tree, arch, flavor), compile_into)


def build_module(tree: str, arch: Arch, source: Path, flavor: str = "plain",
                 arguments: Sequence[str] = ()) -> Path:
    """An external module from one C file, or from a folder whose Kbuild makes one module."""
    files = files_in(source) if source.is_dir() else [source]

    def compile_into(folder: Path) -> None:
        with store.slot(_slot_name(arch, flavor), tree) as slot:
            step = Step("module", f"Building the {source.stem} module for {arch.name}")
            _compile(step, slot, arch, flavor)
            work = slot.out.with_name("module")
            remove(work)
            write_if_changed(work / "Kbuild", f"obj-m := {source.stem}.o\n".encode())
            for file in files:
                shutil.copy(file, work)
            step.run(make(slot, arch, f"M={work}", *arguments, "modules"))
            shutil.copy(next(work.glob("*.ko")), folder)

    module_key = digest(key(tree, arch, flavor), arguments, *files)
    return next(artifact(f"module-{arch.name}", module_key, compile_into).glob("*.ko"))
