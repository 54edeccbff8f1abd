// SPDX-License-Identifier: GPL-2.0-only
/*
 * Format fields and region event names of the Scorpion and Krait PMUs.
 *
 * Qualcomm has published no manual for either. An event is named here only
 * where the public drivers and event lists agree on what it is.
 */

#include <linux/perf_event.h>
#include <linux/sysfs.h>

#include "arm_v7_pmu.h"

PMU_FORMAT_ATTR(event, "config:0-19");
PMU_FORMAT_ATTR(group, "config:0-3");
PMU_FORMAT_ATTR(code, "config:4-11");
PMU_FORMAT_ATTR(region, "config:12-15");
PMU_FORMAT_ATTR(prefix, "config:16-19");

static struct attribute *qcom_pmu_format_attrs[] = {
	&format_attr_event.attr,
	&format_attr_group.attr,
	&format_attr_code.attr,
	&format_attr_region.attr,
	&format_attr_prefix.attr,
	NULL
};

const struct attribute_group qcom_pmu_format_group = {
	.name	= "format",
	.attrs	= qcom_pmu_format_attrs,
};

static ssize_t qcom_event_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct perf_pmu_events_attr *event = container_of(attr, typeof(*event), attr);

	return sysfs_emit(buf, "event=0x%llx\n", event->id);
}

#define QCOM_EVENT_ATTR(name, config)	PMU_EVENT_ATTR_ID(name, qcom_event_show, config)

static struct attribute *krait_attrs[] = {
	QCOM_EVENT_ATTR(icache_miss, 0x10010),
	QCOM_EVENT_ATTR(icache_access, 0x10011),
	QCOM_EVENT_ATTR(dtlb_access, 0x12210),
	QCOM_EVENT_ATTR(itlb_access, 0x12222),
	NULL
};

static const struct attribute_group krait_group = {
	.name	= "events",
	.attrs	= krait_attrs,
};

static struct attribute *krait_pass1_attrs[] = {
	QCOM_EVENT_ATTR(icache_miss, 0x10010),
	QCOM_EVENT_ATTR(icache_access, 0x10011),
	QCOM_EVENT_ATTR(itlb_access, 0x121b2),
	QCOM_EVENT_ATTR(dtlb_access, 0x121c0),
	NULL
};

static const struct attribute_group krait_pass1_group = {
	.name	= "events",
	.attrs	= krait_pass1_attrs,
};

/* 0x100d0 to 0x100d3 have no names: the sources list them in opposite orders. */
static struct attribute *scorpion_attrs[] = {
	QCOM_EVENT_ATTR(icache_expl_inv, 0x10051),
	QCOM_EVENT_ATTR(icache_miss, 0x10052),
	QCOM_EVENT_ATTR(icache_access, 0x10053),
	QCOM_EVENT_ATTR(icache_cachereq_l2, 0x10063),
	QCOM_EVENT_ATTR(icache_nocache_l2, 0x10073),
	QCOM_EVENT_ATTR(hiqup_noped, 0x10082),
	QCOM_EVENT_ATTR(data_abort, 0x100a0),
	QCOM_EVENT_ATTR(irq, 0x100a1),
	QCOM_EVENT_ATTR(fiq, 0x100a2),
	QCOM_EVENT_ATTR(all_excpt, 0x100a3),
	QCOM_EVENT_ATTR(undef, 0x100b0),
	QCOM_EVENT_ATTR(svc, 0x100b1),
	QCOM_EVENT_ATTR(smc, 0x100b2),
	QCOM_EVENT_ATTR(prefetch_abort, 0x100b3),
	QCOM_EVENT_ATTR(index_check, 0x100c0),
	QCOM_EVENT_ATTR(null_check, 0x100c1),
	QCOM_EVENT_ATTR(spipe_only_cycles, 0x11061),
	QCOM_EVENT_ATTR(xpipe_only_cycles, 0x11062),
	QCOM_EVENT_ATTR(dual_cycles, 0x11063),
	QCOM_EVENT_ATTR(dispatch_any_cycles, 0x11093),
	QCOM_EVENT_ATTR(fifo_fullblk_cmt, 0x110d0),
	QCOM_EVENT_ATTR(fail_cond_inst, 0x110d2),
	QCOM_EVENT_ATTR(pass_cond_inst, 0x110d3),
	QCOM_EVENT_ATTR(allow_vu_clk, 0x110e0),
	QCOM_EVENT_ATTR(vu_idle, 0x110e1),
	QCOM_EVENT_ATTR(allow_l2_clk, 0x110e2),
	QCOM_EVENT_ATTR(l2_idle, 0x110e3),
	QCOM_EVENT_ATTR(dtlb_impl_inv_sctlr_dacr, 0x12010),
	QCOM_EVENT_ATTR(dtlb_expl_inv, 0x12011),
	QCOM_EVENT_ATTR(dtlb_miss, 0x12012),
	QCOM_EVENT_ATTR(dtlb_access, 0x12013),
	QCOM_EVENT_ATTR(itlb_miss, 0x12021),
	QCOM_EVENT_ATTR(itlb_impl_inv, 0x12022),
	QCOM_EVENT_ATTR(itlb_expl_inv, 0x12023),
	QCOM_EVENT_ATTR(utlb_d_miss, 0x12030),
	QCOM_EVENT_ATTR(utlb_d_access, 0x12031),
	QCOM_EVENT_ATTR(utlb_i_miss, 0x12032),
	QCOM_EVENT_ATTR(utlb_i_access, 0x12033),
	QCOM_EVENT_ATTR(utlb_inv_asid, 0x12041),
	QCOM_EVENT_ATTR(utlb_inv_mva, 0x12042),
	QCOM_EVENT_ATTR(utlb_inv_all, 0x12043),
	QCOM_EVENT_ATTR(s2_hold_rdq_unavail, 0x12081),
	QCOM_EVENT_ATTR(s2_hold, 0x12083),
	QCOM_EVENT_ATTR(s2_hold_dev_op, 0x12091),
	QCOM_EVENT_ATTR(s2_hold_order, 0x12092),
	QCOM_EVENT_ATTR(s2_hold_barrier, 0x12093),
	QCOM_EVENT_ATTR(viu_dual_cycle, 0x20010),
	QCOM_EVENT_ATTR(viu_single_cycle, 0x20011),
	QCOM_EVENT_ATTR(vx_pipe_war_stall_cycles, 0x20050),
	QCOM_EVENT_ATTR(vx_pipe_waw_stall_cycles, 0x20051),
	QCOM_EVENT_ATTR(vx_pipe_raw_stall_cycles, 0x20052),
	QCOM_EVENT_ATTR(vx_pipe_load_use_stall, 0x20070),
	QCOM_EVENT_ATTR(vs_pipe_war_stall_cycles, 0x20080),
	QCOM_EVENT_ATTR(vs_pipe_waw_stall_cycles, 0x20081),
	QCOM_EVENT_ATTR(vs_pipe_raw_stall_cycles, 0x20082),
	QCOM_EVENT_ATTR(exceptions_inv_operation, 0x200b0),
	QCOM_EVENT_ATTR(exceptions_div_by_zero, 0x200b1),
	QCOM_EVENT_ATTR(cond_inst_fail_vx_pipe, 0x200b2),
	QCOM_EVENT_ATTR(cond_inst_fail_vs_pipe, 0x200b3),
	QCOM_EVENT_ATTR(exceptions_overflow, 0x200c0),
	QCOM_EVENT_ATTR(exceptions_underflow, 0x200c1),
	QCOM_EVENT_ATTR(exceptions_denorm, 0x200c3),
	NULL
};

static const struct attribute_group scorpion_group = {
	.name	= "events",
	.attrs	= scorpion_attrs,
};

/* Region 3 has different events on the single and the multi-core Scorpion. */
static struct attribute *scorpion_up_attrs[] = {
	QCOM_EVENT_ATTR(bank_ab_hit, 0x13010),
	QCOM_EVENT_ATTR(bank_ab_access, 0x13011),
	QCOM_EVENT_ATTR(bank_cd_hit, 0x13012),
	QCOM_EVENT_ATTR(bank_cd_access, 0x13013),
	QCOM_EVENT_ATTR(bank_ab_dside_hit, 0x13020),
	QCOM_EVENT_ATTR(bank_ab_dside_access, 0x13021),
	QCOM_EVENT_ATTR(bank_cd_dside_hit, 0x13022),
	QCOM_EVENT_ATTR(bank_cd_dside_access, 0x13023),
	QCOM_EVENT_ATTR(bank_ab_iside_hit, 0x13030),
	QCOM_EVENT_ATTR(bank_ab_iside_access, 0x13031),
	QCOM_EVENT_ATTR(bank_cd_iside_hit, 0x13032),
	QCOM_EVENT_ATTR(bank_cd_iside_access, 0x13033),
	QCOM_EVENT_ATTR(iside_rd_wait, 0x13090),
	QCOM_EVENT_ATTR(dside_rd_wait, 0x13092),
	QCOM_EVENT_ATTR(bank_bypass_write, 0x130a0),
	QCOM_EVENT_ATTR(bank_ab_non_castout, 0x130c0),
	QCOM_EVENT_ATTR(bank_ab_l2_castout, 0x130c1),
	QCOM_EVENT_ATTR(bank_cd_non_castout, 0x130c2),
	QCOM_EVENT_ATTR(bank_cd_l2_castout, 0x130c3),
	NULL
};

static const struct attribute_group scorpion_up_group = {
	.name	= "events",
	.attrs	= scorpion_up_attrs,
};

static struct attribute *scorpion_mp_attrs[] = {
	QCOM_EVENT_ATTR(num_barriers, 0x130e1),
	QCOM_EVENT_ATTR(barrier_cycles, 0x130e2),
	NULL
};

static const struct attribute_group scorpion_mp_group = {
	.name	= "events",
	.attrs	= scorpion_mp_attrs,
};

const struct attribute_group *qcom_krait_events[] = {
	&krait_group,
	NULL
};

const struct attribute_group *qcom_krait_pass1_events[] = {
	&krait_pass1_group,
	NULL
};

const struct attribute_group *qcom_scorpion_events[] = {
	&scorpion_group,
	&scorpion_up_group,
	NULL
};

const struct attribute_group *qcom_scorpion_mp_events[] = {
	&scorpion_group,
	&scorpion_mp_group,
	NULL
};
