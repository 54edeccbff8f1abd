# SPDX-License-Identifier: GPL-2.0
"""The events that are known not to conform, each with its reason."""
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from pmusim.conformance.lists import Source
from pmusim.conformance.tables import Finding, Verdict


@dataclass(frozen=True, eq=False)
class Exemption:
    events: str  # a regular expression for the start of their names
    verdict: Verdict
    reason: str
    sizes: Mapping[str, tuple[int, int]]  # by generation: events in Intel's list, and in perf's

    def covers(self, finding: Finding) -> bool:
        return bool(finding.verdict is self.verdict and finding.generation in self.sizes
                    and re.match(self.events, finding.event))


NO_SUCH_UNIT = "the driver has no PMU of the unit's name"
UNKNOWN_FILTER = "the list names a filter field that the driver has no term for"
ONE_SOURCE = "no source but the list limits the counters"
CONTRADICTED = "the list limits the counters, but PCM, libpfm4 or a sibling's list does not"

EXEMPTIONS = (
    Exemption("UNC_I_", Verdict.REFUSED, "no document describes an IRP box on this processor",
              {"jaketown": (37, 36)}),
    Exemption("UNC_U_(MSG_CHNL_SIZE_COUNT|PHOLD_CYCLES|RACU_REQUESTS)", Verdict.REFUSED,
              "the list sets a bit that the uncore guide reserves",
              {"jaketown": (5, 5)}),
    Exemption("UNC_I_TRANSACTIONS.ORDERINGQ", Verdict.REFUSED, UNKNOWN_FILTER,
              {"broadwellde": (1, 0), "broadwellx": (1, 0), "haswellx": (1, 0), "icelakex": (1, 0),
               "ivytown": (1, 0), "snowridgex": (1, 0)}),
    Exemption("UNC_IIO_BANDWIDTH_OUT", Verdict.REFUSED,
              "the driver knows no address for these free-running counters",
              {"icelakex": (8, 0), "snowridgex": (8, 0)}),
    Exemption("UNC_(M2HBM|MCHBM|U)_", Verdict.REFUSED, NO_SUCH_UNIT,
              {"emeraldrapids": (270, 270), "sapphirerapids": (270, 270)}),
    Exemption("UNC_(CHACMS|MDF)_", Verdict.REFUSED, NO_SUCH_UNIT,
              {"clearwaterforest": (4, 4), "grandridge": (2, 2), "graniterapids": (40, 40),
               "sierraforest": (4, 4)}),
    Exemption("UNC_M_(CAS_COUNT|D_CLOCKTICKS)", Verdict.REFUSED, NO_SUCH_UNIT,
              {"knightslanding": (4, 4)}),
    Exemption("UNC_HAC_CBO_", Verdict.REFUSED, NO_SUCH_UNIT,
              {"arrowlake": (2, 2), "meteorlake": (2, 2)}),
    Exemption("UNC_CLOCK.SOCKET", Verdict.REFUSED,
              "the list puts the clock in a unit where the driver has none",
              {"ivybridge": (1, 1), "lunarlake": (1, 1), "pantherlake": (1, 1),
               "sandybridge": (1, 1)}),
    Exemption("UNC_U_FILTER_MATCH.(U2C_)?ENABLE", Verdict.WRONG_FILTER, UNKNOWN_FILTER,
              {"broadwellde": (2, 0), "broadwellx": (2, 0), "ivytown": (2, 0), "jaketown": (2, 0)}),
    Exemption("UNC_U_EVENT_MSG", Verdict.WRONG_FILTER, UNKNOWN_FILTER,
              {"cascadelakex": (3, 0), "skylakex": (3, 0)}),
    Exemption("UNC_I_", Verdict.WRONG_COUNTER,
              "counters 2 and 3 are counters 0 and 1 of a second IRP, and the only way to it",
              {"broadwellde": (55, 55), "broadwellx": (55, 55), "haswellx": (55, 55),
               "ivytown": (37, 37)}),
    Exemption("UNC_ARB_(COH_)?TRK_REQUESTS", Verdict.WRONG_COUNTER,
              "the one counter that the driver numbers 0 is the hardware's counter 1",
              {"icelake": (2, 2)}),
    Exemption("UNC_ARB_(COH_)?TRK_REQUESTS", Verdict.WRONG_COUNTER,
              "the list repeats Ice Lake's limit, which Tiger Lake's does not have",
              {"rocketlake": (2, 2)}),
    Exemption("UNC_CBO_", Verdict.WRONG_COUNTER,
              "the list knows two counters and the driver four; no source settles it",
              {"skylake": (14, 14)}),
    Exemption("UNC_M3UPI_", Verdict.WRONG_COUNTER, CONTRADICTED,
              {"emeraldrapids": (209, 209), "sapphirerapids": (209, 209)}),
    Exemption("UNC_(IIO_IOMMU|P_PMAX_THROTTLED)", Verdict.WRONG_COUNTER, CONTRADICTED,
              {"emeraldrapids": (9, 9), "sapphirerapids": (9, 9)}),
    Exemption("UNC_M3UPI_AG1_BL_CRD_OCCUPANCY", Verdict.WRONG_COUNTER, CONTRADICTED,
              {"cascadelakex": (6, 6), "skylakex": (6, 6)}),
    Exemption("UNC_C_(TXR_STARVED|RING_SINK_STARVED|RXR_INT_STARVED|QLRU)", Verdict.WRONG_COUNTER,
              ONE_SOURCE,
              {"ivytown": (15, 15), "jaketown": (9, 9)}),
    Exemption("UNC_(H_IOT_|R[23]_SBO._CREDIT_OCCUPANCY|R2_IIO_CREDITS_)", Verdict.WRONG_COUNTER,
              ONE_SOURCE,
              {"broadwellde": (16, 16), "broadwellx": (20, 20), "haswellx": (12, 12)}),
    Exemption("UNC_CHA_UPI_CREDIT_OCCUPANCY", Verdict.WRONG_COUNTER, ONE_SOURCE,
              {"cascadelakex": (8, 8), "skylakex": (8, 8)}),
    Exemption("UNC_(CHA_RXC_OCCUPANCY|IIO_MASK_MATCH|IIO_NUM_OUT?STANDING)", Verdict.WRONG_COUNTER,
              ONE_SOURCE,
              {"snowridgex": (20, 20)}),
    Exemption("UNC_M2P_(P2P_CRD_OCCUPANCY|TXC_CYCLES_NE|TXC_CREDITS)", Verdict.WRONG_COUNTER,
              ONE_SOURCE,
              {"emeraldrapids": (2, 2), "sapphirerapids": (2, 2), "snowridgex": (12, 12)}),
    Exemption("UNC_ARB_(DAT|IFA)_OCCUPANCY", Verdict.WRONG_COUNTER, ONE_SOURCE,
              {"alderlake": (3, 3), "alderlaken": (0, 3), "meteorlake": (1, 1),
               "rocketlake": (2, 2), "tigerlake": (3, 3)}),
)


def exemption(finding: Finding) -> Exemption | None:
    return next((entry for entry in EXEMPTIONS if entry.covers(finding)), None)


def unexplained(findings: list[Finding]) -> list[Finding]:
    return [f for f in findings if f.verdict is not Verdict.RIGHT and not exemption(f)]


def stale(findings: list[Finding]) -> list[str]:
    """Name each entry whose size is not as stated, in the lists that `findings` come from."""
    compared = {(finding.generation, finding.source) for finding in findings}
    found = Counter((exemption(f), f.generation, f.source) for f in findings)
    return [f"{generation} {entry.events}: covers {found[entry, generation, source]} of "
            f"{source.value} events, not {size}"
            for entry in EXEMPTIONS for generation, sizes in entry.sizes.items()
            for source, size in zip(Source, sizes)
            if (generation, source) in compared and found[entry, generation, source] != size]
