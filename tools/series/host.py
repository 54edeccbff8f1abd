# SPDX-License-Identifier: GPL-2.0
"""The build cache, and running commands in it."""

import fcntl
import functools
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
JOBS = len(os.sched_getaffinity(0))

Command = Sequence[str | Path]


class Error(Exception):
    """A failure whose message tells the user all that they need."""


class StepError(Error):
    """A download or a build failed."""


def setting(name: str, default: str = "") -> str:
    """A variable from make's command line or the environment."""
    return os.environ.get(name) or default


def path_setting(name: str) -> Path | None:
    return Path(setting(name)).expanduser().resolve() if setting(name) else None


def _kbuild_accepts(path: Path) -> bool:
    return not set(str(path)) & set(" \t:")


@functools.cache
def cache() -> Path:
    path = path_setting("CACHE")
    if not path:
        path = Path(setting("XDG_CACHE_HOME", "~/.cache")).expanduser().resolve() / "pmu-series"
        if not _kbuild_accepts(path):
            path = Path(f"/var/tmp/pmu-series-{os.getuid()}")
    if not _kbuild_accepts(path):
        raise Error(f"CACHE={path}: the kernel cannot be built in a path with a space or a colon")
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"CACHE={path}: cannot make that folder: {error.strerror}") from error
    if path.stat().st_uid != os.getuid():
        raise Error(f"{path} belongs to another user; name a cache of your own with CACHE=")
    return path


def say(message: str) -> None:
    """Progress goes to stderr, so that stdout holds a guest's output alone."""
    print(message, file=sys.stderr, flush=True)


def digest(*parts: object) -> str:
    """A key for some content. A Path stands for its name and bytes."""
    sha = hashlib.sha256()
    for part in parts:
        content = (part.name, part.read_bytes()) if isinstance(part, Path) else part
        sha.update(repr(content).encode())
    return sha.hexdigest()[:16]


def files_in(*folders: Path) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*")
                  if path.is_file() and "__pycache__" not in path.parts)


def write_if_changed(path: Path, content: bytes) -> None:
    """Leave the time of an unchanged file alone, so that make does too."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def environment(extra: Mapping[str, str] = {}) -> dict[str, str]:
    """Only what we name reaches a build: ARCH= or CFLAGS= from outside would evade its key."""
    kept = {name: value for name, value in os.environ.items()
            if name in ("HOME", "USER", "TMPDIR") or name.lower().endswith("_proxy")}
    return kept | {
        "PATH": f"/usr/lib/ccache:/usr/bin:/usr/sbin:{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "CCACHE_DIR": str(cache() / "ccache"),
        # No CCACHE_DEPEND: it overlooks .incbin, and would wrap an old kernel in a new zImage.
        "CCACHE_NOHASHDIR": "1",
        "KBUILD_BUILD_TIMESTAMP": "@0",
        "KBUILD_BUILD_VERSION": "1",
        "KBUILD_BUILD_USER": "pmusim",
        "KBUILD_BUILD_HOST": "pmusim",
    } | dict(extra)


def attempt(command: Command, cwd: Path | None = None, env: Mapping[str, str] = {},
            stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Run a command whose failure the caller handles."""
    return subprocess.run(command, cwd=cwd, env=environment(env), input=stdin, close_fds=False,
                          capture_output=True, text=True, errors="surrogateescape")


def output(command: Command, cwd: Path | None = None, env: Mapping[str, str] = {},
           stdin: str = "") -> str:
    done = attempt(command, cwd, env, stdin)
    if done.returncode:
        raise Error(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}".strip())
    return done.stdout


class Step:
    """A long job: one progress line, and a log for its commands."""

    def __init__(self, name: str, title: str) -> None:
        self.title = title
        self.log = cache() / "logs" / f"{name}.log"
        self.log.parent.mkdir(exist_ok=True)
        self.log.write_text("")
        say(f"{time.strftime('%H:%M:%S')} {title} (log: {self.log})")

    def run(self, command: Command, cwd: Path | None = None, env: Mapping[str, str] = {}) -> None:
        with self.log.open("a") as log:
            print("$", *command, file=log, flush=True)
            done = subprocess.run(command, cwd=cwd, env=environment(env), close_fds=False,
                                  stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        if done.returncode:
            tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-50:])
            raise StepError(f"{tail}\n{self.title} failed; the whole log is {self.log}")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Children inherit the lock, so a compiler that outlives us still holds it."""
    path = cache() / "locks" / name
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        os.set_inheritable(file.fileno(), True)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
        fcntl.flock(file, fcntl.LOCK_UN)


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def artifact(name: str, key: str, build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills for this key. It appears whole or not at all."""
    done = cache() / "built" / f"{name}-{key}"
    if not done.exists():
        with locked(f"{name}.build"):
            if not done.exists():
                partial = done.with_name(f"{name}.partial")
                remove(partial)
                partial.mkdir(parents=True)
                build(partial)
                partial.rename(done)
    return done


def exit_with(command: Callable[[], int | None]) -> None:
    # Like Ctrl-C, these must end the guest and remove its folder.
    for number in (signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(command())
    except Error as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the next run carries on from here")


def main(commands: Mapping[str, Callable[[], int | None]]) -> None:
    """Run the command that the Makefile names."""
    exit_with(commands[sys.argv[1]])
