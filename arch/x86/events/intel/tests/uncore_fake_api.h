/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Redirects everything through which the driver reaches hardware, or registers
 * with the rest of the kernel, to the fake machine. A driver change that calls
 * another such function must add it here.
 *
 * The kernel's headers come first, so that only the driver's code is affected.
 */
#ifndef _UNCORE_FAKE_API_H
#define _UNCORE_FAKE_API_H

#include <linux/cpu.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/syscore_ops.h>
#include <asm/cpu.h>
#include <asm/cpu_device_id.h>
#include <asm/fpu/xstate.h>
#include <asm/intel_ds.h>
#include <asm/msr.h>

#include "copy_symbols.h"

extern int (*const uncore_copy_init)(void);
extern void (*const uncore_copy_exit)(void);

extern struct cpuinfo_x86 uncore_fake_cpu;
unsigned int uncore_fake_dies(void);
const struct x86_cpu_id *uncore_fake_match_cpu(const struct x86_cpu_id *id);
int uncore_fake_cpuhp_setup(enum cpuhp_state state, const char *name,
			    int (*online)(unsigned int), int (*offline)(unsigned int));
void uncore_fake_cpuhp_remove(enum cpuhp_state state);
int uncore_fake_smp_call(int cpu, smp_call_func_t func, void *info, bool wait);

int uncore_fake_pmu_register(struct pmu *pmu, const char *name, int type);
int uncore_fake_pmu_unregister(struct pmu *pmu);
void uncore_fake_pmu_resched(struct pmu *pmu);

u64 uncore_fake_rdmsr(u32 msr);
void uncore_fake_wrmsr(u32 msr, u64 value);
int uncore_fake_rdmsr_safe(unsigned int cpu, u32 msr, u64 *value);
int uncore_fake_wrmsr_safe(unsigned int cpu, u32 msr, u64 value);

struct pci_dev *uncore_fake_pci_get_device(unsigned int vendor, unsigned int device,
					   struct pci_dev *from);
struct pci_dev *uncore_fake_pci_get_slot(int domain, unsigned int bus, unsigned int devfn);
bool uncore_fake_pci_present(const struct pci_device_id *ids);
struct pci_bus *uncore_fake_pci_next_bus(const struct pci_bus *from);
u16 uncore_fake_pci_next_ext_capability(struct pci_dev *pdev, u16 start, int cap);
int uncore_fake_pci_read(const struct pci_dev *pdev, int where, u32 *value);
int uncore_fake_pci_write(const struct pci_dev *pdev, int where, u32 value);
int uncore_fake_pci_register_driver(struct pci_driver *driver);
void uncore_fake_pci_unregister_driver(struct pci_driver *driver);

void __iomem *uncore_fake_ioremap(resource_size_t phys, size_t size);
void uncore_fake_iounmap(void __iomem *addr);
u64 uncore_fake_mmio_read(const void __iomem *addr, unsigned int size);
void uncore_fake_mmio_write(void __iomem *addr, unsigned int size, u64 value);
void uncore_fake_memcpy_fromio(void *to, const void __iomem *from, size_t size);

/* Takes any arguments, does nothing and succeeds. */
static inline int uncore_fake_nop(const void *object, ...)
{
	return 0;
}

static inline void uncore_fake_cleanup(void *variable)
{
}

#ifndef UNCORE_FAKE_API_IMPLEMENTATION

/* The module: loaded and unloaded by the tests, any number of times */
#undef __section
#undef device_initcall_sync
#undef module_init
#undef module_exit
#undef module_param
#undef MODULE_DESCRIPTION
#undef MODULE_DEVICE_TABLE
#undef MODULE_LICENSE
#undef MODULE_PARM_DESC
#define __section(name)			/* keeps __init code and data */
#define device_initcall_sync(fn)	static_assert(sizeof(fn()))
#define module_init(fn)			int (*const uncore_copy_init)(void) = fn
#define module_exit(fn)			void (*const uncore_copy_exit)(void) = fn
#define module_param(...)
#define MODULE_DESCRIPTION(...)
#define MODULE_DEVICE_TABLE(...)
#define MODULE_LICENSE(...)
#define MODULE_PARM_DESC(...)

/* The processor: CPU 0 is the only one online */
#undef boot_cpu_has
#undef cpu_data
#undef cpu_online_mask
#undef cpu_to_node
#undef for_each_online_cpu
#undef nr_node_ids
#undef smp_processor_id
#undef topology_core_cpumask
#undef topology_die_cpumask
#undef topology_logical_die_id
#undef topology_logical_package_id
#define boot_cpu_data			uncore_fake_cpu
#define boot_cpu_has(feature)		((void)(feature), false)
#define cpu_data(cpu)			(*((void)(cpu), &uncore_fake_cpu))
#define cpu_online_mask			cpumask_of(0)
#define cpu_to_node(cpu)		((void)(cpu), first_online_node)
#define cpuhp_remove_state		uncore_fake_cpuhp_remove
#define cpuhp_setup_state		uncore_fake_cpuhp_setup
#define for_each_online_cpu(cpu)	for ((cpu) = 0; (cpu) < 1; (cpu)++)
#define nr_node_ids			1
#define register_syscore		uncore_fake_nop
#define smp_call_function_single	uncore_fake_smp_call
#define smp_processor_id()		0
#define topology_core_cpumask(cpu)	((void)(cpu), cpumask_of(0))
#define topology_die_cpumask(cpu)	((void)(cpu), cpumask_of(0))
#define topology_logical_die_id(cpu)	(cpu_data(cpu).topo.logical_die_id)
#define topology_logical_package_id	topology_logical_die_id
#define topology_max_dies_per_package()	1
#define topology_max_packages		uncore_fake_dies
#define topology_num_cores_per_package() 64
#define topology_phys_to_logical_pkg	topology_logical_die_id
#define unregister_syscore		uncore_fake_nop
#define x86_match_cpu			uncore_fake_match_cpu

/* The perf core, and the timer that polls the counters */
#undef lockdep_assert_event_ctx
#define hrtimer_start			uncore_fake_nop
#define lockdep_assert_event_ctx(event)	((void)(event))
#define perf_pmu_migrate_groups		uncore_fake_nop
#define perf_pmu_register		uncore_fake_pmu_register
#define perf_pmu_resched		uncore_fake_pmu_resched
#define perf_pmu_unregister		uncore_fake_pmu_unregister

/* MSRs */
#undef rdmsrq
#undef rdmsrq_safe
#undef wrmsrq
#undef wrmsrq_safe
#define rdmsrq(msr, value)		((value) = uncore_fake_rdmsr(msr))
#define rdmsrq_on_cpu			uncore_fake_rdmsr_safe
#define rdmsrq_safe(msr, value)		uncore_fake_rdmsr_safe(0, msr, value)
#define rdmsrq_safe_on_cpu		uncore_fake_rdmsr_safe
#define wrmsrq				uncore_fake_wrmsr
#define wrmsrq_on_cpu			uncore_fake_wrmsr_safe
#define wrmsrq_safe(msr, value)		uncore_fake_wrmsr_safe(0, msr, value)
#define wrmsrq_safe_on_cpu		uncore_fake_wrmsr_safe

/* PCI: one domain, and devices that outlive the driver */
#undef cpumask_of_pcibus
#undef pci_register_driver
#undef pcibus_to_node
#define __free_pci_dev_put		uncore_fake_cleanup
#define bus_register_notifier		uncore_fake_nop
#define bus_unregister_notifier		uncore_fake_nop
#define cpumask_of_pcibus(bus)		((void)(bus), cpumask_of(0))
#define pci_dev_get(pdev)		({ pdev; })
#define pci_dev_present			uncore_fake_pci_present
#define pci_dev_put			uncore_fake_nop
#define pci_domain_nr			uncore_fake_nop
#define pci_find_next_bus		uncore_fake_pci_next_bus
#define pci_find_next_ext_capability	uncore_fake_pci_next_ext_capability
#define pci_get_device			uncore_fake_pci_get_device
#define pci_get_domain_bus_and_slot	uncore_fake_pci_get_slot
#define pci_read_config_dword		uncore_fake_pci_read
#define pci_register_driver		uncore_fake_pci_register_driver
#define pci_unregister_driver		uncore_fake_pci_unregister_driver
#define pci_write_config_dword		uncore_fake_pci_write
#define pcibus_to_node(bus)		((void)(bus), first_online_node)

/* MMIO */
#undef ioremap
#undef iounmap
#undef memcpy_fromio
#undef readl
#undef readq
#undef writel
#undef writeq
#define ioremap				uncore_fake_ioremap
#define iounmap				uncore_fake_iounmap
#define memcpy_fromio			uncore_fake_memcpy_fromio
#define readl(addr)			((u32)uncore_fake_mmio_read(addr, 4))
#define readq(addr)			uncore_fake_mmio_read(addr, 8)
#define region_intersects(...)		REGION_DISJOINT
#define writel(value, addr)		uncore_fake_mmio_write(addr, 4, (u32)(value))
#define writeq(value, addr)		uncore_fake_mmio_write(addr, 8, value)

#endif /* UNCORE_FAKE_API_IMPLEMENTATION */
#endif /* _UNCORE_FAKE_API_H */
