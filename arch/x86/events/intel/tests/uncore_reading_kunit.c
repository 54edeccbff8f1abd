// SPDX-License-Identifier: GPL-2.0
/* Counts that depend on when a counter is read, and by whom. */
#include <linux/prandom.h>

#include "uncore_kunit.h"

static struct perf_event *start_event(struct uncore_machine *m, const char *pmu, const char *terms)
{
	struct perf_event *event;

	KUNIT_ASSERT_NOT_NULL(m->test, uncore_pmu_find(m, pmu));
	event = uncore_event_open_terms(m, uncore_pmu_find(m, pmu), terms);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(m->test, event);
	KUNIT_ASSERT_EQ(m->test, uncore_event_add(event), 0);

	return event;
}

struct moving_counter {
	struct rnd_state rnd;
	u64 value;
};

/* The counter runs on after each access, by less than would let it carry twice in a read. */
static int read_moving_counter(struct uncore_machine *m, struct uncore_access *access)
{
	struct moving_counter *counter = m->priv;

	access->value = access->reg.addr & 4 ? upper_32_bits(counter->value) :
					       lower_32_bits(counter->value);
	counter->value += prandom_u32_state(&counter->rnd) / 4;

	return 0;
}

static const struct split_case {
	const char *platform;
	const char *pmu;
} split_cases[] = {
	{ "snbep", "uncore_imc_0" },
	{ "ivbep", "uncore_irp" },
	{ "hswep", "uncore_irp" },
	{ "spr", "uncore_m2m_0" },
};

KUNIT_ARRAY_PARAM_DESC(split, split_cases, platform);

static void split_read_is_never_torn(struct kunit *test)
{
	const struct split_case *c = test->param_value;
	const struct uncore_platform *platform = uncore_platform_find(test, c->platform);
	struct uncore_machine *m = uncore_machine_boot(test, platform);
	struct moving_counter *counter = kunit_kzalloc(test, sizeof(*counter), GFP_KERNEL);
	struct perf_event *event = start_event(m, c->pmu, "event=1");

	KUNIT_ASSERT_NOT_NULL(test, counter);
	prandom_seed_state(&counter->rnd, 1);
	m->priv = counter;
	m->hook = read_moving_counter;

	for (int i = 0; i < 1000; i++) {
		u64 earlier = local64_read(&event->count), before = counter->value;

		uncore_log_clear(m);
		event->pmu->read(event);
		KUNIT_ASSERT_GE(test, local64_read(&event->count), before);
		KUNIT_ASSERT_LE(test, local64_read(&event->count), counter->value);
		if (upper_32_bits(earlier) == upper_32_bits(counter->value))
			KUNIT_ASSERT_EQ(test, m->accesses, 2);
	}
	m->hook = NULL;
}

static void stopped_free_running_event_rests(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_boot(test, uncore_platform_find(test, "dmr"));
	struct perf_event *event = start_event(m, "uncore_iio_free_running_0",
					       "event=0xff,umask=0x10");
	struct intel_uncore_box *box = uncore_event_to_box(event);
	struct uncore_reg counter = uncore_box_reg(m, box, event->hw.event_base);
	struct pmu *pmu = event->pmu;

	uncore_reg_set(m, counter, 100);
	pmu->stop(event, 0);
	uncore_reg_set(m, counter, 1000);
	pmu->stop(event, PERF_EF_UPDATE);
	pmu->read(event);
	KUNIT_EXPECT_EQ(test, local64_read(&event->count), 100);

	pmu->start(event, 0);
	uncore_reg_set(m, counter, 1020);
	pmu->start(event, 0);
	pmu->stop(event, 0);
	uncore_event_del(event);
	KUNIT_EXPECT_EQ(test, local64_read(&event->count), 120);
	KUNIT_EXPECT_EQ(test, box->n_active, 0);
}

/* What another CPU does between a reader's access to a counter and its update */
struct interloper {
	struct perf_event *event;
	struct perf_event *rival;
	struct uncore_reg counter;
};

static struct interloper *interloper_create(struct uncore_machine *m)
{
	struct interloper *other = kunit_kzalloc(m->test, sizeof(*other), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(m->test, other);
	other->event = start_event(m, "uncore_cbox_0", "event=0x00");
	other->counter = UNCORE_MSR(other->event->hw.event_base);
	m->priv = other;
	return other;
}

static int update_meanwhile(struct uncore_machine *m, struct uncore_access *access)
{
	struct interloper *other = m->priv;

	m->hook = NULL;
	uncore_reg_set(m, other->counter, 150);
	uncore_event_read(other->event);
	KUNIT_EXPECT_EQ(m->test, local64_read(&other->event->count), 150);
	return 0;
}

static void updates_that_overlap_count_once(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_boot(test, uncore_platform_find(test, "snbep"));
	struct interloper *other = interloper_create(m);

	uncore_reg_set(m, other->counter, 100);
	m->hook = update_meanwhile;
	KUNIT_EXPECT_EQ(test, uncore_event_read(other->event), 150);
}

static int hand_over_meanwhile(struct uncore_machine *m, struct uncore_access *access)
{
	struct interloper *other = m->priv;

	m->hook = NULL;
	uncore_event_del(other->event);
	KUNIT_EXPECT_EQ(m->test, uncore_event_add(other->rival), 0);
	KUNIT_EXPECT_EQ(m->test, other->rival->hw.event_base, other->counter.addr);
	access->value = 1000;
	return 0;
}

static void late_reader_takes_nothing_from_the_next_event(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_boot(test, uncore_platform_find(test, "snbep"));
	struct interloper *other = interloper_create(m);

	other->rival = uncore_event_open(m, uncore_event_to_pmu(other->event), UNCORE_CONFIG(1),
					 NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, other->rival);
	m->hook = hand_over_meanwhile;
	KUNIT_EXPECT_EQ(test, uncore_event_read(other->event), 0);
}

static struct kunit_case uncore_reading_cases[] = {
	KUNIT_CASE_PARAM(split_read_is_never_torn, split_gen_params),
	KUNIT_CASE(stopped_free_running_event_rests),
	KUNIT_CASE(updates_that_overlap_count_once),
	KUNIT_CASE(late_reader_takes_nothing_from_the_next_event),
	{}
};

static struct kunit_suite uncore_reading_suite = {
	.name = "intel_uncore_reading",
	.test_cases = uncore_reading_cases,
};

kunit_test_suite(uncore_reading_suite);
