/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Event encoding of the Qualcomm Scorpion and Krait CPU PMUs.
 *
 * Most events of these cores reach a counter through a region register. There
 * is one register for each part of the CPU, and one for Venum, the VFP and NEON
 * unit. A register has four columns, one for each group:
 *
 *	 31  30     24 23     16 15      8 7       0
 *	+----+--------+---------+---------+---------+
 *	| EN | group 3| group 2 | group 1 | group 0 |
 *	+----+--------+---------+---------+---------+
 *
 * The code in a column picks what the column counts, and a counter whose event
 * type is the column's selector follows it. perf describes such an event as
 * 0xNRCCG: prefix, region, code and group.
 *
 * Nothing in this file touches the hardware.
 */
#ifndef __LINUX_PERF_ARM_PMU_QCOM_H
#define __LINUX_PERF_ARM_PMU_QCOM_H

#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/types.h>

#define QCOM_EVENT_MASK			GENMASK(19, 0)
#define QCOM_EVENT_GROUP		GENMASK(3, 0)
#define QCOM_EVENT_CODE			GENMASK(11, 4)
#define QCOM_EVENT_REGION		GENMASK(15, 12)
#define QCOM_EVENT_PREFIX		GENMASK(19, 16)
#define QCOM_EVENT_CPU			BIT(16)		/* prefix 1 */
#define QCOM_EVENT_VENUM		BIT(17)		/* prefix 2 */

#define QCOM_REGION_ENABLE		BIT(31)
#define QCOM_REGION_GROUPS		4
#define QCOM_MAX_REGIONS		5
#define QCOM_MAX_COLUMNS		(QCOM_MAX_REGIONS * QCOM_REGION_GROUPS)

/**
 * struct qcom_pmu_encoding - the events that one kind of core accepts
 * @nr_cpu_regions: number of CPU region registers; Venum's is numbered next
 * @first_selector: event type of column 0; the other columns follow in order
 * @max_venum_code: highest code of a Venum event
 * @no_venum: no counter can follow Venum's region register
 * @absent_events: bitmap of the architected events that the core is known to lack
 */
struct qcom_pmu_encoding {
	u8 nr_cpu_regions;
	u8 first_selector;
	u8 max_venum_code;
	bool no_venum;
	u32 absent_events;
};

/**
 * struct qcom_pmu_columns - the columns in use on one CPU; all zero when none
 * @users: number of events that count each column
 * @code: the code in each column that has users
 */
struct qcom_pmu_columns {
	u8 users[QCOM_MAX_COLUMNS];
	u8 code[QCOM_MAX_COLUMNS];
};

static inline bool qcom_event_uses_region(u32 config)
{
	return config & (QCOM_EVENT_CPU | QCOM_EVENT_VENUM);
}

/* Can @evtype be written to a counter as it is? */
static inline bool qcom_evtype_is_valid(const struct qcom_pmu_encoding *enc, u32 evtype)
{
	u32 nr_columns = (enc->nr_cpu_regions + !enc->no_venum) * QCOM_REGION_GROUPS;

	if (evtype < BITS_PER_TYPE(enc->absent_events))
		return !(enc->absent_events & BIT(evtype));

	/* A bare selector would count whatever another event put in the column. */
	if (evtype >= enc->first_selector && evtype < enc->first_selector + nr_columns)
		return false;

	return evtype <= 0xff;
}

static inline bool qcom_event_is_valid(const struct qcom_pmu_encoding *enc, u32 config)
{
	u32 region = FIELD_GET(QCOM_EVENT_REGION, config);
	u32 group = FIELD_GET(QCOM_EVENT_GROUP, config);
	u32 code = FIELD_GET(QCOM_EVENT_CODE, config);

	switch (config & QCOM_EVENT_PREFIX) {
	case 0:
		return qcom_evtype_is_valid(enc, config);
	case QCOM_EVENT_CPU:
		if (region >= enc->nr_cpu_regions)
			return false;
		break;
	case QCOM_EVENT_VENUM:
		if (enc->no_venum || region || code > enc->max_venum_code)
			return false;
		break;
	default:
		return false;
	}

	/* The code must fit in the register, below its enable bit. */
	return group < QCOM_REGION_GROUPS &&
	       !((code << (group * BITS_PER_BYTE)) & QCOM_REGION_ENABLE);
}

/* The helpers from here on take valid region events only. */

static inline unsigned int qcom_event_region(const struct qcom_pmu_encoding *enc, u32 config)
{
	if (config & QCOM_EVENT_VENUM)
		return enc->nr_cpu_regions;

	return FIELD_GET(QCOM_EVENT_REGION, config);
}

static inline unsigned int qcom_event_column(const struct qcom_pmu_encoding *enc, u32 config)
{
	return qcom_event_region(enc, config) * QCOM_REGION_GROUPS +
	       FIELD_GET(QCOM_EVENT_GROUP, config);
}

static inline u32 qcom_event_selector(const struct qcom_pmu_encoding *enc, u32 config)
{
	return enc->first_selector + qcom_event_column(enc, config);
}

/* The region register value @val, enabled and with the event's code in its column. */
static inline u32 qcom_region_with_event(u32 val, u32 config)
{
	unsigned int shift = FIELD_GET(QCOM_EVENT_GROUP, config) * BITS_PER_BYTE;

	val &= ~(0xffU << shift);

	return val | FIELD_GET(QCOM_EVENT_CODE, config) << shift | QCOM_REGION_ENABLE;
}

/* Reserve the event's column. Fails if it is in use with another code. */
static inline bool qcom_column_get(const struct qcom_pmu_encoding *enc,
				   struct qcom_pmu_columns *columns, u32 config)
{
	unsigned int column = qcom_event_column(enc, config);
	u8 code = FIELD_GET(QCOM_EVENT_CODE, config);

	if (columns->users[column] && columns->code[column] != code)
		return false;

	columns->code[column] = code;
	columns->users[column]++;

	return true;
}

static inline void qcom_column_put(const struct qcom_pmu_encoding *enc,
				   struct qcom_pmu_columns *columns, u32 config)
{
	columns->users[qcom_event_column(enc, config)]--;
}

#endif /* __LINUX_PERF_ARM_PMU_QCOM_H */
