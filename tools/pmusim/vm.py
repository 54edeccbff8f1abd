# SPDX-License-Identifier: GPL-2.0
"""Boots a machine, runs a script on it and reports what went wrong."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from series import arch as arches, kernel as kernels, packages, perf, qemu, sources, trees
from series.host import Error, cache, say

from . import initramfs
from .machine import Machine

FIRMWARE = ["-L", "/usr/share/qemu", "-L", "/usr/share/seabios"]
SPLAT = re.compile(r"^.*(BUG:|WARNING:|Oops|Kernel panic|UBSAN:|general protection fault|"
                   r"unchecked MSR access|detected stalls?|new suspected memory leaks).*$", re.M)


class GuestError(Error, AssertionError):
    """A guest failed, as against a build: to a test that is a wrong result."""


@dataclass(frozen=True)
class Result:
    status: int | None  # None: the script never ended.
    output: str
    console: str
    model_log: str
    problems: list[str]

    def report(self) -> str:
        console = "\n".join(self.console.splitlines()[-120:])
        return "\n".join(["--- guest console", console, "--- problems", *self.problems[:30]])

    def check(self) -> str:
        """The output of a script that succeeded on a healthy machine."""
        if self.problems or self.status:
            raise GuestError(f"exit status {self.status}\n{self.output[-8000:]}\n{self.report()}")
        return self.output

    def tap(self) -> dict[str, bool]:
        """Whether each case passed. A skipped case did not."""
        rows = re.findall(r"^(ok|not ok) \d+ (?:- )?(.*?)( # .*)?$", self.output, re.M)
        return {name: verdict == "ok" and "SKIP" not in note for verdict, name, note in rows}


def _files(arch: arches.Arch, tree: str, flavor: str, programs: Sequence[str],
           modules: Sequence[str]) -> dict[str, Path | bytes]:
    # Mainline has none of the series' own programs, so they come from the series.
    ours = trees.get("series") if tree == trees.base() and any(
        name.startswith("linux:") for name in programs) else tree
    binaries = [perf.build(tree, arch) / "perf",
                *(initramfs.program(name, ours if name.startswith("linux:") else tree, arch, tree)
                  for name in programs)]
    objects = [*kernels.build(tree, arch, flavor).glob("*.ko"),
               *(kernels.build_module(tree, arch, initramfs.GUEST / f"modules/{name}.c", flavor)
                 for name in modules)]
    return {"/bin/busybox": sources.busybox(arch.debian),
            **{f"/usr/bin/{file.name}": file for file in binaries},
            **{f"/modules/{file.name}": file for file in objects}}


def emulator(machine: Machine) -> str:
    arch = arches.get(machine.arch)
    if machine.system_qemu:
        packages.need("system-qemu")
        return f"qemu-system-{arch.qemu}"
    return str(qemu.build(arch.qemu))


def _board(arch: arches.Arch, scratch: Path, interactive: bool,
           verbose: bool) -> tuple[list[str], str]:
    """QEMU and kernel arguments that give the console and the script a port each."""
    x86 = arch.name == "x86_64"
    port = "stdio,signal=off" if interactive else f"file,path={scratch}/output"
    echo = f",logfile=/proc/{os.getpid()}/fd/2,logappend=on" if verbose else ""
    return [
        "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", *FIRMWARE,
        "-chardev", f"file,path={scratch}/console,id=console{echo}", "-serial", "chardev:console",
        "-chardev", f"{port},id=output",
        "-device", "virtio-serial-pci,bus=pcie.0,ioeventfd=off,max_ports=1" if x86
        else "virtio-serial-device,max_ports=1",
        "-device", "virtconsole,chardev=output", "-d", "guest_errors", "-D", f"{scratch}/model",
    ], "console=ttyS0 reboot=t no_timer_check" if x86 else "console=ttyAMA0"


def _run(command: list[str], scratch: Path, timeout: float | None) -> Result:
    problems = []
    try:
        done = subprocess.run(command, timeout=timeout, stderr=subprocess.PIPE, text=True,
                              stdin=subprocess.DEVNULL if timeout else None)
        if done.returncode:
            problems.append(f"QEMU exited with {done.returncode}: {done.stderr.strip()}")
    except subprocess.TimeoutExpired:
        problems.append(f"the guest timed out after {timeout:g} s")
    output, console, model = ((scratch / name).read_text(errors="replace")
                              for name in ("output", "console", "model"))
    status = re.search(r"pmusim-exit: (\d+)", console)
    problems += [match[0] for match in SPLAT.finditer(console)]
    problems += re.findall(r"^pmusim: .*", model, re.M)
    if not status and not problems:
        problems.append("the guest stopped before its command ended")
    return Result(int(status[1]) if status else None, output, console, model, problems)


def boot(machine: Machine, script: str | None, *, flavor: str = "plain", kernel: str | None = None,
         icount: int | None = None, programs: Sequence[str] = (), modules: Sequence[str] = (),
         files: Mapping[str, bytes] = {}, append: str = "", timeout: float = 300,
         verbose: bool = False) -> Result:
    """Run a shell script in a new guest. Without one, the terminal gets the guest's shell.

    `verbose` prints QEMU's command line, and the console as it is written.
    """
    arch = arches.get(machine.arch)
    kernels.config(arch, flavor)
    tree = trees.get(kernel)
    content = {**_files(arch, tree, flavor, programs, modules), **files}
    if script is not None:
        content["/command"] = script.encode()
    binary = emulator(machine)
    shift = machine.icount if icount is None else icount
    with tempfile.TemporaryDirectory(prefix="guest-", dir=cache()) as folder:
        scratch = Path(folder)
        for name in ("output", "console", "model"):
            (scratch / name).touch()
        board, console = _board(arch, scratch, script is None, verbose)
        command = [
            binary, *machine.for_kernel(tree).qemu_args(scratch), *board,
            *([] if shift is None else ["-icount", f"shift={shift},sleep=off"]),
            "-kernel", str(kernels.build(tree, arch, flavor) / "image"),
            "-initrd", str(initramfs.pack(tree, content, scratch)),
            "-append", f"{console} loglevel={7 if verbose else 5} oops=panic panic=-1 "
                       f"{machine.append} {append}"]
        if verbose:
            say(shlex.join(command))
        return _run(command, scratch, None if script is None else timeout)
