# SPDX-License-Identifier: GPL-2.0
"""Every listed uncore event of every generation is programmed and scheduled as its list says.

The list is Intel's if PERFMON names a checkout of intel/perfmon, together with perf's own.
"""

import os
import random
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from pmusim.conformance import exceptions, lists, tables, terms
from pmusim.conformance.driver import Driver
from pmusim.conformance.tables import Verdict

SERVERS = {"jaketown", "ivytown", "haswellx", "broadwellx", "skylakex", "snowridgex", "icelakex",
           "sapphirerapids", "graniterapids"}


@pytest.fixture(scope="module")
def perf():
    return lists.perf(lists.perf_source(None))


def named(perf, generation, name):
    return next(event for event in perf[generation] if event.name == name)


@pytest.fixture(scope="module")
def findings(perf):
    reference = dict(perf)
    if os.environ.get("PERFMON"):
        for generation, events in lists.intel(Path(os.environ["PERFMON"])).items():
            reference[generation] = events + perf.get(generation, [])
    return tables.compare(Driver(None), reference)


def test_every_event_conforms_or_has_a_stated_reason(findings):
    assert exceptions.unexplained(findings) == []
    assert SERVERS <= {f.generation for f in findings if f.verdict is Verdict.RIGHT}


def test_no_exception_excuses_counting_another_event():
    assert Verdict.WRONG_EVENT not in {entry.verdict for entry in exceptions.EXEMPTIONS}


def test_a_list_that_disagrees_with_the_driver_is_noticed(perf):
    def changed(original, **changes):
        return replace(named(perf, "jaketown", original), **changes)

    expected = {
        changed("UNC_M_CAS_COUNT.RD"): Verdict.RIGHT,
        changed("UNC_M_CAS_COUNT.WR", control=1 << 32 | 0x0C04): Verdict.WRONG_EVENT,
        changed("UNC_M_CAS_COUNT.ALL", counters=frozenset({0, 1, 2})): Verdict.WRONG_COUNTER,
        changed("UNC_C_CLOCKTICKS", filters="CBoFilter[31:23]"): Verdict.WRONG_FILTER,
        changed("UNC_H_CLOCKTICKS", name="UNC_H_UNHEARD_OF"): Verdict.REFUSED,
    }
    found = tables.compare(Driver(None), {"jaketown": list(expected)})
    assert {f.event: f.verdict for f in found} == {e.name: v for e, v in expected.items()}


HOME_AGENT_MATCH = "event=0x20,umask=3,filter_line=0x8006000001,filter_opc=0x21"
FILTERS = [
    ("ivytown", "uncore_cbox_0", "event=0x34,umask=0x41", {0x3F << 17, 0xFFFF}),
    ("haswellx", "uncore_cbox_0", "event=0x34,umask=0x41,filter_nid=2", {0x7F << 17, 2}),
    ("broadwellx", "uncore_cbox_0", "event=0x34,umask=3", {0x7F << 17}),
    ("skylakex", "uncore_cha", "event=0x34,umask=3", {0x3FF << 17}),
    ("haswellx", "uncore_cbox_0", "event=0x33,umask=0x80,filter_nid=2", {2}),
    ("ivytown", "uncore_pcu", "event=0x46,filter_band0=7", {7}),
    *((generation, "uncore_ha_0", HOME_AGENT_MATCH, {0x8000_0040, 0x2001, 0x21})
      for generation in ("ivytown", "haswellx", "broadwellx")),
]


def test_later_generations_get_their_filters():
    """No emulated machine stands for these, and only Intel's lists name their filters."""
    driver = Driver(None)
    cpus = {case[0]: tables.cpu_of(case[0], lists.perf_source(None)) for case in FILTERS}
    formats = driver.formats(cpus.values())
    cases = [(cpus[generation], terms.encode(pmu, formats[cpus[generation]][pmu], text), values)
             for generation, pmu, text, values in FILTERS]
    answers = driver.ask({cpu: {case[1] for case in cases if case[0] == cpu} for cpu in formats})
    for cpu, request, values in cases:
        assert values <= set(answers[cpu][request].others), request


def test_no_event_or_metric_has_an_inert_filter():
    """The driver masks off a CHA opcode in the low half, and a thread ID without tid_en."""
    folder = lists.perf_source(None) / lists.PMU_EVENTS / "arch/x86"
    text = "".join(path.read_text() for path in folder.glob("*x/*.json")).replace("\\", "")
    opcodes = re.findall(r"config1=(0x\w+)", text)
    threads = re.findall(r"filter_tid=\w+(,tid_en=1)?", text)
    assert opcodes and not [value for value in opcodes if int(value, 16) & 0xFFFFFFFF]
    assert threads and all(threads)


# perf's list cannot vouch for itself, so these are written out.
@pytest.mark.parametrize("generation, name, expansion", [
    ("jaketown", "UNC_P_FREQ_TRANS_CYCLES", "event=0x100"),
    ("ivytown", "UNC_P_PKG_C_EXIT_LATENCY", "event=0x126"),
    *((generation, "UNC_Q_RXL_FLITS_G1.DRS_DATA", "event=0x102,umask=8")
      for generation in ("jaketown", "ivytown", "haswellx", "broadwellx")),
    ("icelakex", "UNC_M2M_IMC_WRITES.NI", "event=0x38,umask=0x1e00"),
    *((generation, "UNC_CHA_TOR_INSERTS.MISS", "event=0x35,umask=0x200")
      for generation in ("sapphirerapids", "emeraldrapids")),
    ("graniterapids", "UNC_B2CMI_IMC_WRITES.NI", "event=0x25,umask=0x300"),
    ("cascadelakex", "UNC_UPI_TXL_HDR_MATCH.LOC", "event=4,umask=0x200"),
    *((generation, "UNC_H_ADDR_OPC_MATCH.FILT", "event=0x20,umask=3")
      for generation in ("jaketown", "ivytown", "haswellx", "broadwellx", "broadwellde")),
    ("emeraldrapids", "UNC_IIO_BANDWIDTH_OUT.PART7_FREERUN", "event=0xff,umask=0x37"),
])
def test_perf_expands_a_name_as_intel_says(perf, generation, name, expansion):
    assert named(perf, generation, name).terms == expansion


def test_related_models_agree_on_their_encodings(perf):
    """A model for which no list of Intel's is at hand must not lose what its relative has."""
    for model, relative in (("cascadelakex", "skylakex"), ("emeraldrapids", "sapphirerapids"),
                            ("sierraforest", "graniterapids"), ("grandridge", "graniterapids"),
                            ("clearwaterforest", "graniterapids")):
        theirs = {event.name: event.terms for event in perf[relative]}
        shared = {event.name: event.terms for event in perf[model] if event.name in theirs}
        assert shared and shared == {name: theirs[name] for name in shared}, model


def test_terms_fill_exactly_the_bits_of_their_format():
    generator = random.Random(1)
    for _ in range(200):
        positions = sorted(generator.sample(range(64), generator.randint(1, 20)))
        formats = {"term": "config1:" + ",".join(map(str, positions))}
        value = generator.getrandbits(len(positions))
        config1 = terms.encode("pmu", formats, f"term={value}").config1
        assert config1.bit_count() == value.bit_count()
        assert sum((config1 >> bit & 1) << n for n, bit in enumerate(positions)) == value
        with pytest.raises(terms.Refused, match="does not fit"):
            terms.encode("pmu", formats, f"term={1 << len(positions)}")


@pytest.mark.parametrize("settings, listed, message", [
    ({"PERFMON": ""}, "[]", "set PERFMON to a checkout"),
    ({"PERFMON": "/nowhere"}, "[]", "/nowhere is not a checkout of intel/perfmon"),
    ({"CACHE": "/a b"}, "[]", "CACHE=/a b: "),
    ({}, "[{}]", "cannot read the event list"),
])
def test_a_wrong_setting_is_named_in_one_line(tmp_path, settings, listed, message):
    events = tmp_path / "JKT/events"
    events.mkdir(parents=True)
    (events / "Jaketown_uncore.json").write_text(listed)
    done = subprocess.run([sys.executable, "-m", "pmusim.conformance"], capture_output=True,
                          text=True, cwd=Path(__file__).parents[2],
                          env={**os.environ, "PERFMON": str(tmp_path), **settings})
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: {message}") and done.stderr.count("\n") == 1
