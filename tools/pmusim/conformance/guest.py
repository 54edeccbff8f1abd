# SPDX-License-Identifier: GPL-2.0
"""Count listed events with real perf in a guest, and hold each against the model's ledger.

Every event is opened once for each counter of its box, so the driver puts it on every counter
that it believes allowed. perf multiplexes a whole batch, and its unscaled counts must equal the
model's exactly.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from pmusim import machines, steps, vm, witness
from pmusim.conformance.lists import Event
from pmusim.conformance.tables import Finding, Verdict
from pmusim.machines.x86_hardware import Box, FilterUse, Kind, Role, UncoreMachine, bits

RIGHT = ""
REFUSED = "refused"
ON_COUNTER = "runs on counter"  # begins the verdict on an event that is otherwise right
MACHINES = {"snbep": "jaketown", "dmr": "diamondrapids"}
BY_NAME = {"snbep"}  # perf has no JSON for the others
ROTATION_SECONDS = 0.01  # no shorter than the kernel's tick

# (box, filter register, field) -> perf's term, and the value that the register must then hold
FILTER_TERMS = {
    ("cbox", 0, bits(17, 10)): ("filter_nid=0x82", 0x82 << 10),
    ("cbox", 0, bits(31, 23)): ("filter_opc=0x183", 0x183 << 23),
    **{("pcu", 0, 0xFF << 8 * n): (f"filter_band{n}={0x91 + n}", 0x91 + n << 8 * n)
       for n in range(4)},
    ("ha", 0, bits(31, 6)): ("filter_line=0x8006000001", 0x8000_0040),
    ("ha", 1, bits(13, 0)): ("", 0x2001),
    ("ha", 2, bits(5, 0)): ("filter_opc=0x21", 0x21),
    ("qpi", 0, bits(31, 0)): ("match0=0x80001c08", 0x8000_1C08),
    ("qpi", 1, bits(31, 0)): ("match1=0x80001", 0x8_0001),
    ("qpi", 2, bits(31, 0)): ("mask0=0x80001f88", 0x8000_1F88),
    ("qpi", 3, bits(31, 0)): ("mask1=0xf000f", 0xF_000F),
}
LLC_LOOKUP = ("cbox", 0x34)  # must count every state and node without being told to

# perf gives up on a whole command line for one unknown name, so halve a batch that fails.
COUNT = f"""
ulimit -n 16384
count() {{
    local list= first= second= n=0 seconds=$1
    shift
    for event; do
        eval "list=$list,\\$$event"
        n=$((n + 1))
        if [ $n -le $(($# / 2)) ]; then first="$first $event"; else second="$second $event"; fi
    done
    witness reset
    if perf stat -a -A -x ';' --no-scale -o /tmp/counts -e "${{list#,}}" \\
            sleep $seconds >/dev/null 2>&1; then
        echo "{steps.MARK}$*"
        cat /tmp/counts
        witness records
        witness stats
    elif [ $# -gt 1 ]; then
        count $seconds $first
        count $seconds $second
    fi
}}
"""


@dataclass(frozen=True)
class Case:
    tag: str  # names it in the guest's shell and in perf's output
    event: Event
    boxes: list[Box]

    @property
    def kind(self) -> Kind:
        return self.boxes[0].kind

    @property
    def copies(self) -> int:
        return sum(not counter.event for counter in self.kind.counters) if self.boxes else 1

    def has_hardware(self) -> bool:
        return bool(self.boxes) and any(
            register.role is Role.CONTROL and not self.event.control & ~register.valid
            for register in self.kind.registers)

    def _setting(self, use: FilterUse) -> tuple[str, int]:
        if (self.event.pmu, self.event.control & 0xFF) == LLC_LOOKUP:
            return "", use.bits
        return FILTER_TERMS[self.event.pmu, use.index, use.bits]

    def filters(self) -> tuple[list[str], tuple[int, ...]]:
        """The terms to give perf, and what the filter registers must then hold."""
        terms, registers = [], [0] * 4
        for use in self.kind.filter_uses if self.boxes else ():
            if self.event.control & use.mask == use.match:
                term, value = self._setting(use)
                terms += [term] if term else []
                registers[use.index] |= value
        return terms, tuple(registers)

    def perf_events(self, by_name: bool) -> str:
        terms = ",".join([f"name={self.tag}", *self.filters()[0]])
        one = (f"{self.event.name}/{terms}/" if by_name
               else f"uncore_{self.event.pmu}/config={self.event.control:#x},{terms}/")
        return ",".join([one] * self.copies)

    def resembles(self, record: witness.Record) -> bool:
        return record.kind == self.event.pmu and not (record.control ^ self.event.control) & 0xFFFF


def _batches(cases: list[Case]) -> list[list[Case]]:
    """Keep apart the events that would become one another by losing an upper bit."""
    seen: Counter[tuple[str, int]] = Counter()
    shared = defaultdict(list)
    for case in filter(Case.has_hardware, cases):
        key = case.event.pmu, case.event.control & 0xFFFF
        shared[seen[key]].append(case)
        seen[key] += 1
    return [*shared.values(), *([case] for case in cases if not case.has_hardware())]


def _script(cases: list[Case], by_name: bool) -> str:
    lines = [COUNT, *(f"{case.tag}='{case.perf_events(by_name)}'" for case in cases)]
    for batch in _batches(cases):
        longest_queue = max(Counter(case.event.pmu for case in batch
                                    for _ in range(case.copies)).values())
        lines.append(f"count {(longest_queue + 2) * ROTATION_SECONDS:.2f} "
                     + " ".join(case.tag for case in batch))
    return "\n".join(lines)


def _counts(output: str, machine: UncoreMachine) -> dict[str, Counter[int]]:
    """Counts by tag and socket, of the events that opened."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for line in output.splitlines():
        if line.startswith("CPU"):
            cpu, count, _, name, *_ = line.split(";")
            if count != "<not supported>":
                socket = int(cpu.removeprefix("CPU")) // machine.first_cpu(1)
                counts[name.split()[0]][socket] += 0 if count == "<not counted>" else int(count)
    return counts


def _hex(control: int, filters: tuple[int, ...]) -> str:
    return f"{control:#x}" + (f" with filters {'/'.join(map(hex, filters))}" * any(filters))


def judge(case: Case, counts: Counter[int], records: list[witness.Record]) -> str:
    """RIGHT, or what is wrong with an event that opened."""
    if not case.has_hardware():
        return "opens, but the hardware has no such event"
    expected = case.event.control, case.filters()[1]
    similar = list(filter(case.resembles, records))
    for record in similar:
        if (record.control, record.filter) != expected:
            return f"programs {_hex(record.control, record.filter)}, not {_hex(*expected)}"
    counting = sum(record.count > 0 for record in similar)
    if counting != len(case.boxes):
        return f"counts in {counting} of {len(case.boxes)} boxes"
    for socket in sorted({box.socket for box in case.boxes}):
        truth = sum(record.count for record in similar if record.socket == socket)
        if counts[socket] != truth:
            return f"reads {counts[socket]} on socket {socket}, where the model counted {truth}"
    for counter in sorted(set(range(case.copies)) - case.event.counters):
        if any(record.counters >> counter & 1 for record in similar):
            return f"{ON_COUNTER} {counter}, which is not allowed"
    return RIGHT


def _verdict(text: str) -> Verdict:
    if text.startswith(ON_COUNTER):
        return Verdict.WRONG_COUNTER
    return {RIGHT: Verdict.RIGHT, REFUSED: Verdict.REFUSED}.get(text, Verdict.WRONG_EVENT)


def _judge_batch(batch: list[Case], output: str, machine: UncoreMachine) -> dict[str, str]:
    counts, records = _counts(output, machine), witness.records(output)
    verdicts = {case.event.name: judge(case, counts[case.tag], records)
                for case in batch if case.tag in counts}
    if witness.stats(output)[0].reports and all(
            _verdict(text) is not Verdict.WRONG_EVENT for text in verdicts.values()):
        return dict.fromkeys(verdicts, "the model reported a wrong register access in its batch")
    return verdicts


def run(machine: str, events: list[Event], kernel: str | None) -> dict[str, str]:
    """Map each event's name to RIGHT, REFUSED or a sentence that says what is wrong."""
    full_size = machines.get(machine)
    if not isinstance(full_size, UncoreMachine):
        raise ValueError(f"machine {machine} has no uncore")
    small = replace(full_size, cores=1, strict=False)
    boxes = small.hardware().boxes
    cases = {f"e{n}": Case(f"e{n}", event, [box for box in boxes if box.kind.name == event.pmu])
             for n, event in enumerate(events)}

    # Under icount, waiting for the rotation is free and no host load can starve an event.
    output = vm.boot(small, ". /conformance", kernel=kernel, icount=0, programs=["x86/witness"],
                     files={"/conformance": _script(list(cases.values()),
                                                    machine in BY_NAME).encode()},
                     timeout=1200).check()
    verdicts = {event.name: REFUSED for event in events}
    for tags, text in steps.outputs(output).items():
        verdicts |= _judge_batch([cases[tag] for tag in tags.split()], text, small)
    return verdicts


def compare(machine: str, events: list[Event], kernel: str | None) -> list[Finding]:
    texts = run(machine, events, kernel)
    return [Finding(MACHINES[machine], event.name, event.source, _verdict(texts[event.name]),
                    texts[event.name]) for event in events]
