# SPDX-License-Identifier: GPL-2.0
"""`make run` and `make shell`."""

import sys

from series.host import Error, main, say, setting

from . import machines, vm


def _boot(interactive: bool) -> int:
    machine = machines.get(setting("MACHINE", "snbep"))
    timeout = setting("TIMEOUT", "300")
    if not timeout.isdecimal() or not int(timeout):
        raise Error(f"TIMEOUT={timeout}: give a positive number of seconds")
    result = vm.boot(machine, None if interactive else setting("CMD", machine.command),
                     flavor=setting("FLAVOR", "plain"), programs=setting("PROGRAMS").split(),
                     append=setting("APPEND"), timeout=int(timeout),
                     verbose=setting("VERBOSE", "0") != "0")
    sys.stdout.write(result.output)
    if result.problems:
        say(result.report())
    return result.status or int(bool(result.problems))


main({"run": lambda: _boot(False), "shell": lambda: _boot(True),
      "machines": lambda: print(machines.listing())})
