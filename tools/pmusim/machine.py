# SPDX-License-Identifier: GPL-2.0
"""What a guest needs to know of a machine."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Machine:
    name: str
    summary: str
    arch: str
    command: str  # What `make run` runs by default.
    args: tuple[str, ...] = ()  # For QEMU.
    append: str = ""  # For the kernel.
    icount: int | None = None  # Virtual time advances 2**icount ns per instruction.
    system_qemu: bool = False  # The machine needs none of our models.

    def for_kernel(self, tree: str) -> "Machine":
        """The machine as it is when this commit runs on it."""
        return self

    def qemu_args(self, scratch: Path) -> list[str]:
        """`scratch` is a folder, private to one boot, for files that the arguments name."""
        return list(self.args)
