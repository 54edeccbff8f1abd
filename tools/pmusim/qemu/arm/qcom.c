/*
 * Krait and Scorpion: region registers and PMxEVCNTCR
 *
 * A region register holds a code for each of four groups, and an enable bit.
 * An event selector from the vendor's range picks one region and group.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pmusim/model.h"

#define REGION_ENABLE   BIT(31)
#define GROUPS          4

typedef struct Region {
    const char *name;
    PmusimVendor vendor;
    unsigned index;
    uint32_t first_selector;
    uint8_t opc1, crn, crm, opc2;
} Region;

static const Region regions[] = {
    { "PMRESR0", VENDOR_KRAIT, 0, 0xcc, 1, 9, 15, 0 },
    { "PMRESR1", VENDOR_KRAIT, 1, 0xd0, 1, 9, 15, 1 },
    { "PMRESR2", VENDOR_KRAIT, 2, 0xd4, 1, 9, 15, 2 },
    { "VPMRESR0", VENDOR_KRAIT, VENUM_REGION, 0xd8 },
    /* Its Venum register feeds no counter, but Qualcomm's driver clears it. */
    { "PMRESR0", VENDOR_KRAIT_PASS1, 0, 0x4c, 1, 9, 15, 0 },
    { "PMRESR1", VENDOR_KRAIT_PASS1, 1, 0x50, 1, 9, 15, 1 },
    { "PMRESR2", VENDOR_KRAIT_PASS1, 2, 0x54, 1, 9, 15, 2 },
    { "LPM0", VENDOR_SCORPION, 0, 0x4c, 0, 15, 0, 0 },
    { "LPM1", VENDOR_SCORPION, 1, 0x50, 1, 15, 0, 0 },
    { "LPM2", VENDOR_SCORPION, 2, 0x54, 2, 15, 0, 0 },
    { "L2LPM", VENDOR_SCORPION, 3, 0x58, 3, 15, 2, 0 },
    { "VLPM", VENDOR_SCORPION, VENUM_REGION, 0x5c },
};

/* Return false if @selector is not one of a region's. */
bool pmusim_qcom_rate(PmusimCPU *cpu, uint32_t selector, uint32_t *rate)
{
    for (const Region *r = regions; r < regions + ARRAY_SIZE(regions); r++) {
        uint32_t group = selector - r->first_selector;
        uint32_t value = cpu->region[r->index];

        if (r->vendor == cpu->core->vendor && group < GROUPS) {
            uint32_t code = extract32(value & ~REGION_ENABLE, 8 * group, 8);
            uint32_t id = 1024 * (r->index + 1) + 256 * group + code;

            *rate = value & REGION_ENABLE ? pmusim_rate_of_id(id) : 0;
            return true;
        }
    }
    return false;
}

void pmusim_qcom_scramble(PmusimCPU *cpu, uint32_t counters)
{
    if (cpu->core->vendor == VENDOR_ARM) {
        return;
    }
    for (int n = 0; n < cpu->core->counters; n++) {
        if (counters & BIT(n)) {
            cpu->counter[n].evcntcr = g_rand_int(cpu->garbage) | 1;
        }
    }
}

static uint64_t region_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    PmusimCPU *cpu = pmusim_cpu(env);

    cpu->total[TOTAL_PMU_ACCESSES]++;
    return cpu->region[GPOINTER_TO_UINT(ri->opaque)];
}

static void region_write(CPUARMState *env, const ARMCPRegInfo *ri,
                         uint64_t value)
{
    PmusimCPU *cpu = pmusim_cpu(env);

    cpu->total[TOTAL_PMU_ACCESSES]++;
    pmusim_count(cpu);
    cpu->region[GPOINTER_TO_UINT(ri->opaque)] = value;
    pmusim_settle(cpu);
}

static uint64_t evcntcr_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    PmusimCPU *cpu = pmusim_cpu(env);
    PmusimCounter *counter = pmusim_selected(cpu, ri->name, false);

    cpu->total[TOTAL_PMU_ACCESSES]++;
    return counter ? counter->evcntcr : 0;
}

static void evcntcr_write(CPUARMState *env, const ARMCPRegInfo *ri,
                          uint64_t value)
{
    PmusimCPU *cpu = pmusim_cpu(env);
    PmusimCounter *counter = pmusim_selected(cpu, ri->name, false);

    cpu->total[TOTAL_PMU_ACCESSES]++;
    if (counter) {
        pmusim_count(cpu);
        counter->evcntcr = value;
        pmusim_settle(cpu);
    }
}

static uint64_t venum_closed(CPUARMState *env, const ARMCPRegInfo *ri)
{
    pmusim_report(pmusim_cpu(env),
                  "Venum accessed with CPACR 0x%" PRIx64 " and FPEXC 0x%x",
                  env->cp15.cpacr_el1, env->vfp.xregs[ARM_VFP_FPEXC]);
    return 0;
}

/* These two are in the VFP's space: translate.c reaches them. */
const ARMCPRegInfo pmusim_venum_reg = {
    .type = ARM_CP_IO, .opaque = GUINT_TO_POINTER(VENUM_REGION),
    .readfn = region_read, .writefn = region_write,
};

const ARMCPRegInfo pmusim_venum_closed_reg = { .readfn = venum_closed };

void pmusim_qcom_init(PmusimCPU *cpu)
{
    if (cpu->core->vendor == VENDOR_ARM) {
        return;
    }

    for (const Region *r = regions; r < regions + ARRAY_SIZE(regions); r++) {
        if (r->vendor == cpu->core->vendor && r->index != VENUM_REGION) {
            pmusim_define_reg(cpu, (ARMCPRegInfo) {
                .name = r->name, .opc1 = r->opc1, .crn = r->crn,
                .crm = r->crm, .opc2 = r->opc2, .type = ARM_CP_IO,
                .access = PL1_RW, .opaque = GUINT_TO_POINTER(r->index),
                .readfn = region_read, .writefn = region_write,
            });
        }
    }
    pmusim_define_reg(cpu, (ARMCPRegInfo) {
        .name = "PMxEVCNTCR", .crn = 9, .crm = 15, .type = ARM_CP_IO,
        .access = PL1_RW, .readfn = evcntcr_read, .writefn = evcntcr_write,
    });
}
