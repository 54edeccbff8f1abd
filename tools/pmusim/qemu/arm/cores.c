/*
 * The CPU types, their device tree nodes and their power states
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "exec/cputlb.h"
#include "hw/arm/fdt.h"
#include "hw/arm/virt.h"
#include "hw/qdev-properties.h"
#include "system/device_tree.h"
#include "hw/pmusim/hooks.h"
#include "hw/pmusim/model.h"

#define PSCI_STATE_POWER_DOWN   BIT(16)

/* The PMU versions of Krait, Scorpion and the A5 follow only the driver. */
static const PmusimCore cores[] = {
    { "krait", "cortex-a7", "qcom,krait-pmu",
      0x511f06f0, 2, 4, VENDOR_KRAIT },
    { "krait-pass1", "cortex-a7", "qcom,krait-pmu",
      0x510f04d0, 2, 4, VENDOR_KRAIT_PASS1 },
    { "scorpion", "cortex-a7", "qcom,scorpion-pmu",
      0x510f00f2, 1, 4, VENDOR_SCORPION },
    { "scorpion-mp", "cortex-a7", "qcom,scorpion-mp-pmu",
      0x510f02d2, 1, 4, VENDOR_SCORPION },
    { "cortex-a5", "cortex-a7", "arm,cortex-a5-pmu", 0x410fc051, 1, 2 },
    /* A core with mode filters under a driver that does not use them. */
    { "cortex-a5-pmuv2", "cortex-a7", "arm,cortex-a5-pmu", 0x410fc051, 2, 2 },
    { "cortex-a9", "cortex-a7", "arm,cortex-a9-pmu", 0x414fc091, 1, 6,
      .absent_events = BIT(0x08) | BIT(0x0e), .instructions = 0x68 },
    { "cortex-a15", "cortex-a15", "arm,cortex-a15-pmu", 0x414fc0f0, 2, 6 },
    { "cortex-a53", "max", "arm,cortex-a53-pmu", 0x410fd034, 3, 6 },
};

typedef struct PmusimCPUClass {
    ARMCPUClass parent;
    const PmusimCore *core;
    DeviceRealize parent_realize;
    ResettablePhases parent_phases;
} PmusimCPUClass;

bool pmusim_in_use;

static PmusimCPUClass *pmusim_class(void *obj)
{
    return (PmusimCPUClass *)object_get_class(obj);
}

/* Add a cp15 register, in place of any that QEMU has at that encoding. */
void pmusim_define_reg(PmusimCPU *cpu, ARMCPRegInfo reg)
{
    reg.cp = 15;
    reg.type |= ARM_CP_OVERRIDE | ARM_CP_NO_RAW;
    define_one_arm_cp_reg(&cpu->parent, &reg);
}

static void add_pmu_node(void *fdt, PmusimCPU *cpu, unsigned cpus)
{
    uint32_t flags = deposit32(GIC_FDT_IRQ_FLAGS_LEVEL_HI,
                               GIC_FDT_IRQ_PPI_CPU_START,
                               GIC_FDT_IRQ_PPI_CPU_WIDTH, BIT(cpus) - 1);

    qemu_fdt_add_subnode(fdt, "/pmu");
    qemu_fdt_setprop_string(fdt, "/pmu", "compatible", cpu->core->compatible);
    qemu_fdt_setprop_cells(fdt, "/pmu", "interrupts", GIC_FDT_IRQ_TYPE_PPI,
                           INTID_TO_PPI(VIRTUAL_PMU_IRQ), flags);
    if (cpu->no_pc_write) {
        qemu_fdt_setprop(fdt, "/pmu", "qcom,no-pc-write", NULL, 0);
    }
    if (cpu->secure_reg_access) {
        qemu_fdt_setprop(fdt, "/pmu", "secure-reg-access", NULL, 0);
    }
}

static void add_idle_state(void *fdt, unsigned cpus)
{
    const char *state = "/cpus/idle-states/cpu-power-down";
    uint32_t phandle = qemu_fdt_alloc_phandle(fdt);

    qemu_fdt_add_path(fdt, state);
    qemu_fdt_setprop_string(fdt, "/cpus/idle-states", "entry-method", "psci");
    qemu_fdt_setprop_string(fdt, state, "compatible", "arm,idle-state");
    qemu_fdt_setprop_cell(fdt, state, "arm,psci-suspend-param",
                          PSCI_STATE_POWER_DOWN);
    qemu_fdt_setprop_cell(fdt, state, "entry-latency-us", 50);
    qemu_fdt_setprop_cell(fdt, state, "exit-latency-us", 50);
    qemu_fdt_setprop_cell(fdt, state, "min-residency-us", 500);
    qemu_fdt_setprop_cell(fdt, state, "phandle", phandle);

    for (unsigned i = 0; i < cpus; i++) {
        g_autofree char *node = g_strdup_printf("/cpus/cpu@%u", i);

        qemu_fdt_setprop_string(fdt, node, "enable-method", "psci");
        qemu_fdt_setprop_cell(fdt, node, "cpu-idle-states", phandle);
    }
}

static void modify_dtb(const struct arm_boot_info *info, void *fdt)
{
    unsigned cpus = current_machine->smp.cpus;

    add_pmu_node(fdt, pmusim_cpu(cpu_env(first_cpu)), cpus);
    add_idle_state(fdt, cpus);
}

/*
 * The CPU loses its PMU, its VFP access and its MMU set-up, and wakes at
 * @entry. The timers and the interrupt controller are always on.
 */
void pmusim_suspend(CPUState *cs, uint32_t state, uint32_t entry,
                    uint32_t context)
{
    CPUARMState *env = cpu_env(cs);

    if (!pmusim_in_use || !(state & PSCI_STATE_POWER_DOWN)) {
        return;
    }

    pmusim_power_up(pmusim_cpu(env));
    env->cp15.cpacr_el1 = 0;
    env->vfp.xregs[ARM_VFP_FPEXC] = 0;
    env->cp15.sctlr_ns &= ~(SCTLR_M | SCTLR_C | SCTLR_I);
    tlb_flush(cs);
    env->regs[0] = context;
    cpu_set_pc(cs, entry);
    arm_rebuild_hflags(env);
}

static void pmusim_cpu_reset_hold(Object *obj, ResetType type)
{
    PmusimCPU *cpu = (PmusimCPU *)obj;

    pmusim_class(obj)->parent_phases.hold(obj, type);
    /* The parent's realize resets the CPU before it has our PMU. */
    if (cpu->overflow_timer) {
        pmusim_power_up(cpu);
    }
}

static void pmusim_cpu_realize(DeviceState *dev, Error **errp)
{
    ERRP_GUARD();
    PmusimCPU *cpu = (PmusimCPU *)dev;

    pmusim_class(dev)->parent_realize(dev, errp);
    if (*errp) {
        return;
    }

    cpu->garbage = g_rand_new_with_seed(CPU(dev)->cpu_index);
    pmusim_counters_init(cpu);
    pmusim_registers_init(cpu);
    pmusim_qcom_init(cpu);
    pmusim_witness_init(cpu);
    VIRT_MACHINE(current_machine)->bootinfo.modify_dtb = modify_dtb;
    pmusim_in_use = true;
}

static void pmusim_cpu_init(Object *obj)
{
    PmusimCPU *cpu = (PmusimCPU *)obj;

    cpu->core = pmusim_class(obj)->core;
    cpu->parent.midr = cpu->core->midr;
    /* Ours replaces QEMU's PMU, which counts the work of all CPUs on each. */
    cpu->parent.has_pmu = false;
    cpu->parent.isar.reset_pmcr_el0 = 0;
}

static const Property pmusim_cpu_properties[] = {
    DEFINE_PROP_BOOL("user-enable", PmusimCPU, user_enable, false),
    DEFINE_PROP_BOOL("no-debug", PmusimCPU, no_debug, false),
    DEFINE_PROP_BOOL("no-pc-write", PmusimCPU, no_pc_write, false),
    DEFINE_PROP_BOOL("secure-reg-access", PmusimCPU, secure_reg_access, false),
};

static void pmusim_cpu_class_init(ObjectClass *oc, void *data)
{
    PmusimCPUClass *pc = (PmusimCPUClass *)oc;

    pc->core = data;
    device_class_set_props(DEVICE_CLASS(oc), pmusim_cpu_properties);
    device_class_set_parent_realize(DEVICE_CLASS(oc), pmusim_cpu_realize,
                                    &pc->parent_realize);
    resettable_class_set_parent_phases(RESETTABLE_CLASS(oc), NULL,
                                       pmusim_cpu_reset_hold, NULL,
                                       &pc->parent_phases);
}

static void pmusim_register_types(void)
{
    for (int i = 0; i < ARRAY_SIZE(cores); i++) {
        g_autofree char *name =
            g_strdup_printf(ARM_CPU_TYPE_NAME("pmusim-%s"), cores[i].name);
        g_autofree char *parent =
            g_strdup_printf(ARM_CPU_TYPE_NAME("%s"), cores[i].parent);
        const TypeInfo info = {
            .name = name,
            .parent = parent,
            .instance_size = sizeof(PmusimCPU),
            .instance_align = __alignof__(PmusimCPU),
            .instance_init = pmusim_cpu_init,
            .class_size = sizeof(PmusimCPUClass),
            .class_init = pmusim_cpu_class_init,
            .class_data = (void *)&cores[i],
        };

        type_register_static(&info);
    }
}

type_init(pmusim_register_types)
