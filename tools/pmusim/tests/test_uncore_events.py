# SPDX-License-Identifier: GPL-2.0
"""Sandy Bridge-EP's extended events, filters and metrics, through perf and against the model."""

import pytest

from pmusim import steps, vm, witness
from pmusim.machines.x86 import Snbep

EXTENSION = 1 << 21
ALL_STATES = 0x1F << 18
ALL_NODES = 0xFF << 10
LINE = 0x2001_8000_0040 >> 6


def stat(*events, option="-e"):
    return (f"witness reset; perf stat -a -x ';' --no-scale {option} '{','.join(events)}' "
            "sleep 0.1; echo status $?; witness records")


def boot(machine, commands):
    return steps.outputs(vm.boot(machine, steps.script(commands), programs=["x86/witness"]).check())


@pytest.fixture(scope="module")
def ran():
    return boot(Snbep(), {
        "qpi": stat("UNC_Q_RxL_FLITS_G1.DRS_DATA"),
        "ubox": stat("UNC_U_PHOLD_CYCLES.ASSERT_TO_ACK"),
        "pcu": stat("uncore_pcu/event=0x0b,filter_band0=20/", "UNC_P_TOTAL_TRANSITION_CYCLES",
                    "UNC_P_FREQ_TRANS_CYCLES"),
        "demotion": stat("UNC_P_DEMOTIONS_CORE0/filter_band0=5/"),
        "contended": stat("uncore_pcu/event=0x0b,filter_band0=20/",
                          "UNC_P_DEMOTIONS_CORE0/filter_band0=5/"),
        "lookup": stat("UNC_C_LLC_LOOKUP.DATA_READ", "UNC_C_LLC_LOOKUP.NID"),
        "misses": stat("UNC_C_LLC_LOOKUP.DATA_READ/filter_state=1/"),
        "after misses": stat("uncore_cbox_0/event=0x34,umask=0x1f,filter_state=0x1f/"),
        "pmus": "ls /sys/bus/event_source/devices",
        "match": stat(f"UNC_H_ADDR_OPC_MATCH.FILT/filter_line={LINE},filter_opc=0x21/",
                      "UNC_H_ADDR_OPC_MATCH.FILT/filter_line=1,filter_opc=2/"),
        **{metric: stat(metric, option="-M") for metric in METRICS},
    })


@pytest.fixture(scope="module")
def ran_locked():
    return boot(Snbep(pcu_locked=True, cores=1), {
        "pcu": stat("UNC_P_FREQ_TRANS_CYCLES", "UNC_P_VR_HOT_CYCLES"),
    })


def rows(output):
    return [line.split(";") for line in output.splitlines() if ";" in line]


def counted(output):
    """Each (control, filters) that ran, provided that perf reports all that the model counted."""
    records = witness.records(output)
    assert records and all(record.count for record in records), output
    assert sum(int(row[0]) for row in rows(output) if row[0].isdigit()) == sum(
        record.count for record in records), output
    return {(record.control, *filter(None, record.filter)) for record in records}


def test_named_qpi_event_keeps_its_extension(ran):
    assert counted(ran["qpi"]) == {(0x200802,)}


def test_undocumented_ubox_event_is_refused(ran):
    assert "value too big for format (event)" in ran["ubox"]
    assert "status 0" not in ran["ubox"] and not witness.records(ran["ubox"])


def test_extended_pcu_events_count_beside_a_band(ran):
    assert counted(ran["pcu"]) == {(0x0B, 20), (EXTENSION | 0x0B,), (EXTENSION,)}


def test_locked_pcu_refuses_only_extended_events(ran_locked):
    assert rows(ran_locked["pcu"])[0][0] == "<not supported>"
    assert counted(ran_locked["pcu"]) == {(0x32,)}


def test_demotion_event_gets_its_filter(ran):
    assert counted(ran["demotion"]) == {(0x1E, 5)}


def test_demotion_event_never_moves_to_another_byte(ran):
    bands = {(0x0B + n, 20 << 8 * n) for n in range(4)}
    assert counted(ran["contended"]) - bands == {(0x1E, 5)}


def test_llc_lookup_counts_everything_by_default(ran):
    assert counted(ran["lookup"]) == {(0x0334, ALL_STATES), (0x4134, ALL_STATES | ALL_NODES)}


def test_llc_lookup_keeps_a_given_state(ran):
    assert counted(ran["misses"]) == {(0x0334, 1 << 18)}


def test_llc_lookup_of_any_umask_replaces_the_last_filter(ran):
    assert counted(ran["after misses"]) == {(0x1F34, ALL_STATES)}


def test_home_agent_matches_take_turns(ran):
    assert counted(ran["match"]) == {(0x0320, 0x8000_0040, 0x2001, 0x21), (0x0320, 0x40, 2)}


def test_no_pmu_passes_off_a_core_s_residency_as_the_socket_s(ran):
    assert "uncore_pcu" in ran["pmus"].split() and "free_running" not in ran["pmus"]


# metric: the controls that it adds up, bytes per count, bytes per unit
METRICS = {
    "tma_info_system_dram_bw_use": ({0x0304, 0x0C04}, 64, 1e9),
    "lpm_mem_bw_ddr_read": ({0x0304}, 64, 1e6),
    "qpi_data_transmit_bw": ({0x0200}, 8, 1e6),
    "qpi_data_receive_bw": ({0x200802, 0x200403}, 8, 1e6),
}


@pytest.mark.parametrize("metric", METRICS)
def test_bandwidth_metric_matches_the_model(ran, metric):
    controls, size, unit = METRICS[metric]
    records = witness.records(ran[metric])
    assert {record.control for record in records} == controls, ran[metric]
    seconds = next(int(row[0]) for row in rows(ran[metric]) if row[2] == "duration_time") / 1e9
    shown = next(float(row[-2]) for row in rows(ran[metric]) if row[-1].endswith(metric))
    traffic = sum(record.count for record in records) * size
    assert shown == pytest.approx(traffic / unit / seconds, rel=0.001, abs=0.06)
