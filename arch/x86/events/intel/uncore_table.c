// SPDX-License-Identifier: GPL-2.0-only
/*
 * Check a copy of an uncore discovery table, and sort its units by type.
 *
 * Firmware writes these tables, so no field is taken on trust. Nothing here
 * touches hardware or global state.
 */
#include <linux/minmax.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <linux/sort.h>

#include "uncore.h"
#include "uncore_discovery.h"

#define to_type(n)	rb_entry(n, struct intel_uncore_discovery_type, node)
#define to_unit(n)	rb_entry(n, struct intel_uncore_discovery_unit, id_node)

/**
 * uncore_table_slots() - Check the global entry of a table
 * @table: Only the global entry has to be in @table->data.
 *
 * Return: How many of the unit slots that it claims lie within @table->size, or
 * -EINVAL after reporting why the table is of no use.
 */
int uncore_table_slots(const struct uncore_table *table)
{
	const struct uncore_global_discovery *global = table->data;
	const size_t entry = sizeof(struct uncore_unit_discovery);
	const char *why;

	if (table->size < sizeof(*global) || uncore_discovery_invalid_unit((*global)))
		why = "dropped: blank global entry";
	else if (global->stride * sizeof(u64) < entry)
		why = "dropped: stride is smaller than an entry";
	else
		return min_t(size_t, global->max_units,
			     (table->size - entry) / (global->stride * sizeof(u64)));

	table->report(table, NULL, why);
	return -EINVAL;
}

/* The unit in @slot, unless the slot is empty or its type is to be ignored. */
static const struct uncore_unit_discovery *unit_in_slot(const struct uncore_table *table, int slot)
{
	const struct uncore_global_discovery *global = table->data;
	const struct uncore_unit_discovery *unit;

	unit = table->data + (slot + 1) * global->stride * sizeof(u64);
	if (uncore_discovery_invalid_unit((*unit)))
		return NULL;

	for (const int *type = table->ignore; type && *type != UNCORE_IGNORE_END; type++) {
		if (unit->box_type == *type)
			return NULL;
	}

	return unit;
}

/* The fields of an entry that make sense. The others are 0. */
static struct uncore_layout layout_of(const struct uncore_unit_discovery *entry)
{
	bool misaligned = entry->access_type == UNCORE_ACCESS_PCI &&
			  (entry->ctl_offset | entry->ctr_offset) % sizeof(u32);
	struct uncore_layout layout = {
		.num_counters = min_t(unsigned int, entry->num_regs, UNCORE_PMC_IDX_MAX_GENERIC),
		.counter_width = entry->bit_width <= 64 ? entry->bit_width : 0,
	};

	if (!misaligned && entry->ctl_offset != entry->ctr_offset) {
		layout.ctl_offset = entry->ctl_offset;
		layout.ctr_offset = entry->ctr_offset;
	}

	return layout;
}

/* A type has the layout of its first unit ID. Later ones only fill in gaps. */
static void learn_layout(struct intel_uncore_discovery_type *type, const struct uncore_layout *new)
{
	bool first = type->num_units == 1;

	if (new->num_counters && (first || !type->num_counters))
		type->num_counters = new->num_counters;
	if (new->counter_width && (first || !type->counter_width))
		type->counter_width = new->counter_width;
	if (new->ctl_offset && (first || !type->ctl_offset)) {
		type->ctl_offset = new->ctl_offset;
		type->ctr_offset = new->ctr_offset;
	}
}

static const char *layout_remark(const struct intel_uncore_discovery_type *type,
				 const struct uncore_unit_discovery *entry,
				 const struct uncore_layout *layout)
{
	if (!layout->num_counters)
		return "claims to have no counters";
	if (!layout->counter_width)
		return "has a bad counter width";
	if (!layout->ctl_offset)
		return "has bad register offsets";
	if (entry->num_regs > layout->num_counters)
		return "has more counters than are used";
	if (entry->access_type != type->access_type)
		return "names another access kind than its type and address";
	if (layout->num_counters != type->num_counters ||
	    layout->counter_width != type->counter_width ||
	    layout->ctl_offset != type->ctl_offset || layout->ctr_offset != type->ctr_offset)
		return "has another layout than its type";

	return NULL;
}

/* Whether the unit's registers lie where an access of kind @access gets to. */
static bool address_valid(const struct uncore_table *table, enum uncore_access_type access,
			  u64 addr, const struct uncore_layout *layout)
{
	unsigned int where = UNCORE_DISCOVERY_PCI_BOX_CTRL(addr);
	unsigned int size = max(layout->ctl_offset, layout->ctr_offset) +
			    layout->num_counters * sizeof(u64);

	if (access == UNCORE_ACCESS_MSR)
		return in_range(lower_32_bits(addr), 1U, U32_MAX - SZ_512);

	if (access == UNCORE_ACCESS_MMIO)
		return table->can_map(addr, UNCORE_GENERIC_MMIO_SIZE);

	return !(where % sizeof(u32)) && where >= PCI_STD_HEADER_SIZEOF &&
	       where + size <= PCI_CFG_SPACE_EXP_SIZE;
}

/* Tells a unit that is of another kind than its type from a misprinted kind. */
static enum uncore_access_type likely_access(const struct uncore_table *table, u64 addr)
{
	if (addr < SZ_64K)
		return UNCORE_ACCESS_MSR;

	return table->can_map(addr, UNCORE_GENERIC_MMIO_SIZE) ? UNCORE_ACCESS_MMIO :
								UNCORE_ACCESS_PCI;
}

static bool kind_known(const struct uncore_unit_discovery *entry)
{
	return entry->access_type < UNCORE_ACCESS_MAX;
}

/* Why the unit's registers must not be touched, if that is so. */
static const char *unit_fault(const struct uncore_table *table,
			      const struct intel_uncore_discovery_type *type,
			      const struct uncore_unit_discovery *entry,
			      const struct uncore_layout *layout)
{
	if (!kind_known(entry))
		return "is unusable: unknown access kind";
	if (entry->access_type != type->access_type &&
	    likely_access(table, entry->ctl) != type->access_type)
		return "is unusable: access kind differs from its type";
	if (!address_valid(table, type->access_type, entry->ctl, layout))
		return "is unusable: bad address";

	return NULL;
}

static int type_cmp(const void *key, const struct rb_node *node)
{
	return cmp_int(*(const u16 *)key, to_type(node)->type);
}

static bool type_less(struct rb_node *a, const struct rb_node *b)
{
	return type_cmp(&to_type(a)->type, b) < 0;
}

struct intel_uncore_discovery_type *uncore_table_find_type(struct rb_root *types, u16 id)
{
	return rb_entry_safe(rb_find(&id, types, type_cmp),
			     struct intel_uncore_discovery_type, node);
}

static struct intel_uncore_discovery_type *get_type(struct rb_root *types,
						    const struct uncore_unit_discovery *entry)
{
	struct intel_uncore_discovery_type *type = uncore_table_find_type(types, entry->box_type);

	if (type)
		return type;

	type = kzalloc_obj(*type);
	if (!type)
		return NULL;

	type->type = entry->box_type;
	type->access_type = entry->access_type;
	rb_add(&type->node, types, type_less);

	return type;
}

static int unit_id_cmp(const void *key, const struct rb_node *node)
{
	return cmp_int(*(const unsigned int *)key, to_unit(node)->id);
}

static int unit_key_cmp(const void *key, const struct rb_node *node)
{
	const struct intel_uncore_discovery_unit *unit = key;

	return unit_id_cmp(&unit->id, node) ?: cmp_int(unit->die, to_unit(node)->die);
}

static int unit_cmp(struct rb_node *a, const struct rb_node *b)
{
	return unit_key_cmp(to_unit(a), b);
}

/* A unit of an unknown kind has no say in its type's kind, or in its PMU's name. */
static void note_known_kind(struct intel_uncore_discovery_type *type,
			    const struct uncore_unit_discovery *entry)
{
	if (type->access_type >= UNCORE_ACCESS_MAX)
		type->access_type = entry->access_type;

	if (!type->named)
		type->lone_id = entry->box_id;
	else if (type->lone_id != entry->box_id)
		WRITE_ONCE(type->lone_id, INT_MIN);
	type->named = true;
}

/* Returns what has to be reported about the unit, if anything. */
static const char *add_unit(const struct uncore_table *table, struct rb_root *types,
			    const struct uncore_unit_discovery *entry)
{
	const struct uncore_layout layout = layout_of(entry);
	struct intel_uncore_discovery_type *type;
	struct intel_uncore_discovery_unit *unit;
	struct rb_node *namesake;
	const char *why;

	/* Some firmware lists units that the part does not have in this way. */
	if (!entry->ctl_offset || !entry->ctr_offset)
		return "skipped: no register offsets";

	unit = kzalloc_obj(*unit);
	type = unit ? get_type(types, entry) : NULL;
	if (!type) {
		kfree(unit);
		return "skipped: out of memory";
	}

	type->domains |= BIT(table->domain);
	unit->id = entry->box_id;
	unit->die = table->die;
	unit->addr = entry->ctl;
	unit->layout = layout;

	namesake = rb_find(&unit->id, &type->units_by_id, unit_id_cmp);
	if (rb_find_add(&unit->id_node, &type->units_by_id, unit_cmp)) {
		kfree(unit);
		return "skipped: ID is already used on this die";
	}

	/* Units with one ID are the boxes of one PMU. */
	unit->pmu_idx = namesake ? to_unit(namesake)->pmu_idx : type->num_units++;
	uncore_add_unit(unit, &type->units);

	if (kind_known(entry))
		note_known_kind(type, entry);

	why = unit_fault(table, type, entry, &layout);
	if (why) {
		/* It stays, so that no sum over its PMU looks whole without it. */
		unit->unusable = true;
		return why;
	}

	learn_layout(type, &layout);

	return layout_remark(type, entry, &layout);
}

static void add_units(const struct uncore_table *table, struct rb_root *types, int slots,
		      bool known_kind)
{
	const struct uncore_unit_discovery *unit;
	const char *why;

	for (int slot = 0; slot < slots; slot++) {
		unit = unit_in_slot(table, slot);
		if (!unit || kind_known(unit) != known_kind)
			continue;

		why = add_unit(table, types, unit);
		if (why)
			table->report(table, unit, why);
	}
}

/**
 * uncore_table_parse() - Add the units of a table to a tree of types
 * @table: The whole table.
 * @types: A tree of struct intel_uncore_discovery_type, from earlier tables.
 *
 * Each unit with a fault is reported once.
 *
 * Return: 0, or -EINVAL if the global entry is bad and nothing was added.
 */
int uncore_table_parse(const struct uncore_table *table, struct rb_root *types)
{
	const struct uncore_global_discovery *global = table->data;
	int slots = uncore_table_slots(table);

	if (slots < 0)
		return slots;

	if (slots < global->max_units)
		table->report(table, NULL, "claims more units than fit");

	/* Units of an unknown kind come last, so as not to take another's ID or index. */
	add_units(table, types, slots, true);
	add_units(table, types, slots, false);

	return 0;
}

/* Whether @table->die already has one of the units in the table. */
bool uncore_table_repeats(const struct uncore_table *table, struct rb_root *types)
{
	struct intel_uncore_discovery_unit key = { .die = table->die };
	const struct uncore_unit_discovery *entry;
	struct intel_uncore_discovery_type *type;
	int slots = uncore_table_slots(table);

	for (int slot = 0; slot < slots; slot++) {
		entry = unit_in_slot(table, slot);
		type = entry ? uncore_table_find_type(types, entry->box_type) : NULL;
		if (!type)
			continue;

		key.id = entry->box_id;
		if (rb_find(&key, &type->units_by_id, unit_key_cmp))
			return true;
	}

	return false;
}

void uncore_table_free(struct rb_root *types)
{
	struct intel_uncore_discovery_type *type, *next_type;
	struct intel_uncore_discovery_unit *unit, *next_unit;

	rbtree_postorder_for_each_entry_safe(type, next_type, types, node) {
		rbtree_postorder_for_each_entry_safe(unit, next_unit, &type->units, node)
			kfree(unit);
		kfree(type);
	}
	*types = RB_ROOT;
}
