# SPDX-License-Identifier: GPL-2.0
"""The kernel's and QEMU's own style checks. Each function returns what they found."""

import shutil
from pathlib import Path

from . import objects, packages, sources, store, trees
from .host import JOBS, Error, Step, artifact, attempt, digest

# checkpatch types that we ignore, each with its reason.
IGNORED = {
    "FILE_PATH_CHANGES": "a reminder; a test asks get_maintainer.pl about every file instead",
    "UNKNOWN_COMMIT_ID": "the base comes from a tarball, without the history that Fixes: names",
    "COMPLEX_MACRO": "initializer lists, like the driver's own, cannot be put in parentheses",
    "MACRO_ARG_REUSE": "for_each macros use their cursor more than once",
    "AVOID_EXTERNS": "a new prototype in perf_event.h is written like those around it",
}
SCRIPTS = ("scripts", "LICENSES", "Documentation/devicetree/bindings/vendor-prefixes.yaml",
           "Documentation/devicetree/bindings/arm/pmu.yaml", "MAINTAINERS")


def _cached(command: list[str | Path], cwd: Path, file: Path) -> str:
    """Run a checker on one file, once for each content."""
    def check(folder: Path) -> None:
        done = attempt([*command, file], cwd=cwd)
        (folder / "report").write_text(f"{file.name}\n{done.stdout}{done.stderr}"
                                       if done.returncode else "")

    key = digest(*map(str, command), str(cwd), file)
    return (artifact(f"checkpatch{key[0]}", key, check) / "report").read_text()


def checkpatch(file: Path) -> str:
    """A mail, or a C file in the kernel's style."""
    root = store.source(trees.base(), *SCRIPTS)
    for expected in ("COPYING CREDITS Kbuild Makefile README arch include drivers fs init ipc "
                     "kernel lib").split():
        (root / expected).touch()  # How checkpatch recognizes a kernel tree.
    return _cached(["perl", "scripts/checkpatch.pl", "--strict", "--no-signoff", "--show-types",
                    "--quiet", f"--ignore={','.join(IGNORED)}",
                    *([] if file.suffix == ".patch" else ["--file"])], root, file)


def qemu_checkpatch(file: Path) -> str:
    return _cached(["perl", "scripts/checkpatch.pl", "--no-signoff", "--quiet", "--file"],
                   sources.qemu(), file)


def sparse() -> Path:
    packages.need("build")
    source = sources.sparse()

    def build(folder: Path) -> None:
        shutil.copytree(source, folder / "src")
        Step("sparse", "Building sparse").run(["make", f"-j{JOBS}", "sparse"], cwd=folder / "src")

    return artifact("sparse", digest(source.name), build) / "src/sparse"


def static_analysis(tree: str, variant: objects.Variant, files: list[str]) -> tuple[set[str], str]:
    """The warnings of W=1 and sparse, and make's log."""
    log = objects.compile_log(tree, variant, files, "W=1", "C=2", f"CHECK={sparse()}",
                              everything=True)
    if "  CHECK " not in log:
        raise Error(f"the kernel's build did not run sparse:\n{log}")
    return objects.warnings(log), log
