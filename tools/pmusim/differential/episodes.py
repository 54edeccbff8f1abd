# SPDX-License-Identifier: GPL-2.0
"""Writes episodes. An episode depends on its machine and its seed alone, never on a result."""

import random
from collections.abc import Callable

from pmusim.machines.x86_hardware import FIXED_EVENT, uncore_bus

from .script import LONG_MS, SHORT_MS, TURNS, Episode, Step, parse_step
from .targets import CYCLES, RDPMC, Core, Pmu, Target, Uncore, ns_per_instruction

MOVES = 24
SLOTS = 30  # The slot goes into a threshold of five bits, and replay keeps one value for itself.
MOST_OPEN = TURNS - 3
CPU_CLOCK, CONTEXT_SWITCHES = 0, 3
Arguments = dict[str, int | str]
Moves = dict[Callable[[], None], int]  # with their weights


class Writer:
    """What both architectures do. It assumes that every open succeeds."""

    def __init__(self, seed: str, cpus: int) -> None:
        self.random = random.Random(seed)
        self.steps: list[Step] = []
        self.opened: list[Arguments] = []  # by slot
        self.live: list[int] = []
        self.detached: set[int] = set()  # Mainline frees these under a sibling that joins later.
        self.cpus, self.online = cpus, set(range(cpus))
        self.interval = LONG_MS if self.chance(0.25) else SHORT_MS

    def pmu_names(self) -> list[str]:
        raise NotImplementedError

    def place(self) -> Arguments:
        """Where a new group counts."""
        raise NotImplementedError

    def encoding(self, place: Arguments) -> Arguments:
        raise NotImplementedError

    def work(self, intervals: int) -> int:
        raise NotImplementedError

    def moves(self) -> Moves:
        return {self.open_alone: 8, self.open_group: 4, self.open_wide_group: 1, self.join: 2,
                self.ioctl: 10, self.close: 3, self.read: 2, self.read_page: 2, self.watch: 8,
                self.fork: 1, self.exec: 1, self.move: 1, self.hotplug: 2}

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def flags(self, **probabilities: float) -> Arguments:
        return {name: 1 for name, probability in probabilities.items() if self.chance(probability)}

    def add(self, verb: str, **arguments: int | str) -> None:
        self.steps.append(Step(verb, arguments))

    def shield(self, verb: str, **arguments: int | str) -> None:
        self.steps.append(Step(verb, arguments, mainline_only=True))

    def on_a_slot(self, verb: str, **arguments: int | str) -> None:
        if self.live:
            self.add(verb, slot=self.random.choice(self.live), **arguments)

    def open(self, place: Arguments, extra: Arguments, software: float = 0.1) -> None:
        if len(self.opened) == SLOTS or len(self.live) == MOST_OPEN:
            return
        what = self.encoding(place)
        if self.chance(software):
            what = {"pmu": "software", "config": self.random.choice((CPU_CLOCK, CONTEXT_SWITCHES))}
        self.add("open", slot=len(self.opened), **(place | what | extra))
        self.live.append(len(self.opened))
        self.opened.append(place | extra | {"software": what.get("pmu") == "software"})

    def open_alone(self) -> None:
        self.open(self.place(), self.flags(disabled=0.3, pinned=0.12), software=0.03)

    def open_members(self, leader: Arguments, members: int, disabled: float) -> None:
        place, slot = self.place(), len(self.opened)
        self.open(place, leader | self.flags(pinned=0.1, group_format=0.5))
        for _ in range(members * (slot in self.live)):
            self.open(place, {"leader": slot} | self.flags(disabled=disabled))

    def open_group(self) -> None:
        self.open_members(self.flags(disabled=0.4), self.random.randint(1, 4), disabled=0.15)

    def open_wide_group(self) -> None:
        """More members than counters, for a program that enables a few at a time."""
        self.open_members({}, self.random.randint(5, 10), disabled=0.9)

    def join(self) -> None:
        """Add to an older group; now and then from another place, which should be refused."""
        leaders = [slot for slot in self.live
                   if "leader" not in self.opened[slot] and slot not in self.detached]
        if leaders:
            leader = self.random.choice(leaders)
            place = {key: value for key, value in self.opened[leader].items()
                     if key in ("pmu", "cpu", "inherit")}
            self.open(self.place() if self.chance(0.1) else place,
                      {"leader": leader} | self.flags(disabled=0.3))

    def ioctl(self) -> None:
        request, = self.random.choices(("enable", "disable", "reset", "refresh", "period"),
                                       (10, 7, 2, 1, 1))
        if request == "period":
            self.on_a_slot("ioctl", request=request, period=2_000_000)
        else:
            self.on_a_slot("ioctl", request=request, **self.flags(group=0.3))

    def close(self) -> None:
        if self.live:
            self.add("close", slot=self.live.pop(self.random.randrange(len(self.live))))

    def read(self) -> None:
        self.on_a_slot("read")

    def read_page(self) -> None:
        self.on_a_slot("read-page")

    def watch(self) -> None:
        if self.live:
            self.add("watch", settle=self.work(2), work=self.work(TURNS))

    def fork(self) -> None:
        self.add("fork", work=self.work(TURNS), **self.flags(exec=0.5))

    def exec(self) -> None:
        self.add("exec")

    def move(self) -> None:
        self.add("move", cpu=self.random.choice(sorted(self.online)))

    def set_interval(self, add: Callable[..., None], ms: int) -> None:
        for pmu in self.pmu_names():
            add("interval", pmu=pmu, ms=ms)

    def survives(self, slot: int, left: set[int]) -> bool:
        """Whether a CPU's event lives on in mainline when only these CPUs are left."""
        return self.opened[slot]["cpu"] in left

    def take_down(self, cpus: set[int], verb: str, **arguments: int | str) -> None:
        """Mainline leaves a dead CPU's multiplexing timer running: let it be a short one."""
        self.detached |= {slot for slot in self.live if "cpu" in self.opened[slot]
                          and not self.survives(slot, self.online - cpus)}
        if self.interval == LONG_MS:
            self.set_interval(self.shield, SHORT_MS)
            self.shield("sleep", us=1000 * LONG_MS)
        self.add(verb, **arguments)
        self.shield("sleep", us=2000 * SHORT_MS)
        if self.interval == LONG_MS:
            self.set_interval(self.shield, LONG_MS)

    def toggle(self, cpu: int) -> None:
        self.online ^= {cpu}
        if cpu in self.online:
            self.add("hotplug", cpu=cpu, online=1)
        else:
            self.take_down({cpu}, "hotplug", cpu=cpu, online=0)

    def hotplug(self) -> None:
        self.toggle(self.random.randrange(1, self.cpus))

    def begin(self) -> None:
        """Moves that need a PMU with no events."""
        raise NotImplementedError

    def bring_back(self) -> None:
        for cpu in sorted(set(range(self.cpus)) - self.online):
            self.toggle(cpu)

    def tidy(self) -> None:
        self.add("close-all")
        self.add("sleep", us=1000 * self.interval)

    def write(self) -> None:
        self.set_interval(self.add, self.interval)
        self.begin()
        moves = self.moves()
        for move in self.random.choices(list(moves), list(moves.values()), k=MOVES):
            move()
        self.bring_back()
        self.watch()
        self.tidy()


class UncoreWriter(Writer):
    """An episode keeps to two boxes, so that its events meet."""

    def __init__(self, target: Uncore, seed: str) -> None:
        super().__init__(seed, target.machine.first_cpu(2))
        self.target = target
        self.boxes = [(pmu, int(pmu.sockets > 1 and self.chance(0.7)))
                      for pmu in self.random.choices(target.pmus, k=2)]
        self.pmus = {pmu.name: pmu for pmu, _ in self.boxes}
        self.taken: set[tuple[str, int]] = set()  # counters that have one event only
        self.missing: set[str] = set()
        self.unplugged = self.cleared = False
        self.tampered: list[Arguments] = []
        # Most episodes have one kind of trouble, which leaves more of mainline to compare with.
        troubles: tuple[Moves, ...] = (
            {}, {self.hotplug: 6}, {self.bounce_socket: 2}, {self.unplug: 4}, {self.suspend: 2},
            {self.tamper: 6}, {self.tamper: 12},
            {self.bounce_socket: 1, self.unplug: 2, self.suspend: 1, self.tamper: 2})
        self.trouble = self.random.choice(troubles)

    def pmu_names(self) -> list[str]:
        return list(self.pmus)

    def place(self) -> Arguments:
        pmu, socket = self.boxes[self.chance(0.3)]
        cpus = self.target.cpus(socket)
        return {"pmu": pmu.name, "cpu": cpus[self.chance(0.2)]}

    def encoding(self, place: Arguments) -> Arguments:
        """The witness tells events apart by their controls, so each has its own threshold."""
        pmu = self.pmus[str(place["pmu"])]
        config, config1, config2 = self.random.choice(pmu.encodings)
        if config & 0xFF == FIXED_EVENT and (pmu.name, config) not in self.taken:
            self.taken.add((pmu.name, config))
        elif not pmu.free_running:
            config = (pmu.encodings[0].config if config == FIXED_EVENT else config)
            config |= len(self.opened) + 1 << 24
        chosen: Arguments = {"config": config, "config1": config1, "config2": config2}
        return ({key: value for key, value in chosen.items() if value}
                | self.flags(exclude_kernel=0.02, period=0.02))

    def work(self, intervals: int) -> int:
        return 1000 * self.interval * intervals

    def fork(self) -> None:
        """The child only holds the events for a while: none counts for a task."""
        self.add("fork", work=self.work(1), **self.flags(exec=0.5))

    def moves(self) -> Moves:
        return super().moves() | {self.hotplug: 0} | self.trouble

    def spare_mainline(self, doomed: Callable[[Pmu, int], bool]) -> None:
        """Mainline frees or unmaps a box under its events: there, close them first."""
        def is_doomed(slot: int) -> bool:
            place = self.opened[slot]
            return doomed(self.pmus[str(place["pmu"])], self.target.socket(int(place["cpu"])))

        for slot in filter(is_doomed, self.live):
            self.shield("close", slot=slot)

    def survives(self, slot: int, left: set[int]) -> bool:
        place = self.opened[slot]
        if place["software"]:
            return super().survives(slot, left)
        return bool(left & set(self.target.cpus(self.target.socket(int(place["cpu"])))))

    def take_down(self, cpus: set[int], verb: str, **arguments: int | str) -> None:
        left = self.online - cpus
        self.spare_mainline(lambda pmu, socket: pmu.mapped
                            and not left & set(self.target.cpus(socket)))
        super().take_down(cpus, verb, **arguments)

    def bounce_socket(self) -> None:
        """All of socket 1 goes, or if some of it has gone, returns."""
        cpus = set(self.target.cpus(1))
        for cpu in self.random.sample(sorted(cpus - self.online or cpus),
                                      len(cpus - self.online or cpus)):
            self.toggle(cpu)

    def suspend(self) -> None:
        if any(step.verb == "suspend" for step in self.steps):
            return  # It costs the host as much as ten episodes.
        self.take_down(self.online - {0}, "suspend")
        for socket in range(2):  # Or mainline would count nothing in any later episode.
            self.shield("freeze-socket", pmu=self.target.pmus[0].name,
                        cpu=self.target.cpus(socket)[0], frozen=0)

    def set_present(self, device: str, pmu: str, socket: int, present: bool) -> None:
        verb, key = ("bind", "bound") if self.target.bound else ("plug", "present")
        self.add(verb, device=device, pmu=pmu, cpu=self.target.cpus(socket)[0], **{key: +present})

    def devices(self) -> list[tuple[str, str, int]]:
        """Those of one PMU, since a rescan finds all that a bus has lost."""
        pmus = [pmu for pmu in self.pmus.values() if pmu.functions][:1]
        return [(f"0000:{uncore_bus(socket):02x}:{function}", pmu.name, socket)
                for pmu in pmus for function in pmu.functions for socket in range(2)]

    def unplug(self) -> None:
        if self.devices():
            device, name, socket = self.random.choice(self.devices())
            self.missing ^= {device}
            self.unplugged = True
            if device in self.missing:
                self.spare_mainline(lambda pmu, where: (pmu.name, where) == (name, socket))
            self.set_present(device, name, socket, device not in self.missing)

    def tamper(self) -> None:
        self.tamper_with(self.place(), self.random.choice((
            "freeze-box", "freeze-box", "freeze-socket", "clear-controls", "clear-controls",
            "leave-counting")))

    def tamper_with(self, place: Arguments, verb: str) -> None:
        if self.pmus[str(place["pmu"])].free_running:
            return
        self.tampered.append(place)
        if verb.startswith("freeze"):
            self.add(verb, **place, frozen=1)
        elif verb == "clear-controls":
            self.cleared = True
            self.add(verb, **place, counters=0xFF)
        elif not self.cleared:  # A counter that looks idle may then be an event's.
            self.add(verb, **place, counters=self.random.randrange(1, 0x100),
                     value=self.random.getrandbits(44))
        if self.chance(0.7):
            self.open(place, {}, software=0)
            self.watch()

    def begin(self) -> None:
        """On a busy box, each rotation repairs what another tool did: so begin on a quiet one."""
        if self.tamper in self.trouble and self.chance(0.7):
            place = self.place()
            if self.chance(0.6):
                self.open(place, {}, software=0)
            self.tamper_with(place, self.random.choice(("freeze-box", "clear-controls")))

    def bring_back(self) -> None:
        super().bring_back()
        for device, name, socket in self.devices():
            if device in self.missing:
                self.set_present(device, name, socket, True)

    def tidy(self) -> None:
        super().tidy()
        for pmu, cpu in dict.fromkeys((place["pmu"], place["cpu"]) for place in self.tampered):
            self.add("clear-controls", pmu=pmu, cpu=cpu, counters=0xFF)
            self.add("freeze-box", pmu=pmu, cpu=cpu, frozen=0)
            self.add("freeze-socket", pmu=pmu, cpu=cpu, frozen=0)
        if self.unplugged:
            self.shield("reload")
        first, second = self.target.cpus(1)
        if any(step.verb == "hotplug" and step["cpu"] == first for step in self.steps):
            self.add("hotplug", cpu=second, online=0)  # The first CPU has the boxes again.
            self.add("hotplug", cpu=second, online=1)


class CoreWriter(Writer):
    def __init__(self, target: Core, seed: str) -> None:
        super().__init__(seed, target.machine.cpus)
        self.target = target
        self.user = 0
        self.reader = self.chance(0.5)  # Half of the episodes are about user access.

    def pmu_names(self) -> list[str]:
        return [self.target.machine.pmu]

    def place(self) -> Arguments:
        place: Arguments = {"pmu": self.target.machine.pmu}
        if self.chance(0.1 if self.reader else 0.3):
            return place | {"cpu": self.random.randrange(self.cpus)}
        return place | self.flags(inherit=0.1 if self.reader else 0.4)

    def config(self) -> int:
        if self.target.regions and self.chance(0.4):
            region = self.random.choice((0x10000, 0x11000, 0x12000, 0x20000))
            return region | self.random.randrange(3) << 4 | self.random.randrange(2)
        if self.chance(0.15):
            return CYCLES if self.target.armv7 else 0x11
        return self.random.randint(1, 0x12)

    def encoding(self, place: Arguments) -> Arguments:
        chosen: Arguments = {"config": self.config()}
        if self.chance(0.75 if self.reader else 0.05):
            chosen["config1"] = RDPMC
        if self.chance(0.08):
            chosen["period"] = self.random.randint(1, 4) * 1_000_000
        return chosen | self.flags(exclude_kernel=0.9 if self.user else 0.4, enable_on_exec=0.1,
                                   remove_on_exec=0.04)

    def work(self, intervals: int) -> int:
        """Instructions cost the host, so a watch is as short under the long interval."""
        return 1_000_000 * SHORT_MS * intervals // ns_per_instruction(self.target.machine)

    def moves(self) -> Moves:
        moves = super().moves() | {self.fork: 3, self.idle: 2, self.become: 1, self.peek: 1,
                                   self.scramble: self.target.regions}
        if self.reader:
            moves |= {self.peek: 8, self.read_page: 8, self.allow: 6, self.become: 4,
                      self.open_group: 2, self.open_wide_group: 0, self.watch: 4}
        return moves

    def begin(self) -> None:
        if not self.reader and self.chance(0.3):  # Later there is seldom room for enough members.
            self.open_members({}, 10, disabled=0.9)

    def idle(self) -> None:
        """Long enough for the CPU to power down, which is this machine's suspend."""
        self.add("sleep", us=20_000)

    def become(self) -> None:
        self.user ^= 1000
        self.add("user", id=self.user)

    def peek(self) -> None:
        self.add("peek", register=self.random.choice(
            ("pmccntr", "pmccntr", "pmxevcntr", "pmevcntr0", "pmccntr64")))

    def allow(self) -> None:
        level = self.random.randrange(3)
        self.add("user-access", level=level)
        if level == 2:
            self.shield("user-access", level=1)

    def scramble(self) -> None:
        self.add("scramble")

    def tidy(self) -> None:
        super().tidy()
        self.add("user-access", level=0)


def _writer(target: Target, seed: str) -> Writer:
    return UncoreWriter(target, seed) if isinstance(target, Uncore) else CoreWriter(target, seed)


def generate(target: Target, seed: int) -> Episode:
    writer = _writer(target, f"{target.machine.name} {seed}")
    writer.write()
    return Episode(f"SEED={seed}", tuple(writer.steps))


def spelled_out(target: Target, name: str, lines: str) -> Episode:
    """An episode of given steps, separated by semicolons. "watch" needs no arguments."""
    writer = _writer(target, name)
    writer.interval = SHORT_MS
    steps = [parse_step(line.strip()) for line in lines.split(";")]
    for pmu in dict.fromkeys(step.word("pmu") for step in steps if step.verb == "open"):
        writer.add("interval", pmu=pmu, ms=SHORT_MS)
    watch = Step("watch", {"settle": writer.work(2), "work": writer.work(TURNS)})
    writer.steps += [watch if step.verb == "watch" else step for step in steps]
    writer.tidy()
    return Episode(name, tuple(writer.steps))
