# SPDX-License-Identifier: GPL-2.0
"""Built in, the uncore driver starts among the initcalls, and no reload can put it right."""

from dataclasses import replace

import pytest

from pmusim import steps, vm
from pmusim.machines.x86 import Dmr, Snbep, Spr

CPUS = "/sys/devices/system/cpu"


def set_online(online, *cpus):
    return " && ".join(f"echo {online} > {CPUS}/cpu{cpu}/online" for cpu in cpus)


def unplug(device):
    return (f"echo 1 > /sys/bus/pci/devices/{device}/remove && "
            f"echo 1 > /sys/class/pci_bus/{device[:7]}/rescan")


@pytest.mark.parametrize("machine, device", [
    (Snbep(), "0000:3f:10.0"), (Dmr(), "0000:3f:01.1"), (Spr(cores=2), "0000:3f:01.1"),
], ids=["snbep", "dmr", "spr"])
def test_every_counter_counts_after(machine, device):
    """Socket 1 is offline when the driver starts."""
    troubles = {
        "late socket": set_online(1, 2, 3),
        "hotplug": f"{set_online(0, 2, 3)} && {set_online(1, 3, 2)}",
        "removal": unplug(device),
        "suspend": "echo deep > /sys/power/mem_sleep && echo mem > /sys/power/state",
    }
    script = steps.script({"modules": "cat /proc/modules"} | {
        name: f"{action} && witness reset && every-counter" for name, action in troubles.items()})
    output = vm.boot(replace(machine, append="maxcpus=2"), script, flavor="builtin",
                     programs=["x86/every-counter", "x86/witness"]).check()
    counters = sum(not counter.free_running
                   for box in machine.hardware().boxes for counter in box.kind.counters)
    assert steps.outputs(output) == {"modules": "", **dict.fromkeys(troubles, f"{counters}\n")}
