# SPDX-License-Identifier: GPL-2.0
"""Every listed uncore event of every generation is programmed and scheduled as its list says.

The list is Intel's if PERFMON names a checkout of intel/perfmon, together with perf's own.
"""

import csv
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from pmusim.conformance import exceptions, lists, tables, terms
from pmusim.conformance.driver import Driver
from pmusim.conformance.tables import Verdict
from series.host import REPO, Error

SERVERS = {"jaketown", "ivytown", "haswellx", "broadwellx", "skylakex", "snowridgex", "icelakex",
           "sapphirerapids", "graniterapids"}


@pytest.fixture(scope="module")
def perf():
    return lists.perf(lists.perf_source(None))


def named(perf, generation, name):
    return next(event for event in perf[generation] if event.name == name)


@pytest.fixture(scope="module")
def intel():
    return lists.intel(Path(os.environ["PERFMON"])) if os.environ.get("PERFMON") else {}


@pytest.fixture(scope="module")
def findings(perf, intel):
    return tables.compare(Driver(None), {
        generation: intel.get(generation, []) + perf.get(generation, [])
        for generation in perf | intel})


def test_every_event_conforms_or_has_a_stated_reason(findings, intel, record_property):
    if unlisted := tables.unlisted(intel, lists.perf_source(None)):
        record_property("left out", "the comparison with Intel's lists, which PERFMON does not "
                                    f"have, for {', '.join(unlisted)}")
    assert exceptions.unexplained(findings) == []
    assert SERVERS <= {f.generation for f in findings if f.verdict is Verdict.RIGHT}


def test_every_exception_has_its_stated_size(findings):
    assert exceptions.stale(findings) == []


def test_an_exception_that_grows_shrinks_or_ends_is_noticed(findings):
    def is_irp(finding):
        return (finding.generation, finding.source) == ("jaketown", lists.Source.PERF) and (
            finding.event.startswith("UNC_I_"))

    irp, rest = list(filter(is_irp, findings)), [f for f in findings if not is_irp(f)]
    for changed in (irp + irp[:1], irp[1:], []):
        assert exceptions.stale(rest + changed) == [
            f"jaketown UNC_I_: covers {len(changed)} of perf's events, not {len(irp)}"]


def test_every_exception_is_for_a_known_generation(perf):
    assert {name for entry in exceptions.EXEMPTIONS for name in entry.sizes} <= perf.keys()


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


def answers_to(cases):
    """Open each (generation, pmu, terms), and return the driver's answers in order."""
    driver, tree = Driver(None), lists.perf_source(None)
    cpus = {generation: tables.cpu_of(generation, tree) for generation in {c[0] for c in cases}}
    formats = driver.formats(set(cpus.values()))
    asked = [(cpus[generation], terms.encode(pmu, formats[cpus[generation]][pmu], text))
             for generation, pmu, text, *_ in cases]
    answers = driver.ask({cpu: {request for on, request in asked if on == cpu} for cpu in formats})
    return [answers[cpu][request] for cpu, request in asked]


def test_later_generations_get_their_filters():
    """No emulated machine stands for these, and only Intel's lists name their filters."""
    assert [case for case, answer in zip(FILTERS, answers_to(FILTERS))
            if not case[3] <= set(answer.others)] == []


# generation: the lowest bits of the state, the nodes and the opcode in the two filter registers
CBO_FIELDS = {"jaketown": (18, 10, 23), "ivytown": (17, 32, 52), "haswellx": (17, 32, 52),
              "broadwellx": (17, 32, 52)}


def filter_cases():
    """Each umask with every filter term set, and what its filter must then hold."""
    for umask in range(256):
        for generation, (state, nodes, opcode) in CBO_FIELDS.items():
            for event in (0x34, 0x35, 0x36, 0x37):
                yield (generation, "uncore_cbox_0",
                       f"event={event},umask={umask},filter_state=5,filter_nid=3,filter_opc=0x182",
                       (event == 0x34) * 5 << state | bool(umask & 0x40) * 3 << nodes
                       | (event in (0x35, 0x36) and umask & 1) * 0x182 << opcode)
        lookup = f"event=0x34,umask={umask},filter_state=5"
        yield "skylakex", "uncore_cha", lookup, 5 << 17
        yield "knightslanding", "uncore_cha_0", lookup, 5 << 18
        yield "skylakex", "uncore_cha", f"event=0x3b,umask={umask},filter_tid=9", 9


def test_filters_follow_the_bits_of_the_umask():
    def halves(value):
        return {value & 0xFFFFFFFF, value >> 32} - {0}

    cases = list(filter_cases())
    plain = list({(generation, pmu, "event=0") for generation, pmu, *_ in cases})
    answers = answers_to(plain + cases)
    unrelated = {case[0]: {0, *answer.others} for case, answer in zip(plain, answers)}
    wrong = [case for case, answer in zip(cases, answers[len(plain):])
             if set(answer.others) - unrelated[case[0]] != halves(case[3])]
    assert Counter(case[0] for case in wrong) == {}, wrong[:5]


def test_only_what_two_sources_rule_out_is_withheld():
    iommu, memory_accesses, throttling, credits, threshold, link = answers_to([
        ("sapphirerapids", "uncore_iio", "event=0x40,umask=1"),
        ("sapphirerapids", "uncore_iio", "event=0x41,umask=0xc0"),
        ("sapphirerapids", "uncore_pcu", "event=6"),
        ("skylakex", "uncore_m3upi_0", "event=0x8e,umask=1"),
        ("icelakex", "uncore_pcu", "event=0x80,umask=0xc1,thresh=63"),
        ("knightslanding", "uncore_cha_0", "event=0x35,filter_link=1"),
    ])
    assert ([len(answer.counters) for answer in (iommu, memory_accesses, throttling, credits)],
            threshold.control, link.errno) == ([4, 4, 4, 3], 0x3F00_C180, 0)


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


HEADER = "Unit\tEventCode\tUMask\tUMaskExt\tEventName\tCounter\n"
TSV = HEADER + "CBO\t0x35\t0x02\t0x0c\tUNC_A\t0,1\n"
JSON = json.dumps({"Events": list(csv.DictReader(TSV.splitlines(), delimiter="\t"))})


@pytest.mark.parametrize("settings, listed, message", [
    ({"PERFMON": ""}, "[]", "set PERFMON to a checkout"),
    ({"PERFMON": "/nowhere"}, "[]", "/nowhere is not a checkout of intel/perfmon"),
    pytest.param({"CACHE": "/a b"}, JSON, "CACHE=/a b: ", id="cache"),
    ({}, "[{}]", "cannot read the event list"),
    ({}, "[1]", "cannot read the event list"),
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


def read_lists(folder, files):
    (folder / "DMR/events").mkdir(parents=True)
    for suffix, text in files.items():
        (folder / f"DMR/events/diamondrapids_uncore{suffix}").write_bytes(text.encode())
    return lists.intel(folder)


@pytest.mark.parametrize("files", [
    {".tsv": TSV},
    {".tsv": "\ufeff" + TSV.replace("\n", " \r\n") + "\t\t\r\n"},
    {".json": "\ufeff" + JSON},
    {".json": JSON, ".json~": JSON, ".json.orig": "<<<<", " (1).json": JSON},
], ids=["plain", "windows", "bom", "backups"])
def test_a_list_is_read_however_it_was_saved(tmp_path, files):
    assert [(event.name, event.control, event.counters)
            for event in read_lists(tmp_path, files)["diamondrapids"]] == [
        ("UNC_A", 0xC_0000_0235, {0, 1})]


@pytest.mark.parametrize("files, cause", [
    ({".tsv": TSV[:-14]}, "line 2 has no EventName"),
    ({".tsv": TSV.replace("UMaskExt", "Ext")}, "has no column UMaskExt"),
    ({".tsv": HEADER}, "it has no events"),
    ({".json": '{"Events": []}'}, "it has no events"),
    ({".json": JSON[:-9]}, "line 1 column"),
], ids=["cut tsv", "column", "empty tsv", "empty json", "cut json"])
def test_a_damaged_list_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(Error, match=f"diamondrapids_uncore.*{cause}"):
        read_lists(tmp_path, files)


def test_a_run_says_what_it_left_out(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "def test(record_property): record_property('left out', 'a list')")
    (tmp_path / "conftest.py").write_text((REPO / "conftest.py").read_text())
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True,
                          text=True)
    assert done.stdout.endswith("left out: a list\n1 passed, 0 failed\n")
