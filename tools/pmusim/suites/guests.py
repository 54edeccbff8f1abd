# SPDX-License-Identifier: GPL-2.0
"""Each suite's files and script for a guest, and how to read its output.

The selftests, libperf's tests and perf's scripts are always mainline's, so that the series cannot
pass by changing them. perf and libperf go with the kernel under test.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from series import perf, sources, store, trees
from series.arch import Arch, toolchain
from series.host import artifact, digest, files_in, output

from .. import initramfs
from .compare import Verdict

SELFTESTS = "tools/testing/selftests/perf_events"
SCRIPTS = "tools/perf/tests/shell"
LIMIT = "timeout -s KILL 60"  # For one test, in the guest's seconds.

Cases = Iterator[tuple[str, Verdict]]


@dataclass(frozen=True)
class Guest:
    script: str
    files: dict[str, bytes]
    parse: Callable[[str], Cases]


def _tap(text: str) -> Cases:
    for verdict, name, note in re.findall(r"^(ok|not ok) \d+ (.*?)( # .*)?$", text, re.M):
        yield name, "skipped" if "SKIP" in note else "passed" if verdict == "ok" else "failed"


def _perf_results(text: str) -> Cases:
    verdicts: dict[str, Verdict] = {"Ok": "passed", "Skip": "skipped", "FAILED!": "failed"}
    for name, word in re.findall(r"^ *[\d.]+: +(.*?) *: (Ok|Skip|FAILED!)", text, re.M):
        yield name, verdicts[word]


def _selftest(name: str, arch: Arch) -> Path:
    """Unlike our own programs, these are not free of warnings on 32 bits."""
    source = store.source(trees.base(), SELFTESTS, *initramfs.HARNESS)
    return artifact(f"selftest-{arch.name}", digest(name, source.name, toolchain(arch)),
                    lambda folder: output([
                        f"{arch.cross}gcc", "-static", "-O2", "-D_GNU_SOURCE=", "-pthread",
                        f"-I{source / initramfs.SELFTESTS}", source / SELFTESTS / f"{name}.c",
                        "-o", folder / name])) / name


def selftests(tree: str, arch: Arch) -> Guest:
    makefile = store.read(trees.base(), f"{SELFTESTS}/Makefile")
    names = " ".join(re.findall(r"^TEST_GEN_PROGS\W+(.*)", makefile, re.M)).split()
    return Guest(
        "".join(f"/suite/{name} | sed -E 's/^((not )?ok [0-9]+ )/\\1{name}: /'\n"
                for name in names),
        {f"/suite/{name}": _selftest(name, arch).read_bytes() for name in names}, _tap)


def _libperf_calls(source: Path) -> list[str]:
    """libperf's main() stops at the first file that fails, so we call each test ourselves."""
    (name, body), = re.findall(r"^int (test_\w+)\(int argc.*?^{(.*?)^}", source.read_text(),
                               re.M | re.S)
    calls = re.findall(r"^\t(test_\w+\([A-Z_]*\));$", body, re.M)
    if "__T(" in body or len(calls) != len(re.findall(r"\btest_\w+\(", body)):
        return [f"{name}(1, argv)"]  # It has checks or variables of its own.
    return calls


def _libperf_program(source: Path, tools: Path, tree: str, arch: Arch) -> Path:
    """It makes the call that its argument numbers."""
    main = "\n".join([
        f'#include "{source}"', "int tests_failed, tests_verbose;",
        "int main(int argc, char **argv) {", "libperf_init(libperf_print);",
        *(f'if (!strcmp(argv[1], "{number}")) return {call} || tests_failed;'
          for number, call in enumerate(_libperf_calls(source))), "return 1; }"])
    libraries = [perf.build_library(tree, arch) / "libperf.a", perf.build(tree, arch) / "libapi.a"]
    folders = ["lib/perf/include", "lib", "include", f"arch/{arch.folder}/include",
               f"arch/{arch.folder}/include/uapi", "include/uapi"]

    def compile_into(folder: Path) -> None:
        (folder / "main.c").write_text(main)
        output([f"{arch.cross}gcc", "-static", "-O1", "-include", "string.h", "-D_GNU_SOURCE=",
                f"-I{libraries[0].parent}/include", *(f"-I{tools / name}" for name in folders),
                folder / "main.c", *libraries, "-o", folder / "test"])

    key = digest(main, folders, toolchain(arch), *libraries)
    return artifact(f"libperf-test-{arch.name}", key, compile_into) / "test"


def libperf(tree: str, arch: Arch) -> Guest:
    tools = store.source(trees.base(), "tools/lib", "tools/include", "tools/arch") / "tools"
    tests = sorted(tools.glob("lib/perf/tests/test-*.c"))
    return Guest(
        "".join(f"{LIMIT} /suite/{test.stem} {number} && v=ok || v='not ok'\n"
                f"printf '\\n%s 0 %s\\n' \"$v\" '{test.stem}: {call}'\n"
                for test in tests for number, call in enumerate(_libperf_calls(test))),
        {f"/suite/{test.stem}": _libperf_program(test, tools, tree, arch).read_bytes()
         for test in tests}, _tap)


# One suite at a time, so that one that hangs does not take the rest with it. On a terminal,
# perf would cut the names short.
PERF_TEST = f"""
count() {{ perf test list 2>&1 | grep -c '^ *[0-9]*:'; }}
run() {{
    for n in $(seq $1 $2); do
        {LIMIT} perf test --sequential $n >/tmp/result.$n 2>&1
        [ $? -lt 128 ] || perf test list $n 2>&1 | sed -n '1s/$/ (killed): FAILED!/p'
        cat /tmp/result.$n
    done
}}
"""


def perf_builtin(tree: str, arch: Arch) -> Guest:
    return Guest(PERF_TEST + "run 1 $(count)", {}, _perf_results)


def perf_scripts(tree: str, arch: Arch) -> Guest:
    """perf numbers the scripts after its own tests, and finds them in ./tests/shell."""
    folder = store.source(trees.base(), SCRIPTS) / SCRIPTS
    files = {f"/suite/tests/shell/{file.relative_to(folder)}": file for file in files_in(folder)}
    not_tests = " ".join(name for name, file in files.items() if not os.access(file, os.X_OK))
    return Guest(
        f"{PERF_TEST}chmod -x {not_tests}\n"
        "ln -s /proc/self/fd /dev/fd; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr\n"
        "first=$(($(count) + 1)); cd /suite; run $first $(count)",
        {"/bin/bash": sources.bash(arch.debian).read_bytes(),
         **{name: file.read_bytes() for name, file in files.items()}}, _perf_results)


SUITES = {"selftests": selftests, "libperf": libperf, "perf-builtin": perf_builtin,
          "perf-scripts": perf_scripts}
