// SPDX-License-Identifier: GPL-2.0
/* The discovery table parser, on good, bad and random tables. */
#include <linux/prandom.h>
#include <linux/sizes.h>

#include "uncore_kunit.h"

#define MSR	UNCORE_ACCESS_MSR
#define MMIO	UNCORE_ACCESS_MMIO
#define PCI	UNCORE_ACCESS_PCI

#define IGNORED_TYPE	19
#define FUZZ_TABLES	10000
#define FUZZ_SLOTS	8

/* The layout is spelt out here so that the test does not share the driver's bit fields. */
struct entry {
	u16 type;
	u16 id;
	u8 access;
	u64 addr;
	u8 counters;
	u8 width;
	u8 ctl;
	u8 ctr;
};

/* A memory channel of Sapphire Rapids, as Intel PCM prints it */
static struct entry channel(u16 id)
{
	return (struct entry){ 6, id, MMIO, 0xc8aa2800 + 0x8000 * id, 4, 48, 0x40, 0x8 };
}

struct parser {
	struct uncore_table table;
	struct rb_root types;
	unsigned int reports;
	unsigned int skipped;
	const char *why;
};

static bool can_map(u64 addr, size_t size)
{
	return addr >= SZ_2G && addr <= SZ_64T - size;
}

static void report(const struct uncore_table *table, const struct uncore_unit_discovery *unit,
		   const char *why)
{
	struct parser *parser = container_of((struct uncore_table *)table, struct parser, table);

	parser->reports++;
	parser->skipped += unit && strstarts(why, "skipped");
	parser->why = why;
}

static size_t table_size(unsigned int stride, unsigned int slots)
{
	return (slots + 1) * umax(stride, 3) * sizeof(u64);
}

static void write_table(u64 *table, unsigned int stride, unsigned int slots,
			const struct entry *e, unsigned int count)
{
	table[0] = stride << 8 | slots << 16 | (u64)MMIO << 62;
	table[1] = SZ_2G;

	for (; count--; e++) {
		table += umax(stride, 3);
		table[0] = e->counters | e->ctl << 8 | e->width << 16 | (u64)e->ctr << 24 |
			   (u64)e->access << 62;
		table[1] = e->addr;
		table[2] = e->type | (u64)e->id << 16;
	}
}

/* The buffer has exactly @size bytes, so that KASAN sees a read beyond it. */
static int parse_bytes(struct kunit *test, unsigned int die, const void *data, size_t size)
{
	void *copy __free(kfree) = kmemdup(data, size, GFP_KERNEL);
	struct parser *parser = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, copy);
	parser->table.data = copy;
	parser->table.size = size;
	parser->table.die = die;
	parser->reports = 0;
	parser->skipped = 0;
	parser->why = "";

	return uncore_table_parse(&parser->table, &parser->types);
}

static void parse(struct kunit *test, unsigned int die, const struct entry *e, unsigned int count)
{
	u64 *table = kunit_kzalloc(test, table_size(4, count), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, table);
	write_table(table, 4, count, e, count);
	KUNIT_ASSERT_EQ(test, parse_bytes(test, die, table, table_size(4, count)), 0);
}

static struct intel_uncore_discovery_type *only_type(struct kunit *test)
{
	struct parser *parser = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, rb_first(&parser->types));
	KUNIT_ASSERT_PTR_EQ(test, rb_first(&parser->types), rb_last(&parser->types));

	return rb_entry(rb_first(&parser->types), struct intel_uncore_discovery_type, node);
}

static void expect_report(struct kunit *test, const char *why)
{
	struct parser *parser = test->priv;

	KUNIT_EXPECT_EQ(test, parser->reports, why ? 1 : 0);
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(parser->why, why ?: ""), "%s", parser->why);
}

static struct intel_uncore_discovery_unit *find_unit(struct kunit *test, u16 type_id,
						     unsigned int die, u16 id)
{
	struct intel_uncore_discovery_unit *unit, *next;
	struct intel_uncore_discovery_type *type;
	struct parser *parser = test->priv;

	type = uncore_table_find_type(&parser->types, type_id);
	if (!type)
		return NULL;

	rbtree_postorder_for_each_entry_safe(unit, next, &type->units, node) {
		if (unit->die == die && unit->id == id)
			return unit;
	}

	return NULL;
}

static void expect_channels(struct kunit *test, unsigned int die, unsigned int count)
{
	struct intel_uncore_discovery_type *type;
	struct intel_uncore_discovery_unit *unit;
	struct parser *parser = test->priv;

	type = uncore_table_find_type(&parser->types, 6);
	KUNIT_ASSERT_NOT_NULL(test, type);
	KUNIT_EXPECT_EQ(test, type->access_type, MMIO);
	KUNIT_EXPECT_EQ(test, type->num_counters, 4);
	KUNIT_EXPECT_EQ(test, type->counter_width, 48);
	KUNIT_EXPECT_EQ(test, type->ctl_offset, 0x40);
	KUNIT_EXPECT_EQ(test, type->ctr_offset, 0x8);

	for (int id = 0; id < count; id++) {
		unit = find_unit(test, 6, die, id);
		KUNIT_ASSERT_NOT_NULL(test, unit);
		KUNIT_EXPECT_FALSE(test, unit->unusable);
		KUNIT_EXPECT_EQ(test, unit->addr, channel(id).addr);
	}
}

static void good_tables_share_pmus(struct kunit *test)
{
	const struct entry first[] = {
		channel(0), { }, channel(1), { IGNORED_TYPE, 0, MMIO, 0x1, 0, 0, 0, 1 },
	};
	const struct entry second[] = { channel(2), channel(1), channel(0) };

	parse(test, 0, first, ARRAY_SIZE(first));
	expect_report(test, NULL);
	expect_channels(test, 0, 2);

	parse(test, 1, second, ARRAY_SIZE(second));
	expect_report(test, NULL);
	expect_channels(test, 1, 3);
	KUNIT_EXPECT_EQ(test, only_type(test)->num_units, 3);
	KUNIT_EXPECT_NULL(test, intel_uncore_find_discovery_unit(&only_type(test)->units, 0, 2));
}

static const struct global_case {
	const char *name;
	unsigned int stride;
	unsigned int slots;
	size_t size;
	const char *why;
	bool kept;	/* in spite of that */
} global_cases[] = {
	{ "stride 0", 0, 1, SZ_4K, "stride" },
	{ "stride 1, 511 units", 1, 511, SZ_4K, "stride" },
	{ "stride 2", 2, 1, SZ_4K, "stride" },
	{ "stride 3", 3, 1, 48 },
	{ "as many units as fit", 4, 127, SZ_4K },
	{ "one unit more than fit", 4, 128, SZ_4K, "more units than fit", true },
	{ "1023 units", 4, 1023, 56, "more units than fit", true },
	{ "less than a global entry", 4, 1, 16, "global entry" },
};

KUNIT_ARRAY_PARAM_DESC(global, global_cases, name);

static void global_entry_is_checked(struct kunit *test)
{
	const struct global_case *c = test->param_value;
	u64 *table = kunit_kzalloc(test, SZ_4K, GFP_KERNEL);
	struct parser *parser = test->priv;
	struct entry entry = channel(0);
	bool dropped = c->why && !c->kept;

	KUNIT_ASSERT_NOT_NULL(test, table);
	write_table(table, c->stride, c->slots, &entry, 1);

	KUNIT_EXPECT_EQ(test, parse_bytes(test, 0, table, c->size), dropped ? -EINVAL : 0);
	KUNIT_EXPECT_EQ(test, RB_EMPTY_ROOT(&parser->types), dropped);
	expect_report(test, c->why);
}

enum fate { KEPT, UNUSABLE, SKIPPED };

static const struct unit_case {
	const char *name;
	struct entry entry;
	enum fate fate;
	const char *why;
} bad_units[] = {
	{ "no counters", { 6, 9, MMIO, SZ_4G, 0, 48, 0x40, 0x8 }, KEPT, "no counters" },
	{ "width 0", { 6, 9, MMIO, SZ_4G, 4, 0, 0x40, 0x8 }, KEPT, "bad counter width" },
	{ "width 65", { 6, 9, MMIO, SZ_4G, 4, 65, 0x40, 0x8 }, KEPT, "bad counter width" },
	{ "one offset", { 6, 9, MMIO, SZ_4G, 4, 48, 8, 8 }, KEPT, "bad register offsets" },
	{ "odd PCI offset", { 7, 9, PCI, 0x108400, 4, 48, 0x41, 0x8 }, KEPT, "bad register" },
	{ "access kind 3", { 6, 9, 3, SZ_4G, 4, 48, 0x40, 0x8 }, UNUSABLE, "unknown access" },
	{ "control offset 0", { 7, 9, MSR, 0x2000, 4, 48, 0, 0x8 }, SKIPPED, "no register" },
	{ "counter offset 0", { 7, 9, MSR, 0x2000, 4, 48, 2, 0 }, SKIPPED, "no register" },
	{ "last MSR", { 7, 9, MSR, U32_MAX - 8, 4, 48, 2, 8 }, UNUSABLE, "bad address" },
	{ "MMIO in RAM", { 6, 9, MMIO, SZ_1M, 4, 48, 0x40, 0x8 }, UNUSABLE, "bad address" },
	{ "PCI header", { 7, 9, PCI, 0x108004, 4, 48, 0x40, 0x8 }, UNUSABLE, "bad address" },
	{ "beyond PCI space", { 7, 9, PCI, 0x108fb0, 4, 48, 0x40, 0x8 }, UNUSABLE, "bad address" },
	{ "two access kinds", { 6, 9, MSR, 0x2000, 4, 48, 0x40, 0x8 }, UNUSABLE, "kind differs" },
	{ "misprinted kind", { 6, 9, MSR, SZ_4G, 4, 48, 0x40, 0x8 }, KEPT, "another access kind" },
	{ "fewer counters", { 6, 9, MMIO, SZ_4G, 2, 48, 0x40, 0x8 }, KEPT, "another layout" },
	{ "two widths", { 6, 9, MMIO, SZ_4G, 4, 44, 0x40, 0x8 }, KEPT, "another layout" },
	{ "controls apart", { 6, 9, MMIO, SZ_4G, 4, 48, 0x80, 0x8 }, KEPT, "another layout" },
	{ "counters apart", { 6, 9, MMIO, SZ_4G, 4, 48, 0x40, 0x10 }, KEPT, "another layout" },
};

KUNIT_ARRAY_PARAM_DESC(bad_unit, bad_units, name);

static void bad_unit_is_reported(struct kunit *test)
{
	const struct unit_case *c = test->param_value;
	const struct entry entries[] = { channel(0), c->entry, channel(1) };
	struct intel_uncore_discovery_unit *unit;

	parse(test, 0, entries, ARRAY_SIZE(entries));
	expect_report(test, c->why);
	expect_channels(test, 0, 2);

	unit = find_unit(test, c->entry.type, 0, c->entry.id);
	KUNIT_EXPECT_EQ(test, !unit ? SKIPPED : unit->unusable ? UNUSABLE : KEPT, c->fate);
}

static void later_units_fill_in_the_layout(struct kunit *test)
{
	const struct entry entries[] = { { 6, 9, MMIO, SZ_4G, 0, 200, 8, 8 }, channel(0) };

	parse(test, 0, entries, ARRAY_SIZE(entries));
	expect_channels(test, 0, 1);
}

static void repeated_id_is_skipped(struct kunit *test)
{
	static const struct entry again = { 6, 0, MMIO, SZ_4G, 4, 48, 0x40, 0x8 };
	const struct entry entries[] = { channel(0), again };

	parse(test, 0, entries, ARRAY_SIZE(entries));
	expect_report(test, "already used");
	parse(test, 0, &again, 1);
	expect_report(test, "already used");
	expect_channels(test, 0, 1);
}

static void extra_counters_are_left_out(struct kunit *test)
{
	static const u8 counts[] = { 8, 9, 10, 12, 255 };
	struct parser *parser = test->priv;
	struct entry entry = channel(0);

	for (int i = 0; i < ARRAY_SIZE(counts); i++) {
		entry.counters = counts[i];
		uncore_table_free(&parser->types);
		parse(test, 0, &entry, 1);
		expect_report(test, counts[i] > 8 ? "more counters" : NULL);
		KUNIT_EXPECT_EQ(test, only_type(test)->num_counters, 8);
	}
}

static void unknown_type_is_kept(struct kunit *test)
{
	parse(test, 0, &(struct entry){ 0xfffe, 0x8000, PCI, 0x108438, 2, 64, 0x30, 0x8 }, 1);
	expect_report(test, NULL);
	KUNIT_EXPECT_EQ(test, only_type(test)->type, 0xfffe);
}

static u32 below(struct rnd_state *rnd, u32 limit)
{
	return prandom_u32_state(rnd) % limit;
}

/* Random bytes would all be rejected at once, so spoil a good table in a few places. */
static size_t random_table(struct rnd_state *rnd, u64 *table)
{
	unsigned int stride = 3 + below(rnd, 2), slots = 1 + below(rnd, FUZZ_SLOTS);
	size_t size = table_size(stride, slots);
	struct entry entries[FUZZ_SLOTS];

	for (int i = 0; i < slots; i++) {
		u8 access = below(rnd, UNCORE_ACCESS_MAX);
		const u64 addr[] = {
			[MSR] = 0x2000 + 0x100 * i,
			[MMIO] = SZ_2G + SZ_1M * (i + 1),
			[PCI] = UNCORE_UNIT_BUS << 20 | i << 15 | 0x400,
		};

		entries[i] = (struct entry){
			access, below(rnd, 6), access, addr[access], 4, 48, 0x80, 0x8
		};
	}
	memset(table, 0, size);
	write_table(table, stride, slots, entries, slots);

	for (int faults = below(rnd, 8); faults; faults--) {
		u8 *byte = (u8 *)table + below(rnd, size);

		switch (below(rnd, 4)) {
		case 0:
			*byte = below(rnd, 2) ? 0 : 0xff;
			break;
		case 1:
			*byte ^= BIT(below(rnd, 8));
			break;
		case 2:
			*byte = below(rnd, 256);
			break;
		default:
			prandom_bytes_state(rnd, PTR_ALIGN_DOWN(byte, sizeof(u64)), sizeof(u64));
		}
	}

	return size;
}

static unsigned int count_listed(const u64 *table, size_t size)
{
	unsigned int stride = (u8)(table[0] >> 8), slots = table[0] >> 16 & 0x3ff, listed = 0;
	const u64 *end = table + size / sizeof(u64);

	while (slots-- && table + stride + 3 <= end) {
		table += stride;
		listed += table[0] && table[1] && ~table[0] && ~table[1] && ~table[2] &&
			  (u16)table[2] != IGNORED_TYPE;
	}

	return listed;
}

static bool unit_safe(const struct intel_uncore_discovery_type *type,
		      const struct intel_uncore_discovery_unit *unit)
{
	const struct uncore_layout *own = &unit->layout;
	unsigned int end = max(own->ctl_offset, own->ctr_offset) + 8 * own->num_counters;

	if (max(type->num_counters, own->num_counters) > 8 ||
	    max(type->counter_width, own->counter_width) > 64 ||
	    (own->ctl_offset && own->ctl_offset == own->ctr_offset) ||
	    unit->pmu_idx >= type->num_units)
		return false;

	if (unit->unusable)
		return true;

	switch (type->access_type) {
	case MSR:
		return (u32)unit->addr && (u32)unit->addr <= SZ_4G - end;
	case MMIO:
		return can_map(unit->addr, UNCORE_GENERIC_MMIO_SIZE);
	case PCI:
		return !(unit->addr & 3) &&
		       in_range(unit->addr & 0xfff, 0x40, SZ_4K - 0x40 - end + 1);
	default:
		return false;
	}
}

static bool unit_found(struct rb_root *root, const struct intel_uncore_discovery_unit *unit)
{
	return intel_uncore_find_discovery_unit(root, unit->die, unit->pmu_idx) == unit &&
	       intel_uncore_find_discovery_unit_id(root, -1, unit->pmu_idx) == unit->id;
}

/* Returns the number of units, all of which are safe to use and can be looked up. */
static unsigned int check_units(struct kunit *test, int seed)
{
	struct intel_uncore_discovery_type *type, *next_type;
	struct intel_uncore_discovery_unit *unit, *next_unit;
	struct parser *parser = test->priv;
	unsigned int units = 0;

	rbtree_postorder_for_each_entry_safe(type, next_type, &parser->types, node) {
		struct rb_root *root = &type->units;

		KUNIT_ASSERT_FALSE_MSG(test, RB_EMPTY_ROOT(root), "seed %d", seed);
		rbtree_postorder_for_each_entry_safe(unit, next_unit, root, node) {
			KUNIT_ASSERT_TRUE_MSG(test, unit_safe(type, unit), "seed %d", seed);
			KUNIT_ASSERT_TRUE_MSG(test, unit_found(root, unit), "seed %d", seed);
			units++;
		}
	}

	return units;
}

static void random_tables_give_safe_units(struct kunit *test)
{
	unsigned int units = 0, accepted = 0, skipped = 0, dropped = 0;
	struct parser *parser = test->priv;
	u64 table[(FUZZ_SLOTS + 1) * 4];
	struct rnd_state rnd;

	for (int seed = 0; seed < FUZZ_TABLES; seed++) {
		unsigned int added;
		size_t size;
		int err;

		/* Every second table is added to the one before it. */
		if (seed % 2 == 0) {
			uncore_table_free(&parser->types);
			units = 0;
		}

		prandom_seed_state(&rnd, seed);
		size = random_table(&rnd, table);
		if (!below(&rnd, 32))
			size = 1 + below(&rnd, size);

		err = parse_bytes(test, below(&rnd, 2), table, size);
		added = check_units(test, seed) - units;

		/* Nothing is lost without a report. */
		if (err)
			KUNIT_ASSERT_TRUE_MSG(test, !added && parser->reports == 1,
					      "seed %d", seed);
		else
			KUNIT_ASSERT_EQ_MSG(test, added + parser->skipped,
					    count_listed(table, size), "seed %d", seed);

		units += added;
		accepted += added;
		skipped += parser->skipped;
		dropped += !!err;
	}

	kunit_info(test, "%u units accepted, %u skipped, %u tables dropped\n",
		   accepted, skipped, dropped);
	KUNIT_EXPECT_GT(test, accepted, FUZZ_TABLES);
	KUNIT_EXPECT_GT(test, skipped, FUZZ_TABLES / 4);
	KUNIT_EXPECT_GT(test, dropped, FUZZ_TABLES / 500);
}

static int parser_init(struct kunit *test)
{
	static const int ignore[] = { IGNORED_TYPE, UNCORE_IGNORE_END };
	struct parser *parser = kunit_kzalloc(test, sizeof(*parser), GFP_KERNEL);

	if (!parser)
		return -ENOMEM;

	parser->table.ignore = ignore;
	parser->table.can_map = can_map;
	parser->table.report = report;
	test->priv = parser;

	return 0;
}

static void parser_exit(struct kunit *test)
{
	struct parser *parser = test->priv;

	if (parser)
		uncore_table_free(&parser->types);
}

static struct kunit_case uncore_table_cases[] = {
	KUNIT_CASE(good_tables_share_pmus),
	KUNIT_CASE_PARAM(global_entry_is_checked, global_gen_params),
	KUNIT_CASE_PARAM(bad_unit_is_reported, bad_unit_gen_params),
	KUNIT_CASE(later_units_fill_in_the_layout),
	KUNIT_CASE(repeated_id_is_skipped),
	KUNIT_CASE(extra_counters_are_left_out),
	KUNIT_CASE(unknown_type_is_kept),
	KUNIT_CASE_SLOW(random_tables_give_safe_units),
	{}
};

static struct kunit_suite uncore_table_suite = {
	.name = "intel_uncore_table",
	.init = parser_init,
	.exit = parser_exit,
	.test_cases = uncore_table_cases,
};

kunit_test_suite(uncore_table_suite);
