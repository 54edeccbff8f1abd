# SPDX-License-Identifier: GPL-2.0
"""Which upstream sources we build, and where they come from."""

from pathlib import Path

from . import debian, packages, upstream
from .host import REPO, Step, artifact, digest, setting


def recorded_base() -> str:
    """The Linux version that the mails were generated on."""
    return (REPO / "series/base").read_text().strip()


def linux_suite(version: str) -> str:
    return "trixie" if version.startswith("6.12") else "trixie-backports"


def linux(version: str = "") -> Path:
    """By default the recorded base, or the newest of its line once that is no longer served."""
    packages.need("sources")
    version = version or setting("VERSION")
    wanted = [version] if version else [recorded_base(), recorded_base().rpartition(".")[0]]
    if not packages.on_debian():
        return upstream.linux(wanted[0])
    return debian.source(linux_suite(wanted[0]), "linux", *wanted)


def unpack(tarball: Path, folder: Path, step: Step, *members: str) -> None:
    step.run(["tar", "--extract", "--strip-components=1", "--no-same-owner", "--file", tarball,
              "--directory", folder, *members])


def _unpacked(name: str, tarball: Path) -> Path:
    return artifact(f"{name}-unpacked", digest(tarball.name), lambda folder: unpack(
        tarball, folder, Step(f"unpack-{name}", f"Unpacking {tarball.name}")))


def linux_versions(line: str) -> list[str]:
    """The releases of a line such as 7.3 that can be fetched, oldest first."""
    if not packages.on_debian():
        return upstream.linux_versions(line)
    return debian.versions(linux_suite(line), "linux", line)


def qemu() -> Path:
    return _unpacked("qemu", debian.source("trixie", "qemu", "10.0"))


def meson() -> Path:
    """QEMU needs a newer meson than Debian 12 has, and Debian's QEMU tarball bundles none."""
    return _unpacked("meson", debian.source("trixie", "meson", "1"))


def sparse() -> Path:
    """The kernel's build skips a sparse older than 0.6.5."""
    return _unpacked("sparse", debian.source("forky", "sparse", "0"))


def busybox(debian_arch: str) -> Path:
    return debian.binary("bookworm", "busybox-static", debian_arch) / "bin/busybox"


def bash(debian_arch: str) -> Path:
    return debian.binary("bookworm", "bash-static", debian_arch) / "bin/bash-static"
