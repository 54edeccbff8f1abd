// SPDX-License-Identifier: GPL-2.0
/* The accesses that uncore_sched.c leaves out make no difference to any box. */
#include <linux/prandom.h>

#include "uncore_kunit.h"

#define SEED		0x7363686564ULL
#define EVENTS		12
#define OPEN_ATTEMPTS	200
#define STEPS		16
#define PLAN_STEPS	2000

#define SNBEP_FREEZE		BIT(8)
#define SNBEP_FREEZE_ENABLE	BIT(16)

#define MAX_WRITTEN	64

/**
 * struct rig - one box, and a perf core that schedules events on it
 * @m: the machine
 * @box: the box
 * @control: what its enable_box() writes, if it has one
 * @has_control: whether it has
 * @events: the open events
 * @last: copies of the events that last ran on each counter
 * @before: registers written since start_remembering(), with their earlier values
 * @written: how many
 */
struct rig {
	struct uncore_machine *m;
	struct intel_uncore_box *box;
	struct uncore_reg control;
	bool has_control;
	struct perf_event *events[EVENTS];
	struct perf_event last[UNCORE_PMC_IDX_MAX];
	struct uncore_access before[MAX_WRITTEN];
	unsigned int written;
};

static struct uncore_access *last_access(struct uncore_machine *m)
{
	KUNIT_ASSERT_TRUE(m->test, m->accesses > 0 && m->accesses <= UNCORE_LOG_SIZE);
	return &m->log[m->accesses - 1];
}

static void remember(struct rig *rig, struct uncore_reg reg)
{
	for (int i = 0; i < rig->written; i++) {
		if (uncore_reg_equal(rig->before[i].reg, reg))
			return;
	}

	if (rig->written == MAX_WRITTEN) {
		uncore_machine_fault(rig->m, "too many registers written");
		return;
	}
	rig->before[rig->written].reg = reg;
	rig->before[rig->written++].value = uncore_reg_get(rig->m, reg);
}

static int remember_writes(struct uncore_machine *m, struct uncore_access *access)
{
	if (!access->write)
		return 0;

	remember(m->priv, access->reg);
	if (access->reg.space == UNCORE_ACCESS_MMIO && access->size == 8)
		remember(m->priv, UNCORE_MMIO(access->reg.addr + 4));
	return 0;
}

static void start_remembering(struct rig *rig)
{
	rig->written = 0;
	rig->m->priv = rig;
	rig->m->hook = remember_writes;
}

static struct rig *rig_create(struct uncore_machine *m, struct intel_uncore_pmu *pmu)
{
	struct rig *rig = kunit_kzalloc(m->test, sizeof(*rig), GFP_KERNEL);
	struct intel_uncore_ops *ops = pmu->type->ops;

	KUNIT_ASSERT_NOT_NULL(m->test, rig);
	rig->m = m;
	rig->box = uncore_box_of(pmu);

	start_remembering(rig);
	if (ops->enable_box)
		ops->enable_box(rig->box);
	m->hook = NULL;

	rig->has_control = rig->written;
	rig->control = rig->before[0].reg;

	/* Undo that. A client's global enable, which nothing disables, is lost in deep sleep. */
	if (rig->has_control)
		uncore_reg_set(m, rig->control, ops->disable_box ? rig->before[0].value : 0);
	return rig;
}

static struct rig *rig_boot(struct kunit *test, const char *platform, const char *pmu)
{
	struct uncore_machine *m = uncore_machine_boot(test, uncore_platform_find(test, platform));

	return rig_create(m, uncore_pmu_find(m, pmu));
}

static struct perf_event *rig_open(struct rig *rig, const char *terms)
{
	struct perf_event *event = uncore_event_open_terms(rig->m, rig->box->pmu, terms);

	KUNIT_ASSERT_NOT_ERR_OR_NULL_MSG(rig->m->test, event, "%s", terms);
	return event;
}

/* Any events that the box takes, with blank filters; the first two are a group if asked. */
static void rig_open_random(struct rig *rig, bool grouped, struct rnd_state *rng)
{
	struct intel_uncore_pmu *pmu = rig->box->pmu;
	int n = 0;

	for (int i = 0; n < EVENTS && i < OPEN_ATTEMPTS; i++) {
		u64 config = prandom_u32_state(rng) & pmu->type->event_mask;
		struct perf_event *leader = grouped && n == 1 ? rig->events[0] : NULL;

		if (!uncore_has_general_counters(pmu) || (pmu->type->fixed_ctl && n == EVENTS - 1))
			config = UNCORE_FIXED_EVENT;
		rig->events[n] = uncore_event_open(rig->m, pmu, UNCORE_CONFIG(config), leader);
		n += !IS_ERR(rig->events[n]);
	}
	KUNIT_ASSERT_EQ_MSG(rig->m->test, n, EVENTS, "%s", pmu->name);
}

static void sched_out(struct perf_event *event)
{
	if (event->state == PERF_EVENT_STATE_ACTIVE)
		event->pmu->del(event, 0);
	event->state = PERF_EVENT_STATE_INACTIVE;
}

/*
 * As ctx_resched() does, delete all events and add those in @wanted, starting
 * at @first, until one fails. Those in @undone are then deleted again, like
 * the members of a group that did not fit. The log holds the accesses.
 */
static void resched(struct rig *rig, unsigned long wanted, int first, unsigned long undone)
{
	struct pmu *pmu = &rig->box->pmu->pmu;
	int i;

	uncore_log_clear(rig->m);
	guard(irqsave)();
	pmu->pmu_disable(pmu);

	for (i = 0; i < EVENTS && rig->events[i]; i++)
		sched_out(rig->events[i]);

	for (int n = 0; n < EVENTS; n++) {
		i = (first + n) % EVENTS;
		if (!(wanted & BIT(i)))
			continue;
		if (pmu->add(rig->events[i], PERF_EF_START))
			break;
		rig->events[i]->state = PERF_EVENT_STATE_ACTIVE;
	}

	for_each_set_bit(i, &undone, EVENTS)
		sched_out(rig->events[i]);

	pmu->pmu_enable(pmu);
}

static int writes_to(struct uncore_machine *m, struct uncore_reg reg)
{
	struct uncore_access *access;
	int writes = 0;

	uncore_for_each_access(m, access)
		writes += access->write && uncore_reg_equal(access->reg, reg);
	return writes;
}

/* The position in the log of the first read of a counter, or -1 */
static int first_counter_read(struct rig *rig)
{
	struct uncore_machine *m = rig->m;
	struct uncore_access *access;

	/* Any other register that is read is one that is being modified. */
	uncore_for_each_access(m, access) {
		if (!access->write && !writes_to(m, access->reg))
			return access - m->log;
	}
	return -1;
}

/* The thorough way: freeze the box, program every counter that was ever used, unfreeze. */
static void replay(struct rig *rig)
{
	struct intel_uncore_ops *ops = rig->box->pmu->type->ops;
	bool running[UNCORE_PMC_IDX_MAX] = {};

	for (int i = 0; i < EVENTS; i++) {
		struct perf_event *event = rig->events[i];

		if (event->state != PERF_EVENT_STATE_ACTIVE)
			continue;
		KUNIT_ASSERT_GE(rig->m->test, event->hw.idx, 0);
		KUNIT_ASSERT_FALSE(rig->m->test, running[event->hw.idx]);
		running[event->hw.idx] = true;
		rig->last[event->hw.idx] = *event;
	}

	if (ops->disable_box)
		ops->disable_box(rig->box);
	for (int idx = 0; idx < UNCORE_PMC_IDX_MAX; idx++) {
		if (running[idx])
			ops->enable_event(rig->box, &rig->last[idx]);
		else if (rig->last[idx].pmu)
			ops->disable_event(rig->box, &rig->last[idx]);
	}
	if (ops->enable_box)
		ops->enable_box(rig->box);
}

static void expect_replay_changes_nothing(struct rig *rig)
{
	struct uncore_machine *m = rig->m;

	start_remembering(rig);
	replay(rig);
	m->hook = NULL;

	KUNIT_EXPECT_GT(m->test, rig->written, 0);
	for (struct uncore_access *was = rig->before; was < rig->before + rig->written; was++)
		KUNIT_ASSERT_EQ_MSG(m->test, was->value, uncore_reg_get(m, was->reg),
				    "%s, register %#llx", rig->box->pmu->name, was->reg.addr);
}

static void check_all_types(struct kunit *test, bool grouped,
			    void (*check)(struct rig *rig, struct rnd_state *rng))
{
	struct uncore_machine *m = uncore_machine_boot(test, test->param_value);
	struct intel_uncore_pmu *pmu;
	struct rnd_state rng;

	prandom_seed_state(&rng, SEED);
	uncore_for_each_type(m, pmu) {
		struct intel_uncore_type *type = pmu->type;
		struct rig *rig;

		if (type->freerunning ||
		    (grouped && (!uncore_has_general_counters(pmu) || type->num_counters < 2)))
			continue;

		rig = rig_create(m, pmu);
		rig_open_random(rig, grouped, &rng);
		check(rig, &rng);
		for (int i = EVENTS; i--;)
			uncore_event_close(rig->events[i]);
		kunit_kfree(test, rig);
	}
}

static void check_state(struct rig *rig, struct rnd_state *rng)
{
	/* Start with one event, which gives no reason to freeze; end with none. */
	resched(rig, BIT(2), 0, 0);
	expect_replay_changes_nothing(rig);

	for (int step = 0; step < STEPS; step++) {
		u32 wanted = prandom_u32_state(rng) & prandom_u32_state(rng);

		resched(rig, wanted, prandom_u32_state(rng) % EVENTS, 0);
		expect_replay_changes_nothing(rig);
	}

	resched(rig, 0, 0, 0);
	expect_replay_changes_nothing(rig);
}

static void single_events_leave_the_same_state(struct kunit *test)
{
	check_all_types(test, false, check_state);
}

static void groups_leave_the_same_state(struct kunit *test)
{
	check_all_types(test, true, check_state);
}

static void check_no_change(struct rig *rig, struct rnd_state *rng)
{
	struct uncore_machine *m = rig->m;
	const char *name = rig->box->pmu->name;
	unsigned long running = 0;

	resched(rig, 0, 0, 0);
	KUNIT_EXPECT_EQ_MSG(m->test, m->accesses, 0, "%s, idle", name);

	resched(rig, ~0UL, 0, 0);
	KUNIT_EXPECT_GT_MSG(m->test, m->accesses, 0, "%s", name);
	for (int i = 0; i < EVENTS; i++)
		__assign_bit(i, &running, rig->events[i]->state == PERF_EVENT_STATE_ACTIVE);

	for (int first = 0; first < EVENTS; first++) {
		resched(rig, running, first, 0);
		KUNIT_EXPECT_EQ_MSG(m->test, first_counter_read(rig), -1, "%s", name);
	}
}

static void no_change_restarts_nothing(struct kunit *test)
{
	check_all_types(test, false, check_no_change);
}

static void check_recovery(struct rig *rig, struct rnd_state *rng)
{
	struct intel_uncore_ops *ops = rig->box->pmu->type->ops;
	struct uncore_machine *m = rig->m;

	/* The box is idle at first, and then has the event running. */
	for (int round = 0; round < 2; round++) {
		if (ops->disable_box)
			ops->disable_box(rig->box);
		resched(rig, BIT(2), 0, 0);
		expect_replay_changes_nothing(rig);

		uncore_reg_set(m, uncore_event_control_reg(m, rig->events[2]), 0);
	}
}

static void reschedule_undoes_other_software(struct kunit *test)
{
	check_all_types(test, false, check_recovery);
}

static void check_start(struct rig *rig, struct rnd_state *rng)
{
	struct uncore_machine *m = rig->m;
	struct uncore_reg control;

	resched(rig, BIT(2), 0, 0);
	control = uncore_event_control_reg(m, rig->events[2]);
	KUNIT_ASSERT_GE(m->test, first_counter_read(rig), 0);
	KUNIT_EXPECT_EQ_MSG(m->test, writes_to(m, control), 2, "%s", rig->box->pmu->name);

	m->accesses = first_counter_read(rig);
	KUNIT_EXPECT_EQ_MSG(m->test, writes_to(m, control), 1, "%s", rig->box->pmu->name);
}

static void counter_is_stopped_before_it_is_read(struct kunit *test)
{
	check_all_types(test, false, check_start);
}

/* The values are PCM's and LIKWID's. */
static const struct thaw_case {
	const char *platform;
	u32 msr;
	u64 value;
} thaw_cases[] = {
	{ "ivbep", 0xc00, BIT_ULL(29) },
	{ "hswep", 0x700, BIT_ULL(29) },
	{ "bdx", 0x700, BIT_ULL(29) },
	{ "knl", 0x700, BIT_ULL(61) },
	{ "skx", 0x700, BIT_ULL(61) },
	{ "icx", 0x700, BIT_ULL(61) },
	{ "spr", 0x2ff0, 0 },
};

KUNIT_ARRAY_PARAM_DESC(thaw, thaw_cases, platform);

static void global_control_is_thawed(struct kunit *test)
{
	const struct thaw_case *c = test->param_value;
	const struct uncore_platform *platform = uncore_platform_find(test, c->platform);
	struct uncore_machine *m = uncore_machine_boot(test, platform);
	struct intel_uncore_pmu *pmu;

	uncore_for_each_type(m, pmu) {
		struct perf_event *event;

		if (pmu->type->freerunning || !uncore_has_general_counters(pmu))
			continue;

		event = uncore_event_open(m, pmu, UNCORE_CONFIG(1), NULL);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
		uncore_reg_set(m, UNCORE_MSR(c->msr), ~c->value);
		KUNIT_ASSERT_EQ(test, uncore_event_add(event), 0);
		KUNIT_EXPECT_EQ_MSG(test, uncore_reg_get(m, UNCORE_MSR(c->msr)), c->value,
				    "%s", pmu->name);
		uncore_event_close(event);
	}
}

/* The box control is the first register accessed, if there is a freeze, and the last. */
static void expect_bracketed(struct rig *rig)
{
	struct uncore_machine *m = rig->m;
	struct intel_uncore_pmu *pmu = rig->box->pmu;

	KUNIT_EXPECT_TRUE_MSG(m->test, uncore_reg_equal(last_access(m)->reg, rig->control),
			      "%s", pmu->name);
	if (pmu->type->ops->disable_box)
		KUNIT_EXPECT_TRUE_MSG(m->test, uncore_reg_equal(m->log[0].reg, rig->control),
				      "%s", pmu->name);
}

static void check_freezes(struct rig *rig, struct rnd_state *rng)
{
	struct intel_uncore_pmu *pmu = rig->box->pmu;
	static const unsigned long steps[] = { BIT(0) | BIT(1), 0, BIT(2), BIT(3), 0 };

	for (int i = 0; rig->has_control && i < ARRAY_SIZE(steps); i++) {
		resched(rig, steps[i], 0, 0);
		if (i < 2 || pmu->type->ops->needs_enable_box)
			expect_bracketed(rig);
		else
			KUNIT_EXPECT_EQ_MSG(rig->m->test, writes_to(rig->m, rig->control),
					    !!steps[i], "%s, only a thaw", pmu->name);
	}
}

static void only_groups_freeze(struct kunit *test)
{
	check_all_types(test, true, check_freezes);
}

static void server_boxes_can_freeze(struct kunit *test)
{
	static const char *const servers[] = {
		"snbep", "ivbep", "hswep", "bdx", "knl", "skx", "snr", "icx", "spr", "gnr", "dmr",
	};

	for (int i = 0; i < ARRAY_SIZE(servers); i++) {
		const struct uncore_platform *platform = uncore_platform_find(test, servers[i]);
		struct uncore_machine *m = uncore_machine_boot(test, platform);
		struct intel_uncore_pmu *pmu;

		uncore_for_each_type(m, pmu) {
			struct intel_uncore_ops *ops = pmu->type->ops;

			if (uncore_has_general_counters(pmu))
				KUNIT_EXPECT_TRUE_MSG(test, ops->disable_box && ops->enable_box,
						      "%s on %s", pmu->name, platform->name);
		}
		uncore_machine_destroy(m);
	}
}

static void snbep_box_control_is_only_written(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_boot(test, uncore_platform_find(test, "snbep"));
	struct intel_uncore_pmu *pmu;

	uncore_for_each_type(m, pmu) {
		if (!pmu->type->box_ctl || pmu->type->freerunning)
			continue;

		uncore_log_clear(m);
		pmu->type->ops->disable_box(uncore_box_of(pmu));
		pmu->type->ops->enable_box(uncore_box_of(pmu));

		KUNIT_ASSERT_EQ_MSG(test, m->accesses, 2, "%s", pmu->name);
		KUNIT_EXPECT_EQ(test, m->log[0].value, SNBEP_FREEZE_ENABLE | SNBEP_FREEZE);
		KUNIT_EXPECT_EQ(test, m->log[1].value, SNBEP_FREEZE_ENABLE);
	}
}

static void undone_group_moves_nobody(struct kunit *test)
{
	struct rig *rig = rig_boot(test, "snbep", "uncore_cbox_0");

	rig->events[0] = rig_open(rig, "event=0x12");	/* counter 0 or 1 */
	rig->events[1] = rig_open(rig, "event=0x00");	/* any */
	rig->events[2] = rig_open(rig, "event=0x11");	/* counter 0 */

	resched(rig, BIT(0) | BIT(1), 0, 0);
	KUNIT_ASSERT_EQ(test, rig->events[0]->hw.idx, 0);
	KUNIT_ASSERT_EQ(test, rig->events[1]->hw.idx, 1);

	resched(rig, GENMASK(2, 0), 0, BIT(2));
	KUNIT_EXPECT_EQ(test, first_counter_read(rig), -1);

	resched(rig, GENMASK(2, 0), 0, 0);
	KUNIT_EXPECT_EQ(test, rig->events[2]->hw.idx, 0);
	KUNIT_EXPECT_EQ(test, rig->events[0]->hw.idx, 1);
}

/* Two PCU events want band 0, and the one that is added second gets band 1. */
static void event_with_another_filter_is_reprogrammed(struct kunit *test)
{
	struct rig *rig = rig_boot(test, "snbep", "uncore_pcu");

	rig->events[0] = rig_open(rig, "event=0x0b,filter_band0=12");
	rig->events[1] = rig_open(rig, "event=0x0b,filter_band0=20");

	resched(rig, BIT(1), 0, 0);
	KUNIT_EXPECT_EQ(test, uncore_event_control(rig->m, rig->events[1]) & 0xff, 0x0b);

	resched(rig, BIT(0) | BIT(1), 0, 0);
	KUNIT_EXPECT_EQ(test, uncore_event_control(rig->m, rig->events[0]) & 0xff, 0x0b);
	KUNIT_EXPECT_EQ(test, uncore_event_control(rig->m, rig->events[1]) & 0xff, 0x0c);
	KUNIT_EXPECT_EQ(test, uncore_reg_get(rig->m, UNCORE_MSR(0xc34)), 20 << 8 | 12);
}

/* Counter 0 of a Sandy Bridge-EP PCI box */
static void set_counter(struct rig *rig, u64 value)
{
	uncore_reg_set(rig->m, uncore_box_reg(rig->m, rig->box, 0xa0), lower_32_bits(value));
	uncore_reg_set(rig->m, uncore_box_reg(rig->m, rig->box, 0xa4), upper_32_bits(value));
}

static void idle_counter_may_change(struct kunit *test)
{
	/* Where the counter is found: as it was left, reset, or used by someone else */
	static const u64 starts[] = { 0x500000100, 0x500000110, 0, 0x700000010 };
	struct rig *rig = rig_boot(test, "snbep", "uncore_imc_0");

	rig->events[0] = rig_open(rig, "event=0x04");
	for (int i = 0; i < ARRAY_SIZE(starts); i++) {
		set_counter(rig, starts[i]);
		resched(rig, BIT(0), 0, 0);
		set_counter(rig, starts[i] + 0x10);
		resched(rig, 0, 0, 0);
		KUNIT_EXPECT_EQ(test, uncore_event_read(rig->events[0]), (i + 1) * 0x10);
	}
}

/* Throttling calls ->stop() and ->start() with the PMU enabled. */
static void stopped_event_keeps_its_counter(struct kunit *test)
{
	struct rig *rig = rig_boot(test, "snbep", "uncore_imc_0");
	struct perf_event *event = rig_open(rig, "event=0x04");
	struct uncore_reg control;
	u64 running;

	KUNIT_ASSERT_EQ(test, uncore_event_add(event), 0);
	control = uncore_event_control_reg(rig->m, event);
	running = uncore_reg_get(rig->m, control);

	set_counter(rig, 7);
	event->pmu->stop(event, 0);
	event->pmu->stop(event, 0);
	KUNIT_EXPECT_NE(test, uncore_reg_get(rig->m, control), running);

	for (int i = 1; i < 4; i++)
		KUNIT_EXPECT_EQ(test, uncore_event_add(rig_open(rig, "event=0x01")), 0);
	KUNIT_EXPECT_NE(test, uncore_event_add(rig_open(rig, "event=0x01")), 0);

	set_counter(rig, 100);
	KUNIT_EXPECT_EQ(test, uncore_event_read(event), 7);

	event->pmu->start(event, 0);
	KUNIT_EXPECT_EQ(test, uncore_reg_get(rig->m, control), running);
	set_counter(rig, 105);
	KUNIT_EXPECT_EQ(test, uncore_event_read(event), 12);
}

/* With any constraints, events get a counter if they can, and keep it if they can. */
static void plan_is_optimal(struct kunit *test)
{
	struct rig *rig = rig_boot(test, "snbep", "uncore_imc_0");
	int i, counters = uncore_num_counters(rig->box), moves = 0;
	unsigned long allowed[EVENTS], staying[EVENTS], planned = 0;
	struct rnd_state rng;

	prandom_seed_state(&rng, SEED);
	for (i = 0; i < EVENTS; i++)
		rig->events[i] = rig_open(rig, "event=0x01");

	for (int step = 0; step < PLAN_STEPS; step++) {
		int first = prandom_u32_state(&rng) % EVENTS;
		unsigned long wanted = planned | BIT(first) | BIT(prandom_u32_state(&rng) % EVENTS);
		bool moved = false;

		for (i = 0; i < EVENTS; i++) {
			if (planned & BIT(i)) {
				staying[i] = BIT(rig->events[i]->hw.idx);
				uncore_sched_del(rig->box, rig->events[i]);
			} else {
				allowed[i] = 1 + prandom_u32_state(&rng) % (BIT(counters) - 1);
				staying[i] = allowed[i];
			}
		}

		planned = 0;
		for (int n = 0; n < EVENTS; n++) {
			bool added;

			i = (first + n) % EVENTS;
			if (!(wanted & BIT(i)))
				continue;
			added = uncore_sched_add(rig->box, rig->events[i], allowed[i]);
			KUNIT_ASSERT_EQ(test, added,
					uncore_events_fit(allowed, planned | BIT(i), counters));
			__assign_bit(i, &planned, added);
		}
		uncore_sched_commit(rig->box);

		for_each_set_bit(i, &planned, EVENTS) {
			KUNIT_ASSERT_TRUE(test, allowed[i] & BIT(rig->events[i]->hw.idx));
			moved |= !(staying[i] & BIT(rig->events[i]->hw.idx));
		}
		KUNIT_ASSERT_EQ(test, moved, !uncore_events_fit(staying, planned, counters));
		moves += moved;
	}
	KUNIT_EXPECT_GT(test, moves, 0);

	for_each_set_bit(i, &planned, EVENTS)
		uncore_sched_del(rig->box, rig->events[i]);
	uncore_sched_commit(rig->box);
}

static struct kunit_case uncore_sched_cases[] = {
	UNCORE_PLATFORM_CASE(single_events_leave_the_same_state),
	UNCORE_PLATFORM_CASE(groups_leave_the_same_state),
	UNCORE_PLATFORM_CASE(no_change_restarts_nothing),
	UNCORE_PLATFORM_CASE(reschedule_undoes_other_software),
	UNCORE_PLATFORM_CASE(counter_is_stopped_before_it_is_read),
	KUNIT_CASE_PARAM(global_control_is_thawed, thaw_gen_params),
	UNCORE_PLATFORM_CASE(only_groups_freeze),
	KUNIT_CASE(server_boxes_can_freeze),
	KUNIT_CASE(snbep_box_control_is_only_written),
	KUNIT_CASE(undone_group_moves_nobody),
	KUNIT_CASE(event_with_another_filter_is_reprogrammed),
	KUNIT_CASE(idle_counter_may_change),
	KUNIT_CASE(stopped_event_keeps_its_counter),
	KUNIT_CASE(plan_is_optimal),
	{}
};

static struct kunit_suite uncore_sched_suite = {
	.name = "intel_uncore_sched",
	.test_cases = uncore_sched_cases,
};

kunit_test_suite(uncore_sched_suite);
