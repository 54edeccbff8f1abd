/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Interface between the ARMv7 PMU driver and its Scorpion and Krait support.
 */
#ifndef __DRIVERS_PERF_ARM_V7_PMU_H
#define __DRIVERS_PERF_ARM_V7_PMU_H

#include <linux/perf/arm_pmu.h>
#include <linux/perf/arm_pmu_qcom.h>

#define ARMV7_IDX_CYCLE_COUNTER		31
#define ARMV7_IDX_COUNTER_MAX		31

#define ARMV7_EXCLUDE_PL1		BIT(31)
#define ARMV7_EXCLUDE_USER		BIT(30)
#define ARMV7_INCLUDE_HYP		BIT(27)

/* The architected PMU, in arm_v7_pmu.c */
void armv7_pmnc_select_counter(int idx);
void armv7pmu_setup_counter(struct perf_event *event, u32 evtype);
void armv7pmu_start_counter(int idx);
int armv7pmu_get_event_idx(struct pmu_hw_events *cpuc, struct perf_event *event);
void armv7pmu_clear_event_idx(struct pmu_hw_events *cpuc, struct perf_event *event);
void armv7pmu_reset(void *info);

/**
 * struct qcom_pmu_core - what differs between the Qualcomm cores
 * @encoding: the events that the core accepts
 * @events: the names of its region events
 * @write_cpu_region: write a region register other than Venum's
 */
struct qcom_pmu_core {
	struct qcom_pmu_encoding encoding;
	const struct attribute_group **events;
	void (*write_cpu_region)(unsigned int region, u32 val);
};

/* Scorpion and Krait, in arm_v7_qcom_pmu.c */
extern const struct qcom_pmu_core qcom_krait_core;
extern const struct qcom_pmu_core qcom_krait_no_pc_write_core;
extern const struct qcom_pmu_core qcom_krait_pass1_core;
extern const struct qcom_pmu_core qcom_krait_pass1_no_pc_write_core;
extern const struct qcom_pmu_core qcom_scorpion_core;
extern const struct qcom_pmu_core qcom_scorpion_mp_core;

bool qcom_krait_is_pass1(void);
void qcom_pmu_init(struct arm_pmu *cpu_pmu, const struct qcom_pmu_core *core);
int qcom_pmu_check_event(struct perf_event *event, int config);

#if IS_ENABLED(CONFIG_KUNIT)
void qcom_pmu_write_venum(u32 val);
void qcom_pmu_clear_evcntcr(void);
#endif

/* Their sysfs attributes, in arm_v7_qcom_events.c */
extern const struct attribute_group qcom_pmu_format_group;
extern const struct attribute_group *qcom_krait_events[];
extern const struct attribute_group *qcom_krait_pass1_events[];
extern const struct attribute_group *qcom_scorpion_events[];
extern const struct attribute_group *qcom_scorpion_mp_events[];

#endif /* __DRIVERS_PERF_ARM_V7_PMU_H */
