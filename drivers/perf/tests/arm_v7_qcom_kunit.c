// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for the Scorpion and Krait PMU support.
 *
 * Each test sets up an unregistered PMU with the driver's own init function.
 * The architected registers are those of the CPU that runs the test, and the
 * Qualcomm ones are fakes.
 */

#include <kunit/static_stub.h>
#include <kunit/test.h>
#include <linux/bitmap.h>
#include <linux/cleanup.h>
#include <linux/of.h>
#include <linux/platform_device.h>
#include <linux/prandom.h>
#include <linux/seq_buf.h>

#include <asm/cp15.h>
#include <asm/system_info.h>

#include "../arm_v7_pmu.h"

#define PMCR		__ACCESS_CP15(c9, 0, c12, 0)
#define PMCNTENSET	__ACCESS_CP15(c9, 0, c12, 1)
#define PMSELR		__ACCESS_CP15(c9, 0, c12, 5)
#define PMXEVTYPER	__ACCESS_CP15(c9, 0, c13, 1)
#define PMINTENSET	__ACCESS_CP15(c9, 0, c14, 1)
#define PMCR_E		BIT(0)

#define NR_CONFIGS	0x100000
#define NR_COUNTERS	4
#define NR_EVENTS	8
#define SEED		0x51c0
#define GARBAGE		0xdeadbeef

/* The rules, stated independently of the driver's descriptors. */
struct region_spec {
	u32 config;		/* of code 0 in group 0 */
	u32 selector;		/* of group 0 */
	u32 nr_codes;
};

static const struct region_spec krait_regions[] = {
	{ 0x10000, 0xcc, 256 },
	{ 0x11000, 0xd0, 256 },
	{ 0x12000, 0xd4, 256 },
	{ 0x20000, 0xd8, 32 },
};

static const struct region_spec krait_pass1_regions[] = {
	{ 0x10000, 0x4c, 256 },
	{ 0x11000, 0x50, 256 },
	{ 0x12000, 0x54, 256 },
};

static const struct region_spec scorpion_regions[] = {
	{ 0x10000, 0x4c, 256 },
	{ 0x11000, 0x50, 256 },
	{ 0x12000, 0x54, 256 },
	{ 0x13000, 0x58, 256 },
	{ 0x20000, 0x5c, 256 },
};

struct core_spec {
	const char *name;
	const char *compatible;
	bool no_pc_write;
	const struct region_spec *regions;
	unsigned int nr_regions;
	unsigned int nr_names;
};

/* Every core also names the 19 events of PMUv1, less those that it lacks. */
static const struct core_spec cores[] = {
	{
		.name = "krait",
		.compatible = "qcom,krait-pmu",
		.regions = krait_regions,
		.nr_regions = ARRAY_SIZE(krait_regions),
		.nr_names = 19 + 4,
	},
	{
		.name = "krait_no_pc_write",
		.compatible = "qcom,krait-pmu",
		.no_pc_write = true,
		.regions = krait_regions,
		.nr_regions = ARRAY_SIZE(krait_regions),
		.nr_names = 17 + 4,
	},
	{
		.name = "krait_pass1",
		.compatible = "qcom,krait-pmu",
		.regions = krait_pass1_regions,
		.nr_regions = ARRAY_SIZE(krait_pass1_regions),
		.nr_names = 19 + 4,
	},
	{
		.name = "krait_pass1_no_pc_write",
		.compatible = "qcom,krait-pmu",
		.no_pc_write = true,
		.regions = krait_pass1_regions,
		.nr_regions = ARRAY_SIZE(krait_pass1_regions),
		.nr_names = 17 + 4,
	},
	{
		.name = "scorpion",
		.compatible = "qcom,scorpion-pmu",
		.regions = scorpion_regions,
		.nr_regions = ARRAY_SIZE(scorpion_regions),
		.nr_names = 19 + 81,
	},
	{
		.name = "scorpion_mp",
		.compatible = "qcom,scorpion-mp-pmu",
		.regions = scorpion_regions,
		.nr_regions = ARRAY_SIZE(scorpion_regions),
		.nr_names = 19 + 64,
	},
};

KUNIT_ARRAY_PARAM_DESC(core, cores, name);

struct fixture {
	const struct core_spec *spec;
	struct arm_pmu *pmu;
	struct platform_device pdev;
	struct device_node node;
	struct property no_pc_write;
	struct perf_event events[NR_EVENTS];
	struct rnd_state rnd;

	/* For the register tests */
	int cpu;
	struct qcom_pmu_core core;
	u32 regions[QCOM_MAX_REGIONS];
	u32 evcntcr[ARMPMU_MAX_HWEVENTS];
	struct seq_buf writes;
	char writes_buf[256];
};

KUNIT_DEFINE_ACTION_WRAPPER(free_pmu, armpmu_free, struct arm_pmu *);

static armpmu_init_fn find_init_fn(struct kunit *test, const char *compatible)
{
	struct device_driver *drv = driver_find("armv7-pmu", &platform_bus_type);
	const struct of_device_id *id;

	KUNIT_ASSERT_NOT_NULL(test, drv);
	for (id = drv->of_match_table; id->data; id++)
		if (!strcmp(id->compatible, compatible))
			break;
	KUNIT_ASSERT_NOT_NULL(test, id->data);

	return id->data;
}

static bool fake_is_pass1(void)
{
	struct fixture *f = kunit_get_current_test()->priv;

	return f->spec->regions == krait_pass1_regions;
}

/* The first Krait lacks Venum's region, so it gets that event in region 1. */
static u32 venum_event(struct fixture *f, u32 config)
{
	return f->spec->regions == krait_pass1_regions ? config - 0x20000 + 0x11000 : config;
}

static int fixture_init(struct kunit *test)
{
	struct fixture *f;

	if (cpu_architecture() < CPU_ARCH_ARMv7)
		kunit_skip(test, "needs an ARMv7 CPU");

	f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, f);
	test->priv = f;
	f->spec = test->param_value;
	prandom_seed_state(&f->rnd, SEED);

	kunit_activate_static_stub(test, qcom_krait_is_pass1, fake_is_pass1);
	f->no_pc_write.name = "qcom,no-pc-write";
	if (f->spec->no_pc_write)
		f->node.properties = &f->no_pc_write;
	f->pdev.dev.of_node = &f->node;

	f->pmu = armpmu_alloc();
	KUNIT_ASSERT_NOT_NULL(test, f->pmu);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_pmu, f->pmu), 0);
	f->pmu->plat_device = &f->pdev;
	f->pmu->pmu.type = PERF_TYPE_MAX;
	cpumask_copy(&f->pmu->supported_cpus, cpu_possible_mask);
	KUNIT_ASSERT_EQ(test, find_init_fn(test, f->spec->compatible)(f->pmu), 0);

	return 0;
}

static void use_four_counters(struct fixture *f)
{
	f->pmu->cntr_mask[0] = GENMASK(NR_COUNTERS - 1, 0) | BIT(ARMV7_IDX_CYCLE_COUNTER);
}

static u32 random_below(struct fixture *f, u32 limit)
{
	return prandom_u32_state(&f->rnd) % limit;
}

/* From few columns and codes, so that events often meet. */
static u32 random_config(struct fixture *f)
{
	static const u32 configs[] = {
		0x00008, 0x000ff, 0x10000, 0x10010, 0x10011, 0x10021,
		0x107f3, 0x12000, 0x12010, 0x20000, 0x20010, 0x201f3,
	};
	u32 config = configs[random_below(f, ARRAY_SIZE(configs))];

	return config >= 0x20000 ? venum_event(f, config) : config;
}

static int map_event(struct fixture *f, u32 type, u64 config)
{
	struct perf_event *event = &f->events[0];

	event->pmu = &f->pmu->pmu;
	event->attr.type = type;
	event->attr.config = config;

	return f->pmu->map_event(event);
}

static struct perf_event *open_event(struct kunit *test, unsigned int slot, u32 config)
{
	struct fixture *f = test->priv;
	struct perf_event *event = &f->events[slot];

	memset(event, 0, sizeof(*event));
	event->pmu = &f->pmu->pmu;
	event->group_leader = event;
	event->cpu = -1;
	event->attr.type = PERF_TYPE_RAW;
	event->attr.config = config;
	event->attr.exclude_hv = 1;
	KUNIT_ASSERT_EQ(test, event->pmu->event_init(event), 0);

	return event;
}

static void list_valid_configs(const struct core_spec *spec, unsigned long *valid)
{
	bitmap_set(valid, 0, 256);
	if (spec->no_pc_write)
		bitmap_clear(valid, 0xc, 2);

	for (int i = 0; i < spec->nr_regions; i++) {
		const struct region_spec *region = &spec->regions[i];

		bitmap_clear(valid, region->selector, 4);
		for (u32 code = 0; code < region->nr_codes; code++)
			bitmap_set(valid, region->config + code * 16, code < 128 ? 4 : 3);
	}
}

static void every_encoding(struct kunit *test)
{
	unsigned long *valid = kunit_kzalloc(test, bitmap_size(NR_CONFIGS), GFP_KERNEL);
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, valid);
	list_valid_configs(f->spec, valid);

	for (int config = 0; config < NR_CONFIGS; config++) {
		int expected = test_bit(config, valid) ? config : -EINVAL;

		KUNIT_ASSERT_EQ_MSG(test, map_event(f, PERF_TYPE_RAW, config), expected,
				    "config %#x", config);
	}
}

static void bits_above_the_encoding(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (int bit = 20; bit < 64; bit++) {
		u64 config = BIT_ULL(bit) | 0x10010;

		KUNIT_EXPECT_EQ(test, map_event(f, PERF_TYPE_RAW, config), -EINVAL);
		KUNIT_EXPECT_EQ(test, map_event(f, f->pmu->pmu.type, config), -EINVAL);
	}
}

static void every_region_event_decodes(struct kunit *test)
{
	struct fixture *f = test->priv;
	const struct qcom_pmu_encoding *enc = &f->pmu->qcom_core->encoding;

	for (u32 i = 0; i < f->spec->nr_regions; i++) {
		const struct region_spec *region = &f->spec->regions[i];

		for (u32 n = 0; n < region->nr_codes * 4; n++) {
			u32 code = n / 4, group = n % 4;
			u32 config = region->config + code * 16 + group;
			u32 before = prandom_u32_state(&f->rnd);
			__le32 after = cpu_to_le32(before);

			if (group == 3 && code >= 128)
				continue;

			((u8 *)&after)[group] = code;
			((u8 *)&after)[3] |= 0x80;
			KUNIT_ASSERT_EQ(test, qcom_region_with_event(before, config),
					le32_to_cpu(after));
			KUNIT_ASSERT_EQ(test, qcom_event_region(enc, config), i);
			KUNIT_ASSERT_EQ(test, qcom_event_selector(enc, config),
					region->selector + group);
		}
	}
}

/* A generic event may be unsupported, but not mapped to an invalid encoding. */
static void generic_events_are_valid(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (u32 config = 0; config < PERF_COUNT_HW_MAX; config++)
		KUNIT_EXPECT_NE(test, map_event(f, PERF_TYPE_HARDWARE, config), -EINVAL);

	for (u32 cache = 0; cache < C(MAX); cache++)
		for (u32 op = 0; op < C(OP_MAX); op++)
			for (u32 result = 0; result < C(RESULT_MAX); result++) {
				u32 config = cache | op << 8 | result << 16;

				KUNIT_EXPECT_NE(test, map_event(f, PERF_TYPE_HW_CACHE, config),
						-EINVAL);
			}
}

static void bus_cycles_are_unsupported(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, map_event(test->priv, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES),
			-ENOENT);
}

static const char *show(struct kunit *test, struct attribute *attr)
{
	struct device_attribute *dev_attr = container_of(attr, struct device_attribute, attr);
	/* kmalloc() aligns this to a page, as sysfs_emit() requires. */
	char *buf = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, buf);
	KUNIT_ASSERT_GT(test, dev_attr->show(NULL, dev_attr, buf), 0);

	return buf;
}

static u64 format_mask(struct kunit *test, const char *name)
{
	struct fixture *f = test->priv;
	const struct attribute_group *group = f->pmu->attr_groups[ARMPMU_ATTR_GROUP_FORMATS];
	struct attribute **attr;
	unsigned int low, high;
	int fields;

	KUNIT_ASSERT_NOT_NULL(test, group);
	for (attr = group->attrs; *attr; attr++)
		if (!strcmp((*attr)->name, name))
			break;
	KUNIT_ASSERT_NOT_NULL_MSG(test, *attr, "no format %s", name);
	fields = sscanf(show(test, *attr), "config:%u-%u", &low, &high);
	KUNIT_ASSERT_EQ(test, fields, 2);

	return GENMASK_ULL(high, low);
}

static void formats_match_the_event_mask(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, format_mask(test, "event"), QCOM_EVENT_MASK);
	KUNIT_EXPECT_EQ(test, format_mask(test, "prefix"), QCOM_EVENT_PREFIX);
	KUNIT_EXPECT_EQ(test, format_mask(test, "region"), QCOM_EVENT_REGION);
	KUNIT_EXPECT_EQ(test, format_mask(test, "code"), QCOM_EVENT_CODE);
	KUNIT_EXPECT_EQ(test, format_mask(test, "group"), QCOM_EVENT_GROUP);

	/* The sum has no carry only if the fields do not overlap. */
	KUNIT_EXPECT_EQ(test, QCOM_EVENT_PREFIX + QCOM_EVENT_REGION + QCOM_EVENT_CODE +
			QCOM_EVENT_GROUP, QCOM_EVENT_MASK);
}

struct named_events {
	unsigned int nr;
	const char *names[128];
	u32 configs[128];
};

static void check_named_events(struct kunit *test, const struct attribute_group *group,
			       struct named_events *seen)
{
	KUNIT_ASSERT_NOT_NULL(test, group);
	KUNIT_EXPECT_STREQ(test, group->name, "events");

	for (struct attribute **attr = group->attrs; *attr; attr++) {
		const char *text = show(test, *attr), *name = (*attr)->name;
		u32 config;

		if (group->is_visible && !group->is_visible(NULL, *attr, attr - group->attrs))
			continue;

		KUNIT_ASSERT_TRUE(test, strstarts(text, "event="));
		KUNIT_ASSERT_EQ(test, kstrtou32(text + strlen("event="), 0, &config), 0);
		KUNIT_EXPECT_EQ_MSG(test, map_event(test->priv, PERF_TYPE_RAW, config), config,
				    "%s", name);

		for (int i = 0; i < seen->nr; i++) {
			KUNIT_EXPECT_STRNEQ(test, seen->names[i], name);
			KUNIT_EXPECT_NE_MSG(test, seen->configs[i], config, "%s", name);
		}

		KUNIT_ASSERT_LT(test, seen->nr, ARRAY_SIZE(seen->names));
		seen->names[seen->nr] = name;
		seen->configs[seen->nr++] = config;
	}
}

static void named_events_are_valid_and_distinct(struct kunit *test)
{
	struct named_events *seen = kunit_kzalloc(test, sizeof(*seen), GFP_KERNEL);
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, seen);
	check_named_events(test, f->pmu->attr_groups[ARMPMU_ATTR_GROUP_EVENTS], seen);
	for (int i = 0; f->pmu->pmu.attr_update[i]; i++)
		check_named_events(test, f->pmu->pmu.attr_update[i], seen);

	KUNIT_EXPECT_EQ(test, seen->nr, f->spec->nr_names);
}

/* Does @config fit beside the events that hold a counter? */
static bool fits(struct fixture *f, u32 config)
{
	bool cycle_counter_free = true;
	int counters_free = NR_COUNTERS;

	for (int i = 0; i < NR_EVENTS; i++) {
		u32 other = f->events[i].attr.config;
		int idx = f->events[i].hw.idx;

		if (idx < 0)
			continue;
		if (config > 0xff && other != config && (other & 0xff00f) == (config & 0xff00f))
			return false;

		if (idx == ARMV7_IDX_CYCLE_COUNTER)
			cycle_counter_free = false;
		else
			counters_free--;
	}

	return config == 0xff ? cycle_counter_free : counters_free;
}

static void columns_follow_adds_and_removes(struct kunit *test)
{
	struct pmu_hw_events *cpuc = kunit_kzalloc(test, sizeof(*cpuc), GFP_KERNEL);
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, cpuc);
	use_four_counters(f);
	for (int slot = 0; slot < NR_EVENTS; slot++)
		open_event(test, slot, 0x8);

	for (int step = 0; step < 20000; step++) {
		unsigned int slot = random_below(f, NR_EVENTS);
		struct perf_event *event = &f->events[slot];
		u32 config = random_config(f);
		bool expected;
		int idx;

		if (event->hw.idx >= 0) {
			f->pmu->clear_event_idx(cpuc, event);
			event->hw.idx = -1;
			continue;
		}

		expected = fits(f, config);
		open_event(test, slot, config);
		idx = f->pmu->get_event_idx(cpuc, event);
		event->hw.idx = idx;
		KUNIT_ASSERT_TRUE_MSG(test, expected ? idx >= 0 : idx == -EAGAIN,
				      "step %d, config %#x", step, config);
	}

	for (int slot = 0; slot < NR_EVENTS; slot++)
		if (f->events[slot].hw.idx >= 0)
			f->pmu->clear_event_idx(cpuc, &f->events[slot]);

	KUNIT_EXPECT_TRUE(test, bitmap_empty(cpuc->used_mask, ARMPMU_MAX_HWEVENTS));
	KUNIT_EXPECT_TRUE(test, mem_is_zero(cpuc->qcom_columns.users, QCOM_MAX_COLUMNS));
}

static struct kunit_case encoding_cases[] = {
	KUNIT_CASE_PARAM_ATTR(every_encoding, core_gen_params, { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_PARAM(bits_above_the_encoding, core_gen_params),
	KUNIT_CASE_PARAM(every_region_event_decodes, core_gen_params),
	KUNIT_CASE_PARAM(generic_events_are_valid, core_gen_params),
	KUNIT_CASE_PARAM(bus_cycles_are_unsupported, core_gen_params),
	KUNIT_CASE_PARAM(formats_match_the_event_mask, core_gen_params),
	KUNIT_CASE_PARAM(named_events_are_valid_and_distinct, core_gen_params),
	KUNIT_CASE_PARAM(columns_follow_adds_and_removes, core_gen_params),
	{}
};

static struct kunit_suite encoding_suite = {
	.name = "arm_v7_qcom_encoding",
	.init = fixture_init,
	.test_cases = encoding_cases,
};

static u32 counting_mask(void)
{
	return read_sysreg(PMCR) & PMCR_E ? read_sysreg(PMCNTENSET) : 0;
}

static void fake_write_region(unsigned int region, u32 val)
{
	struct fixture *f = kunit_get_current_test()->priv;

	f->regions[region] = val;
	seq_buf_printf(&f->writes, "region%u=%x ", region, val);
}

static void fake_write_venum(u32 val)
{
	struct fixture *f = kunit_get_current_test()->priv;

	f->regions[f->core.encoding.nr_cpu_regions] = val;
	seq_buf_printf(&f->writes, "venum=%x ", val);
}

static void fake_clear_evcntcr(void)
{
	struct fixture *f = kunit_get_current_test()->priv;
	u32 idx = read_sysreg(PMSELR) & 0x1f;

	/* If the counter is counting already, the damage is done. */
	if (!(counting_mask() & BIT(idx)))
		f->evcntcr[idx] = 0;
	seq_buf_printf(&f->writes, "evcntcr%u ", idx);
}

/* Compare the writes to Qualcomm registers since the last call. */
static void expect_writes(struct kunit *test, const char *expected)
{
	struct fixture *f = test->priv;

	KUNIT_EXPECT_STREQ(test, seq_buf_str(&f->writes), expected);
	seq_buf_clear(&f->writes);
}

static u32 read_evtype(int idx)
{
	armv7_pmnc_select_counter(idx);
	return read_sysreg(PMXEVTYPER);
}

static void power_up(struct fixture *f)
{
	guard(irqsave)();

	memset32(f->regions, GARBAGE, ARRAY_SIZE(f->regions));
	memset32(f->evcntcr, GARBAGE, ARRAY_SIZE(f->evcntcr));
	f->pmu->reset(f->pmu);
}

/* The next three stop the PMU around the change, as the perf core does. */
static int sched_in(struct perf_event *event)
{
	int ret;

	guard(irqsave)();

	event->pmu->pmu_disable(event->pmu);
	ret = event->pmu->add(event, PERF_EF_START);
	event->pmu->pmu_enable(event->pmu);

	return ret;
}

static void sched_out(struct perf_event *event)
{
	guard(irqsave)();

	event->pmu->pmu_disable(event->pmu);
	event->pmu->del(event, 0);
	event->pmu->pmu_enable(event->pmu);
}

static void sched_out_and_in(struct kunit *test, struct perf_event *event)
{
	sched_out(event);
	KUNIT_ASSERT_EQ(test, sched_in(event), 0);
}

static struct perf_event *start_event(struct kunit *test, unsigned int slot, u32 config)
{
	struct perf_event *event = open_event(test, slot, config);

	KUNIT_ASSERT_EQ(test, sched_in(event), 0);

	return event;
}

static bool perf_has_a_cpu_pmu(int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);

	if (IS_ERR(event))
		return false;

	perf_event_release_kernel(event);

	return true;
}

static void stop_real_pmu(void *data)
{
	struct fixture *f = data;

	smp_call_function_single(f->cpu, armv7pmu_reset, f->pmu, 1);
}

static int registers_init(struct kunit *test)
{
	int cpu = raw_smp_processor_id();
	struct fixture *f;

	if (perf_has_a_cpu_pmu(cpu))
		kunit_skip(test, "the PMU belongs to its driver");

	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(cpu)), 0);
	fixture_init(test);
	f = test->priv;
	f->cpu = cpu;

	if (!test_bit(NR_COUNTERS - 1, f->pmu->cntr_mask))
		kunit_skip(test, "needs %d event counters", NR_COUNTERS);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_real_pmu, f), 0);
	use_four_counters(f);

	f->core = *f->pmu->qcom_core;
	f->core.write_cpu_region = fake_write_region;
	f->pmu->qcom_core = &f->core;
	kunit_activate_static_stub(test, qcom_pmu_write_venum, fake_write_venum);
	kunit_activate_static_stub(test, qcom_pmu_clear_evcntcr, fake_clear_evcntcr);

	seq_buf_init(&f->writes, f->writes_buf, sizeof(f->writes_buf));
	power_up(f);
	seq_buf_clear(&f->writes);

	return 0;
}

static void reset_sequence(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 counters = f->pmu->cntr_mask[0];
	char expected[128];

	write_sysreg(counters, PMCNTENSET);
	write_sysreg(counters, PMINTENSET);
	write_sysreg(PMCR_E, PMCR);
	power_up(f);

	snprintf(expected, sizeof(expected),
		 "region0=0 region1=0 region2=0 %svenum=0 evcntcr0 evcntcr1 evcntcr2 evcntcr3 ",
		 f->spec->regions == scorpion_regions ? "region3=0 " : "");
	expect_writes(test, expected);
	KUNIT_EXPECT_EQ(test, read_sysreg(PMCNTENSET) & counters, 0);
	KUNIT_EXPECT_EQ(test, read_sysreg(PMINTENSET) & counters, 0);
	KUNIT_EXPECT_EQ(test, read_sysreg(PMCR) & PMCR_E, 0);
}

static void setup_sequence(struct kunit *test)
{
	struct fixture *f = test->priv;
	const struct region_spec *regions = f->spec->regions;
	bool pass1 = regions == krait_pass1_regions;

	start_event(test, 0, 0x12222);
	expect_writes(test, "region2=80220000 evcntcr0 ");
	start_event(test, 1, 0x127f3);
	expect_writes(test, "region2=ff220000 evcntcr1 ");
	start_event(test, 2, venum_event(f, 0x20011));
	expect_writes(test, pass1 ? "region1=80000100 evcntcr2 " : "venum=80000100 evcntcr2 ");
	start_event(test, 3, 0x8);
	expect_writes(test, "evcntcr3 ");
	/* The cycle counter has no PMxEVCNTCR. */
	start_event(test, 4, 0xff);
	expect_writes(test, "");

	KUNIT_EXPECT_EQ(test, read_evtype(0), regions[2].selector + 2);
	KUNIT_EXPECT_EQ(test, read_evtype(1), regions[2].selector + 3);
	KUNIT_EXPECT_EQ(test, read_evtype(2),
			regions[pass1 ? 1 : f->spec->nr_regions - 1].selector + 1);
	KUNIT_EXPECT_EQ(test, read_evtype(3), 0x8);
	KUNIT_EXPECT_EQ(test, counting_mask(), f->pmu->cntr_mask[0]);
}

static void region_is_written_at_every_start(struct kunit *test)
{
	struct perf_event *event = start_event(test, 0, 0x12010);

	expect_writes(test, "region2=80000001 evcntcr0 ");
	sched_out_and_in(test, event);
	expect_writes(test, "region2=80000001 evcntcr0 ");
}

static void code_zero_outlives_its_neighbour(struct kunit *test)
{
	struct fixture *f = test->priv;

	start_event(test, 0, 0x10000);
	sched_out(start_event(test, 1, 0x10011));

	KUNIT_EXPECT_EQ(test, f->regions[0] & 0x800000ff, 0x80000000);
}

/* The core takes a group off again if one of its members does not fit. */
static void rollback_leaves_counter_disabled(struct kunit *test)
{
	struct perf_event *stays = start_event(test, 0, 0x8);
	struct perf_event *leaves = start_event(test, 1, 0x8);
	struct perf_event *rolled_back = open_event(test, 2, 0x8);
	struct pmu *pmu = stays->pmu;
	int idx = leaves->hw.idx, reused_idx;

	scoped_guard(irqsave) {
		pmu->pmu_disable(pmu);
		pmu->del(leaves, 0);
		pmu->add(rolled_back, PERF_EF_START);
		reused_idx = rolled_back->hw.idx;
		pmu->del(rolled_back, 0);
		pmu->pmu_enable(pmu);
	}

	KUNIT_ASSERT_EQ(test, reused_idx, idx);
	KUNIT_EXPECT_EQ(test, counting_mask(), BIT(stays->hw.idx));
	KUNIT_EXPECT_EQ(test, read_sysreg(PMINTENSET) & BIT(idx), 0);
}

/* The event that a counter is programmed for, worked out from the registers. */
static u32 programmed_config(struct fixture *f, int idx)
{
	u32 evtype;

	if (idx == ARMV7_IDX_CYCLE_COUNTER)
		return 0xff;
	if (f->evcntcr[idx])
		return GARBAGE;

	evtype = read_evtype(idx);
	for (int i = 0; i < f->spec->nr_regions; i++) {
		u32 group = evtype - f->spec->regions[i].selector;
		u32 codes = f->regions[i] & ~BIT(31);

		if (group < 4 && f->regions[i] & BIT(31))
			return f->spec->regions[i].config + (u8)(codes >> (group * 8)) * 16 + group;
	}

	return evtype;
}

static bool is_started(struct perf_event *event)
{
	return event->hw.idx >= 0 && !(event->hw.state & PERF_HES_STOPPED);
}

static void check_registers(struct kunit *test, int step)
{
	struct fixture *f = test->priv;
	u32 started = 0;

	for (struct perf_event *event = f->events; event < f->events + NR_EVENTS; event++) {
		if (!is_started(event))
			continue;

		started |= BIT(event->hw.idx);
		KUNIT_ASSERT_EQ_MSG(test, programmed_config(f, event->hw.idx), event->attr.config,
				    "step %d", step);
	}

	KUNIT_ASSERT_EQ_MSG(test, counting_mask(), started, "step %d", step);
	KUNIT_ASSERT_EQ_MSG(test, read_sysreg(PMINTENSET) & started, started, "step %d", step);

	/* The next event must not rely on what an idle counter was left with. */
	for (int idx = 0; idx < NR_COUNTERS; idx++)
		if (!(started & BIT(idx)))
			f->evcntcr[idx] = GARBAGE;
}

/* Stop or restart an event with the PMU running, as throttling may. */
static void toggle(struct perf_event *event)
{
	guard(irqsave)();

	if (is_started(event))
		event->pmu->stop(event, PERF_EF_UPDATE);
	else
		event->pmu->start(event, PERF_EF_RELOAD);
}

static void power_collapse(struct fixture *f)
{
	unsigned long stopped = 0;
	int slot;

	guard(irqsave)();

	f->pmu->pmu.pmu_disable(&f->pmu->pmu);
	for (slot = 0; slot < NR_EVENTS; slot++) {
		if (is_started(&f->events[slot])) {
			toggle(&f->events[slot]);
			__set_bit(slot, &stopped);
		}
	}

	power_up(f);

	for_each_set_bit(slot, &stopped, NR_EVENTS)
		toggle(&f->events[slot]);
	f->pmu->pmu.pmu_enable(&f->pmu->pmu);
}

static void registers_follow_any_schedule(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (int slot = 0; slot < NR_EVENTS; slot++)
		open_event(test, slot, 0x8);

	for (int step = 0; step < 2000; step++) {
		unsigned int slot = random_below(f, NR_EVENTS);
		struct perf_event *event = &f->events[slot];
		u32 action = random_below(f, 16);

		if (action == 0)
			power_collapse(f);
		else if (event->hw.idx < 0)
			sched_in(open_event(test, slot, random_config(f)));
		else if (action < 5)
			toggle(event);
		else
			sched_out(event);

		check_registers(test, step);
	}
}

static struct kunit_case registers_cases[] = {
	KUNIT_CASE_PARAM(reset_sequence, core_gen_params),
	KUNIT_CASE_PARAM(setup_sequence, core_gen_params),
	KUNIT_CASE_PARAM(region_is_written_at_every_start, core_gen_params),
	KUNIT_CASE_PARAM(code_zero_outlives_its_neighbour, core_gen_params),
	KUNIT_CASE_PARAM(rollback_leaves_counter_disabled, core_gen_params),
	KUNIT_CASE_PARAM(registers_follow_any_schedule, core_gen_params),
	{}
};

static struct kunit_suite registers_suite = {
	.name = "arm_v7_qcom_registers",
	.init = registers_init,
	.test_cases = registers_cases,
};

kunit_test_suites(&encoding_suite, &registers_suite);
