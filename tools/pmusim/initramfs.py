# SPDX-License-Identifier: GPL-2.0
"""Builds a guest's programs and packs its file system."""

import subprocess
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from series import perf, store
from series.arch import Arch, toolchain
from series.host import REPO, Error, artifact, digest, files_in, output

GUEST = Path(__file__).parent / "guest"
CFLAGS = ("-static", "-O2", "-Wall", "-Werror", "-D_GNU_SOURCE=", "-pthread")
SELFTESTS = "tools/testing/selftests"
SAMPLES = "samples/perf"  # The ARM selftests use the example's read loop.
HARNESS = (f"{SELFTESTS}/kselftest.h", f"{SELFTESTS}/kselftest_harness.h")
LIBRARIES = {"x86_64": "x86/lib", "arm": "arm/lib", "arm64": "arm/lib"}


def _sources(name: str, tree: str, arch: Arch) -> tuple[list[Path], list[Path]]:
    """A program's C files, and the folders that hold its headers."""
    if name.startswith("linux:"):
        file = PurePosixPath(name.removeprefix("linux:"))
        if not store.ids(tree, str(file)):
            raise Error(f"this kernel has no {file}")
        # One copy, so that a selftest's "../kselftest.h" resolves.
        shared = [SAMPLES] if store.ids(tree, SAMPLES) else []
        beside = str(file.parent)
        copy = store.source(tree, beside, *HARNESS, *shared)
        return [copy / file], [copy / folder for folder in (beside, SELFTESTS, *shared)]
    main, library = GUEST / f"{name}.c", (GUEST / name).parent / "lib"
    parts = []
    if (GUEST / name).is_dir():
        main, library = GUEST / name / f"{name}.c", GUEST / LIBRARIES[arch.name]
        parts = [GUEST / name / f"{arch.name}.c"]
    for source in (main, *parts):
        if not source.exists():
            raise Error(f"there is no guest program {source}")
    folders = sorted({library, GUEST / "common/lib"})
    libraries = [file for folder in folders for file in sorted(folder.glob("*.c"))]
    return [main, *parts, *libraries], [*folders, main.parent, REPO / SAMPLES,
                                        store.source(tree, *HARNESS) / SELFTESTS]


def program(name: str, tree: str, arch: Arch, tools: str) -> Path:
    """`name` is a file of guest/ less its ".c", or "linux:" and a C file of `tree`.

    It may also be a folder of guest/, with a C file of that name and one for each architecture.
    """
    files, folders = _sources(name, tree, arch)
    libperf, binary = perf.build_library(tools, arch), files[0].stem

    def compile_into(folder: Path) -> None:
        output([f"{arch.cross}gcc", *CFLAGS, f"-I{libperf}/include",
                *(f"-I{include}" for include in folders), *files, libperf / "libperf.a",
                perf.build(tools, arch) / "libapi.a", "-lm", "-o", folder / binary])

    headers = [file for file in files_in(*folders) if file.suffix == ".h"]
    key = digest(CFLAGS, toolchain(arch), libperf.name, *files, *headers)
    return artifact(f"{binary}-{arch.name}", key, compile_into) / binary


def _packer(tree: str) -> Path:
    source = store.source(tree, "usr/gen_init_cpio.c") / "usr/gen_init_cpio.c"
    return artifact("gen_init_cpio", digest(source), lambda folder: output(
        ["gcc", "-O2", source, "-o", folder / "gen_init_cpio"])) / "gen_init_cpio"


def pack(tree: str, files: Mapping[str, Path | bytes], scratch: Path) -> Path:
    """`files` maps each path in the guest to a host file, or to its content."""
    files = {"/init": (GUEST / "init").read_bytes(), **files}
    folders = {"/dev", "/proc", "/sys", "/tmp",
               *(str(parent) for name in files for parent in PurePosixPath(name).parents[:-1])}
    rows = [f"dir {folder} {1777 if folder == '/tmp' else 755} 0 0" for folder in sorted(folders)]
    rows.append("nod /dev/console 600 0 0 c 5 1")
    for number, (name, content) in enumerate(files.items()):
        local = scratch / f"file{number}"
        if isinstance(content, Path):
            local.symlink_to(content)
        else:
            local.write_bytes(content)
        rows.append(f"file {name} {local} 755 0 0")
    with (scratch / "initramfs").open("wb") as archive:
        subprocess.run([_packer(tree), "-t", "0", "-"], input="\n".join(rows).encode() + b"\n",
                       stdout=archive, check=True)
    return scratch / "initramfs"
