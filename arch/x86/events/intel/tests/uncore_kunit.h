/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fixture of the Intel uncore KUnit suites.
 *
 * The suites link a private copy of the driver, built from its unchanged source
 * against a fake machine (uncore_fake_api.h). A test picks a processor, runs
 * the driver's own module initialisation, and then plays the perf core. Every
 * driver symbol that a suite names is the copy's.
 *
 * The machine has one online CPU. Its registers are plain memory, zero at first.
 */
#ifndef _UNCORE_KUNIT_H
#define _UNCORE_KUNIT_H

#include <kunit/test.h>
#include <linux/hashtable.h>
#include <linux/pci.h>
#include <linux/perf_event.h>
#include <asm/cpu_device_id.h>

#include "copy_symbols.h"
#include "../uncore.h"
#include "../uncore_discovery.h"
#include "uncore_copy.h"

#define UNCORE_MAX_PMUS		256
#define UNCORE_LOG_SIZE		256
#define UNCORE_CONFIG_WORDS	3	/* config, config1, config2 */
#define UNCORE_MAX_FORMATS	32

/* Where the discovery table is, and the bus of the PCI units that it lists */
#define UNCORE_TABLE_ADDR	0x70000000
#define UNCORE_UNIT_BUS		0x10

/**
 * struct uncore_reg - a 64-bit MSR, or 32 bits of PCI or MMIO space
 * @space: how it is accessed
 * @addr: an MSR number, a physical address, or the result of uncore_pci_reg()
 */
struct uncore_reg {
	enum uncore_access_type space;
	u64 addr;
};

#define UNCORE_MSR(msr)		((struct uncore_reg){ UNCORE_ACCESS_MSR, (msr) })
#define UNCORE_MMIO(phys)	((struct uncore_reg){ UNCORE_ACCESS_MMIO, (phys) })

/* One access by the driver. An 8-byte MMIO access covers two registers. */
struct uncore_access {
	struct uncore_reg reg;
	unsigned int size;
	bool write;
	u64 value;
};

/**
 * struct uncore_machine - a fake machine, destroyed with its test
 * @test: that test
 * @platform: the processor
 * @dies: the number of dies, 1 unless changed before the driver is loaded
 * @die: the die of the CPU and of all devices, likewise 0
 * @missing_device: a PCI device ID that the machine lacks, likewise 0
 * @hook: optional. Sees a write before it takes effect and a read after, and
 *	  may change the value. An error makes the access fault.
 * @priv: for @hook
 * @log: the first accesses since uncore_log_clear()
 * @accesses: the number of accesses since then, which may exceed @log
 * @pmus: the PMUs that the driver has registered
 * @num_pmus: how many
 */
struct uncore_machine {
	struct kunit *test;
	const struct uncore_platform *platform;
	unsigned int dies;
	unsigned int die;
	u16 missing_device;
	int (*hook)(struct uncore_machine *m, struct uncore_access *access);
	void *priv;
	struct uncore_access log[UNCORE_LOG_SIZE];
	unsigned int accesses;
	struct intel_uncore_pmu *pmus[UNCORE_MAX_PMUS];
	unsigned int num_pmus;

	/* private: */
	DECLARE_HASHTABLE(regs, 10);
	struct list_head devices;
	struct list_head mappings;
	struct list_head events;
	struct pci_bus bus;
	struct pci_bus unit_bus;
	unsigned int num_regs;
	unsigned int num_devices;
	unsigned long next_mapping;
	size_t table_size;
	int (*cpu_offline)(unsigned int cpu);
	char *page;
	char fault[128];
	bool loaded;
};

/* uncore_platform.c */
const struct uncore_platform *uncore_platform_next(const struct uncore_platform *prev);
const struct uncore_platform *uncore_platform_find(struct kunit *test, const char *name);
const void *uncore_platform_gen_params(struct kunit *test, const void *prev, char *desc);
void uncore_machine_set_table(struct uncore_machine *m, const void *table, size_t size);
void uncore_platform_populate(struct uncore_machine *m);
void uncore_platform_add_devices(struct uncore_machine *m, u16 device);

#define uncore_for_each_platform(p) \
	for ((p) = uncore_platform_next(NULL); (p); (p) = uncore_platform_next(p))

/* A case that runs once for each platform, which is its test->param_value */
#define UNCORE_PLATFORM_CASE(fn)	KUNIT_CASE_PARAM(fn, uncore_platform_gen_params)

/* uncore_machine.c: only one machine exists at a time */
extern struct uncore_machine *uncore_current_machine;

struct uncore_machine *uncore_machine_create(struct kunit *test, const struct uncore_platform *p);
int uncore_machine_load(struct uncore_machine *m);
void uncore_machine_unload(struct uncore_machine *m);
void uncore_machine_destroy(struct uncore_machine *m);
struct uncore_machine *uncore_machine_boot(struct kunit *test, const struct uncore_platform *p);
__printf(2, 3) void uncore_machine_fault(struct uncore_machine *m, const char *fmt, ...);

struct intel_uncore_pmu *uncore_pmu_find(struct uncore_machine *m, const char *name);
struct intel_uncore_pmu *uncore_pmu_next(struct uncore_machine *m, struct intel_uncore_pmu *prev,
					 bool one_per_type);

#define uncore_for_each_pmu(m, pmu) \
	for ((pmu) = NULL; ((pmu) = uncore_pmu_next(m, pmu, false));)

/* The first PMU of each type. All unnamed discovered types count as one. */
#define uncore_for_each_type(m, pmu) \
	for ((pmu) = NULL; ((pmu) = uncore_pmu_next(m, pmu, true));)

static inline struct intel_uncore_box *uncore_box_of(struct intel_uncore_pmu *pmu)
{
	return uncore_pmu_to_box(pmu, 0);
}

/* These two bypass the log and the hook. */
u64 uncore_reg_get(struct uncore_machine *m, struct uncore_reg reg);
void uncore_reg_set(struct uncore_machine *m, struct uncore_reg reg, u64 value);
int uncore_reg_access(struct uncore_machine *m, struct uncore_access *access);

static inline bool uncore_reg_equal(struct uncore_reg a, struct uncore_reg b)
{
	return a.space == b.space && a.addr == b.addr;
}

static inline void uncore_log_clear(struct uncore_machine *m)
{
	m->accesses = 0;
}

#define uncore_for_each_access(m, a) \
	for ((a) = (m)->log; (a) < (m)->log + umin((m)->accesses, UNCORE_LOG_SIZE); (a)++)

/* uncore_fake_api.c */
struct uncore_reg uncore_box_reg(struct uncore_machine *m, struct intel_uncore_box *box,
				 unsigned long offset);
struct pci_dev *uncore_pci_add(struct uncore_machine *m, struct pci_bus *bus, u16 device,
			       unsigned int devfn);
struct uncore_reg uncore_pci_reg(const struct pci_dev *pdev, unsigned int offset);
bool uncore_pci_id_has_box(const struct pci_device_id *id);
void uncore_fake_api_init(struct uncore_machine *m);
void uncore_fake_api_exit(struct uncore_machine *m);

/* uncore_event.c */
struct uncore_format {
	const char *name;
	unsigned int word;	/* 0 for config, 1 for config1, ... */
	u64 bits;
};

struct uncore_formats {
	unsigned int count;
	struct uncore_format format[UNCORE_MAX_FORMATS];
	u64 bits[UNCORE_CONFIG_WORDS];	/* of all formats together */
};

const struct uncore_formats *uncore_formats_of(struct uncore_machine *m,
					       struct intel_uncore_pmu *pmu);
int uncore_parse_terms(const struct uncore_formats *formats, const char *terms,
		       u64 config[UNCORE_CONFIG_WORDS]);

/* The config words that are not given are 0. */
#define UNCORE_CONFIG(...)	((const u64[UNCORE_CONFIG_WORDS]) { __VA_ARGS__ })

/* The two open functions return an ERR_PTR() if the driver refuses the event. */
struct perf_event *uncore_event_open(struct uncore_machine *m, struct intel_uncore_pmu *pmu,
				     const u64 config[UNCORE_CONFIG_WORDS],
				     struct perf_event *leader);
struct perf_event *uncore_event_open_terms(struct uncore_machine *m, struct intel_uncore_pmu *pmu,
					   const char *terms);
int uncore_event_add(struct perf_event *event);
void uncore_event_del(struct perf_event *event);
u64 uncore_event_read(struct perf_event *event);
void uncore_event_close(struct perf_event *event);

/* The open events, oldest first */
#define uncore_for_each_event(m, event)	list_for_each_entry(event, &(m)->events, owner_entry)

struct uncore_reg uncore_event_control_reg(struct uncore_machine *m, struct perf_event *event);
u64 uncore_event_control(struct uncore_machine *m, struct perf_event *event);

/* Is @word one of the space-separated words of @list? */
static inline bool uncore_listed(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (; *list; list = skip_spaces(strchrnul(list, ' '))) {
		if (strcspn(list, " ") == length && !strncmp(list, word, length))
			return true;
	}
	return false;
}

static inline u64 uncore_type_mask(const struct intel_uncore_type *type)
{
	return type->event_mask | (u64)type->event_mask_ext << 32;
}

static inline bool uncore_has_general_counters(const struct intel_uncore_pmu *pmu)
{
	return pmu->type->perf_ctr_bits;
}

/*
 * Can each of @events have a counter, if event i may use those in @allowed[i]?
 * By Hall's theorem, unless more are confined to a set of counters than it has.
 */
static inline bool uncore_events_fit(const unsigned long *allowed, unsigned long events,
				     int counters)
{
	for (unsigned long set = 1; set < BIT(counters); set++) {
		int i, confined = 0;

		for_each_set_bit(i, &events, BITS_PER_LONG)
			confined += !(allowed[i] & ~set);
		if (confined > hweight_long(set))
			return false;
	}
	return true;
}

#endif /* _UNCORE_KUNIT_H */
