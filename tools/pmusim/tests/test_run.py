# SPDX-License-Identifier: GPL-2.0
"""`make run`, as a user sees it."""

import os
import re
import signal
import subprocess
from itertools import takewhile
from pathlib import Path

import pytest

from pmusim import vm
from series.host import REPO

MAKE_RUN = ["make", "--no-print-directory", "run", "MACHINE=cortex-a15"]


def make_run(*settings):
    return subprocess.run([*MAKE_RUN, *settings], cwd=REPO, text=True, capture_output=True)


def test_only_the_commands_output_and_status_come_back():
    done = make_run("CMD=x='a  b'; echo \"$x\" $((6 * 7)) $(echo c); exit 3")
    assert done.stdout == "a  b 42 c\n"
    assert "Error 3" in done.stderr


def test_a_warning_splat_fails_the_run():
    done = make_run("CMD=echo '<4>WARNING: planted' >/dev/kmsg")
    assert done.returncode and "WARNING: planted" in done.stderr


def test_a_hung_guest_times_out_and_shows_its_console():
    done = make_run("CMD=echo '<2>last words' >/dev/kmsg; while :; do :; done", "TIMEOUT=12")
    assert done.returncode and "timed out" in done.stderr and "last words" in done.stderr


@pytest.mark.parametrize("number, send", [(signal.SIGTERM, os.kill), (signal.SIGHUP, os.killpg)],
                         ids=["kill", "hangup"])
def test_a_verbose_guest_can_be_watched_and_ended(number, send):
    command = "CMD=echo '<2>still running' >/dev/kmsg; while :; do :; done"
    with subprocess.Popen([*MAKE_RUN, "VERBOSE=1", command], cwd=REPO, text=True,
                          stderr=subprocess.PIPE, start_new_session=True,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as make:
        seen = "".join(takewhile(lambda line: line != "still running\n", make.stderr))
        send(make.pid, number)
        # The pipe ends when QEMU, which writes the console to it, has gone too.
        make.communicate(timeout=60)
    assert "Linux version" in seen
    assert not Path(re.search(r"qemu-system-arm .* -initrd (\S+)", seen)[1]).parent.exists()


def test_a_skipped_case_is_not_a_pass():
    result = vm.Result(0, "ok 1 a\nnot ok 2 b\nok 3 c # SKIP no PMU\n", "", "", [])
    assert result.tap() == {"a": True, "b": False, "c": False}
