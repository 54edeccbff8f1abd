# SPDX-License-Identifier: GPL-2.0
"""Print how many of Intel's uncore events mainline and the series count as Intel says."""
from collections import Counter
from collections.abc import Iterable

from pmusim.conformance import exceptions, guest, lists, tables
from pmusim.conformance.driver import Driver
from pmusim.conformance.lists import Event
from pmusim.conformance.tables import Finding, Verdict
from series.host import Error, exit_with, path_setting

COLUMNS = ("right", "wrong", "excused", "refused")

Rows = dict[str, list[Finding]]


def measure(reference: dict[str, list[Event]], kernel: str | None) -> Rows:
    rows: Rows = {generation: [] for generation in reference}
    for finding in tables.compare(Driver(kernel), reference):
        rows[finding.generation].append(finding)
    for machine, generation in guest.MACHINES.items():
        if generation in reference:
            rows[f"machine {machine}"] = guest.compare(machine, reference[generation], kernel)
    return rows


def _column(finding: Finding) -> str:
    if finding.verdict in (Verdict.RIGHT, Verdict.REFUSED):
        return finding.verdict.value
    return "excused" if exceptions.exemption(finding) else "wrong"


def _cells(findings: Iterable[Finding]) -> str:
    tally = Counter(map(_column, findings))
    return "".join(f"{tally[column]:9}" for column in COLUMNS)


def print_table(base: Rows, series: Rows) -> None:
    heads = "".join(f"{column:>9}" for column in COLUMNS)
    print(f"{'':24}{'base':>9}{'':30}{'series':>9}\n{'':18}events{heads}   {heads}")
    for row, findings in series.items():
        print(f"{row:18}{len(findings):6}{_cells(base[row])}   {_cells(findings)}")


def print_remainder(series: Rows) -> None:
    """List what does not conform: the exceptions by reason, and anything else by name."""
    by_reason: dict[str, Counter[str]] = {}
    for row, findings in series.items():
        for finding in findings:
            if exemption := exceptions.exemption(finding):
                reason = f"{finding.verdict.value}: {exemption.reason}"
                by_reason.setdefault(reason, Counter())[f"{row} {exemption.events}"] += 1
    for reason, tally in by_reason.items():
        print(f"\n{reason}", *(f"{count:6}  {what}" for what, count in tally.items()), sep="\n")
    for row, findings in series.items():
        for finding in exceptions.unexplained(findings):
            print(f"UNEXPLAINED {row} {finding.event}: {finding.verdict.value}: {finding.detail}")


def main() -> int:
    perfmon = path_setting("PERFMON")
    if not perfmon:
        raise Error("set PERFMON to a checkout of github.com/intel/perfmon")
    reference = lists.intel(perfmon)
    series = measure(reference, None)
    print_table(measure(reference, "base"), series)
    print_remainder(series)
    stale = exceptions.stale([finding for row in reference for finding in series[row]])
    for line in stale:
        print(f"STALE {line}")
    if unlisted := tables.unlisted(reference, lists.perf_source(None)):
        print(f"\nLeft out, as {perfmon} has no list for them: {', '.join(unlisted)}")
    return bool(stale) or any(map(exceptions.unexplained, series.values()))


if __name__ == "__main__":
    exit_with(main)
