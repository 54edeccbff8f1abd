/*
 * 32-bit ARM cores whose PMU is a witness for the kernel's drivers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_PMUSIM_MODEL_H
#define HW_PMUSIM_MODEL_H

#include "qemu/timer.h"
#include "cpu.h"
#include "cpregs.h"
#include "internals.h"

#define CYCLE_COUNTER   31
#define NUM_COUNTERS    32
#define VENUM_REGION    4
#define NUM_REGIONS     5

/* Rates are occurrences in RATE_UNIT instructions. */
#define RATE_UNIT       16384

/* Without -icount, this much virtual time stands for an instruction. */
#define NS_PER_INSTRUCTION  16

typedef enum {
    VENDOR_ARM, VENDOR_KRAIT, VENDOR_KRAIT_PASS1, VENDOR_SCORPION
} PmusimVendor;

typedef struct PmusimCore {
    const char *name;
    const char *parent;     /* the QEMU CPU that provides all but the PMU */
    const char *compatible; /* of the PMU's device tree node */
    uint32_t midr;
    unsigned version;       /* PMUv1, v2 or v3 */
    unsigned counters;
    PmusimVendor vendor;
    uint32_t absent_events; /* a bit for each common event that it lacks */
    unsigned instructions;  /* its own event for instructions, if any */
} PmusimCore;

typedef struct PmusimCounter {
    uint64_t value;
    uint32_t fraction;      /* of one event, in 1/RATE_UNIT */
    uint32_t type;
    uint32_t evcntcr;
} PmusimCounter;

typedef enum {
    TOTAL_INSTRUCTIONS,
    TOTAL_PMU_ACCESSES,
    TOTAL_VFP_GATE_ACCESSES,
    TOTAL_ISBS,
    TOTAL_POWER_UPS,
    NUM_TOTALS
} PmusimTotal;

typedef struct PmusimCPU {
    ARMCPU parent;
    const PmusimCore *core;

    /* Properties */
    bool user_enable;
    bool no_debug;
    bool no_pc_write;
    bool secure_reg_access;

    uint32_t pmcr;
    uint32_t enabled;
    uint32_t irq_enabled;
    uint32_t overflowed;
    uint32_t userenr;
    uint32_t region[NUM_REGIONS];
    PmusimCounter counter[NUM_COUNTERS];

    /* PMSELR as written, and as the banked registers see it. */
    uint32_t selr;
    uint32_t selr_synced;
    uint64_t isbs_at_selr_write;

    /* The counters are up to date with this instruction count and mode. */
    uint64_t counted_until;
    bool user_mode;

    bool irq_level;
    QEMUTimer *overflow_timer;
    GRand *garbage;
    unsigned reports;
    uint64_t total[NUM_TOTALS];
} PmusimCPU;

/* A machine's CPUs are all of one type: true if that is one of ours. */
extern bool pmusim_in_use;

static inline PmusimCPU *pmusim_cpu(CPUARMState *env)
{
    return container_of(env_archcpu(env), PmusimCPU, parent);
}

/* cores.c */
void pmusim_define_reg(PmusimCPU *cpu, ARMCPRegInfo reg);

/* counters.c */
uint32_t pmusim_counter_mask(PmusimCPU *cpu);
uint32_t pmusim_rate_of_id(uint32_t id);
void pmusim_count(PmusimCPU *cpu);
void pmusim_settle(PmusimCPU *cpu);
void pmusim_software_increment(PmusimCPU *cpu, uint32_t counters);
void pmusim_counters_init(PmusimCPU *cpu);

/* registers.c */
PmusimCounter *pmusim_selected(PmusimCPU *cpu, const char *reg, bool cycles);
void pmusim_registers_init(PmusimCPU *cpu);
void pmusim_power_up(PmusimCPU *cpu);

/* qcom.c */
extern const ARMCPRegInfo pmusim_venum_reg;
extern const ARMCPRegInfo pmusim_venum_closed_reg;
bool pmusim_qcom_rate(PmusimCPU *cpu, uint32_t selector, uint32_t *rate);
void pmusim_qcom_scramble(PmusimCPU *cpu, uint32_t counters);
void pmusim_qcom_init(PmusimCPU *cpu);

/* witness.c */
uint64_t pmusim_instructions(PmusimCPU *cpu);
void G_GNUC_PRINTF(2, 3) pmusim_report(PmusimCPU *cpu, const char *fmt, ...);
void pmusim_witness_init(PmusimCPU *cpu);

#endif
