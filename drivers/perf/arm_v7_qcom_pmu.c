// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the Qualcomm Scorpion and Krait CPUs add to the ARMv7 PMU: the region
 * registers, which <linux/perf/arm_pmu_qcom.h> describes, and PMxEVCNTCR.
 */

#include <kunit/static_stub.h>
#include <kunit/visibility.h>
#include <linux/bitops.h>
#include <linux/lockdep.h>
#include <linux/percpu.h>

#include <asm/cp15.h>
#include <asm/cputype.h>
#include <asm/vfp.h>
#include "../vfp/vfpinstr.h"

#include "arm_v7_pmu.h"

#define KRAIT_PASS1_MIDR	0x510f04d0
#define MIDR_REVISION		GENMASK(3, 0)

#define KRAIT_PMRESR(n)		__ACCESS_CP15(c9, 1, c15, n)
#define SCORPION_LPM(n)		__ACCESS_CP15(c15, n, c0, 0)
#define SCORPION_L2LPM		__ACCESS_CP15(c15, 3, c2, 0)
#define QCOM_PMXEVCNTCR		__ACCESS_CP15(c9, 0, c15, 0)
/* VPMRESR0 on Krait, VLPM on Scorpion */
#define QCOM_VENUM_REGION	"mrc", "mcr", "p10, 7, %0, c11, c0, 0", u32

static void krait_write_cpu_region(unsigned int region, u32 val)
{
	if (region == 0)
		write_sysreg(val, KRAIT_PMRESR(0));
	else if (region == 1)
		write_sysreg(val, KRAIT_PMRESR(1));
	else
		write_sysreg(val, KRAIT_PMRESR(2));
}

static void scorpion_write_cpu_region(unsigned int region, u32 val)
{
	if (region == 0)
		write_sysreg(val, SCORPION_LPM(0));
	else if (region == 1)
		write_sysreg(val, SCORPION_LPM(1));
	else if (region == 2)
		write_sysreg(val, SCORPION_LPM(2));
	else
		write_sysreg(val, SCORPION_L2LPM);
}

#define KRAIT_ENCODING		\
	.nr_cpu_regions = 3, .first_selector = 0xcc, .max_venum_code = 0x1f
#define KRAIT_PASS1_ENCODING	\
	.nr_cpu_regions = 3, .first_selector = 0x4c, .no_venum = true
#define SCORPION_ENCODING	\
	.nr_cpu_regions = 4, .first_selector = 0x4c, .max_venum_code = 0xff

const struct qcom_pmu_core qcom_krait_core = {
	.encoding		= { KRAIT_ENCODING },
	.events			= qcom_krait_events,
	.write_cpu_region	= krait_write_cpu_region,
};

/* Early Kraits lack the two events that count writes to the PC. */
const struct qcom_pmu_core qcom_krait_no_pc_write_core = {
	.encoding		= { KRAIT_ENCODING, .absent_events = BIT(0xc) | BIT(0xd) },
	.events			= qcom_krait_events,
	.write_cpu_region	= krait_write_cpu_region,
};

const struct qcom_pmu_core qcom_krait_pass1_core = {
	.encoding		= { KRAIT_PASS1_ENCODING },
	.events			= qcom_krait_pass1_events,
	.write_cpu_region	= krait_write_cpu_region,
};

const struct qcom_pmu_core qcom_krait_pass1_no_pc_write_core = {
	.encoding		= { KRAIT_PASS1_ENCODING, .absent_events = BIT(0xc) | BIT(0xd) },
	.events			= qcom_krait_pass1_events,
	.write_cpu_region	= krait_write_cpu_region,
};

const struct qcom_pmu_core qcom_scorpion_core = {
	.encoding		= { SCORPION_ENCODING },
	.events			= qcom_scorpion_events,
	.write_cpu_region	= scorpion_write_cpu_region,
};

const struct qcom_pmu_core qcom_scorpion_mp_core = {
	.encoding		= { SCORPION_ENCODING },
	.events			= qcom_scorpion_mp_events,
	.write_cpu_region	= scorpion_write_cpu_region,
};

/* The first revision has selectors and TLB events of its own. */
bool qcom_krait_is_pass1(void)
{
	KUNIT_STATIC_STUB_REDIRECT(qcom_krait_is_pass1);

	return (read_cpuid_id() & ~MIDR_REVISION) == KRAIT_PASS1_MIDR;
}

/*
 * Venum's region register traps unless the VFP is accessible and enabled. Both
 * controls belong to the lazy VFP switching code, so they are only borrowed.
 */
VISIBLE_IF_KUNIT void qcom_pmu_write_venum(u32 val)
{
	const u32 access = CPACC_SVC(10) | CPACC_SVC(11);
	u32 cpacr, fpexc;

	KUNIT_STATIC_STUB_REDIRECT(qcom_pmu_write_venum, val);

	lockdep_assert_preemption_disabled();

	cpacr = get_copro_access();
	if (~cpacr & access)
		set_copro_access(cpacr | access);
	fpexc = fmrx(FPEXC);
	fmxr(FPEXC, fpexc | FPEXC_EN);

	write_sysreg(val, QCOM_VENUM_REGION);

	fmxr(FPEXC, fpexc);
	isb();
	if (~cpacr & access)
		set_copro_access(cpacr);
}

/*
 * PMxEVCNTCR, of the event counter that PMSELR selects, holds conditions for
 * starting and stopping that counter. It powers up with an unpredictable value,
 * and zero is the only one whose meaning is public.
 */
VISIBLE_IF_KUNIT void qcom_pmu_clear_evcntcr(void)
{
	KUNIT_STATIC_STUB_REDIRECT(qcom_pmu_clear_evcntcr);

	write_sysreg(0, QCOM_PMXEVCNTCR);
}

/* The last value written to each region register. */
static DEFINE_PER_CPU(u32 [QCOM_MAX_REGIONS], qcom_pmu_regions);

static void qcom_pmu_write_region(const struct qcom_pmu_core *core, unsigned int region, u32 val)
{
	if (region < core->encoding.nr_cpu_regions)
		core->write_cpu_region(region, val);
	else
		qcom_pmu_write_venum(val);

	__this_cpu_write(qcom_pmu_regions[region], val);
}

/*
 * Nothing undoes this when the event stops. A column that no counter selects is
 * not counted, and other events may still need the region to be enabled.
 */
static void qcom_pmu_program_column(const struct qcom_pmu_core *core, u32 config)
{
	unsigned int region = qcom_event_region(&core->encoding, config);
	u32 old = __this_cpu_read(qcom_pmu_regions[region]);

	/* Even if it is unchanged: firmware or another tool may have cleared it. */
	qcom_pmu_write_region(core, region, qcom_region_with_event(old, config));
}

static const struct qcom_pmu_core *qcom_pmu_core_of(struct perf_event *event)
{
	return to_arm_pmu(event->pmu)->qcom_core;
}

/* Pass on @config, the result of armpmu_map_event(), if the core can count it. */
int qcom_pmu_check_event(struct perf_event *event, int config)
{
	if (config < 0)
		return config;

	/* armpmu_map_event() ignores the bits outside the mask. */
	if (event->attr.config > QCOM_EVENT_MASK ||
	    !qcom_event_is_valid(&qcom_pmu_core_of(event)->encoding, config))
		return -EINVAL;

	return config;
}

static void qcom_pmu_enable_event(struct perf_event *event)
{
	const struct qcom_pmu_core *core = qcom_pmu_core_of(event);
	u32 config = event->hw.config_base;
	u32 evtype = config;
	int idx = event->hw.idx;

	if (qcom_event_uses_region(config)) {
		qcom_pmu_program_column(core, config);
		evtype &= ARMV7_EXCLUDE_PL1 | ARMV7_EXCLUDE_USER;
		evtype |= qcom_event_selector(&core->encoding, config);
	}

	armv7pmu_setup_counter(event, evtype);
	if (idx != ARMV7_IDX_CYCLE_COUNTER)
		qcom_pmu_clear_evcntcr();

	armv7pmu_start_counter(idx);
}

static int qcom_pmu_get_event_idx(struct pmu_hw_events *cpuc, struct perf_event *event)
{
	const struct qcom_pmu_encoding *enc = &qcom_pmu_core_of(event)->encoding;
	u32 config = event->hw.config_base;
	int idx;

	if (!qcom_event_uses_region(config))
		return armv7pmu_get_event_idx(cpuc, event);

	if (!qcom_column_get(enc, &cpuc->qcom_columns, config))
		return -EAGAIN;

	idx = armv7pmu_get_event_idx(cpuc, event);
	if (idx < 0)
		qcom_column_put(enc, &cpuc->qcom_columns, config);

	return idx;
}

static void qcom_pmu_clear_event_idx(struct pmu_hw_events *cpuc, struct perf_event *event)
{
	u32 config = event->hw.config_base;

	if (qcom_event_uses_region(config))
		qcom_column_put(&qcom_pmu_core_of(event)->encoding, &cpuc->qcom_columns, config);

	armv7pmu_clear_event_idx(cpuc, event);
}

static void qcom_pmu_reset(void *info)
{
	struct arm_pmu *cpu_pmu = info;
	const struct qcom_pmu_core *core = cpu_pmu->qcom_core;
	u32 counters = cpu_pmu->cntr_mask[0] & ~BIT(ARMV7_IDX_CYCLE_COUNTER);
	unsigned int region, idx;

	armv7pmu_reset(cpu_pmu);

	/* The last one is Venum's. Qualcomm clears it on the first Krait too. */
	for (region = 0; region <= core->encoding.nr_cpu_regions; region++)
		qcom_pmu_write_region(core, region, 0);

	/* The event counters are numbered from zero, without gaps. */
	for (idx = 0; counters & BIT(idx); idx++) {
		armv7_pmnc_select_counter(idx);
		qcom_pmu_clear_evcntcr();
	}
}

/* Extend @cpu_pmu, which is already set up as an architected ARMv7 PMU. */
void qcom_pmu_init(struct arm_pmu *cpu_pmu, const struct qcom_pmu_core *core)
{
	cpu_pmu->qcom_core	 = core;
	cpu_pmu->reset		 = qcom_pmu_reset;
	cpu_pmu->enable		 = qcom_pmu_enable_event;
	cpu_pmu->get_event_idx	 = qcom_pmu_get_event_idx;
	cpu_pmu->clear_event_idx = qcom_pmu_clear_event_idx;

	cpu_pmu->attr_groups[ARMPMU_ATTR_GROUP_FORMATS] = &qcom_pmu_format_group;
	/* These join the architected events in one directory. */
	cpu_pmu->pmu.attr_update = core->events;
}
