# SPDX-License-Identifier: GPL-2.0
"""The events that are known not to conform, each with its reason."""
import re
from dataclasses import dataclass

from pmusim.conformance.tables import Finding, Verdict


@dataclass(frozen=True)
class Exemption:
    generations: str  # this and `events` are regular expressions
    events: str
    verdict: Verdict
    reason: str

    def covers(self, finding: Finding) -> bool:
        return bool(finding.verdict is self.verdict
                    and re.fullmatch(self.generations, finding.generation)
                    and re.match(self.events, finding.event))


SPR = "sapphirerapids|emeraldrapids"
GNR = "graniterapids|sierraforest|grandridge|clearwaterforest"
NO_SUCH_UNIT = "the driver has no PMU of the unit's name"
UNKNOWN_FILTER = "the list names a filter field that the driver has no term for"

EXEMPTIONS = (
    Exemption("jaketown", "UNC_I_", Verdict.REFUSED,
              "no document describes an IRP box on this processor"),
    Exemption("jaketown", "UNC_U_(MSG_CHNL_SIZE_COUNT|PHOLD_CYCLES|RACU_REQUESTS)", Verdict.REFUSED,
              "the list sets a bit that the uncore guide reserves"),
    Exemption("ivytown|haswellx|broadwellx|broadwellde|snowridgex|icelakex",
              "UNC_I_TRANSACTIONS.ORDERINGQ", Verdict.REFUSED, UNKNOWN_FILTER),
    Exemption("snowridgex|icelakex", "UNC_IIO_BANDWIDTH_OUT", Verdict.REFUSED,
              "the driver knows no address for these free-running counters"),
    Exemption(SPR, "UNC_(M2HBM|MCHBM|U)_", Verdict.REFUSED, NO_SUCH_UNIT),
    Exemption(GNR, "UNC_(CHACMS|MDF)_", Verdict.REFUSED, NO_SUCH_UNIT),
    Exemption("knightslanding", "UNC_M_(CAS_COUNT|D_CLOCKTICKS)", Verdict.REFUSED, NO_SUCH_UNIT),
    Exemption("meteorlake|arrowlake", "UNC_HAC_CBO_", Verdict.REFUSED, NO_SUCH_UNIT),
    Exemption("sandybridge|ivybridge|lunarlake|pantherlake", "UNC_CLOCK.SOCKET", Verdict.REFUSED,
              "the list puts the clock in a unit where the driver has none"),
    Exemption("jaketown|ivytown|broadwellx|broadwellde", "UNC_U_FILTER_MATCH.(U2C_)?ENABLE",
              Verdict.WRONG_FILTER, UNKNOWN_FILTER),
    Exemption("skylakex|cascadelakex", "UNC_U_EVENT_MSG|UNC_CHA_UPI_CREDIT_OCCUPANCY",
              Verdict.WRONG_FILTER, UNKNOWN_FILTER),
    Exemption(SPR, "UNC_M3UPI_", Verdict.WRONG_COUNTER,
              "probably an error in the list: Ice Lake allows the same events on any counter"),
    Exemption("ivytown|haswellx|broadwellx|broadwellde", "UNC_I_", Verdict.WRONG_COUNTER,
              "counters 2 and 3 are counters 0 and 1 of a second IRP, and the only way to it"),
    Exemption("icelake", "UNC_ARB_(COH_)?TRK_REQUESTS", Verdict.WRONG_COUNTER,
              "the one counter that the driver numbers 0 is the hardware's counter 1"),
    Exemption("rocketlake", "UNC_ARB_(COH_)?TRK_REQUESTS", Verdict.WRONG_COUNTER,
              "the list repeats Ice Lake's limit, which Tiger Lake's does not have"),
    Exemption("skylake", "UNC_CBO_", Verdict.WRONG_COUNTER,
              "the list knows two counters and the driver four; no source settles it"),
)


def exemption(finding: Finding) -> Exemption | None:
    return next((entry for entry in EXEMPTIONS if entry.covers(finding)), None)


def unexplained(findings: list[Finding]) -> list[Finding]:
    return [f for f in findings if f.verdict is not Verdict.RIGHT and not exemption(f)]
