// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the arm_pmu core and its drivers owe to any caller of perf_event_open().
 * COUNTERS in the environment is the core's number of event counters.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "lib/counting.h"
#include "lib/witness.h"

#define WORK		2000000
#define RING_PAGES	16

static const struct perf_event_attr instructions = { .config = PERF_COUNT_HW_INSTRUCTIONS };

static struct perf_event_attr disabled(struct perf_event_attr attr)
{
	attr.disabled = 1;
	return attr;
}

static void count_work(int leader)
{
	control_counter(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
	spin(WORK);
	control_counter(leader, PERF_EVENT_IOC_DISABLE, 0);
}

/* A group takes one event for each counter, and runs; it refuses one more. */
TEST(disabled_leader_takes_a_counter)
{
	int counters = atoi(getenv("COUNTERS"));
	int leader = open_counter(disabled(instructions), -1, -1);
	int last = leader;

	for (int i = 1; i < counters; i++)
		last = open_counter(instructions, -1, leader);
	ASSERT_GE(last, 0);

	EXPECT_EQ(open_counter(instructions, -1, leader), -1);
	EXPECT_EQ(errno, EINVAL);
	EXPECT_EQ(open_counter(disabled(instructions), -1, leader), -1);
	count_work(leader);
	EXPECT_GE(read_counter(last), WORK);
}

/* Alternatives, of which the owner enables a few at a time. */
TEST(disabled_siblings_take_no_counters)
{
	int leader = open_counter(instructions, -1, -1);
	int last;

	for (int i = 0; i < 10; i++) {
		last = open_counter(disabled(instructions), -1, leader);
		ASSERT_GE(last, 0);
	}

	control_counter(last, PERF_EVENT_IOC_ENABLE, 0);
	spin(WORK);
	EXPECT_GE(read_counter(last), WORK);
}

/* The rest need our own model: overflows on event counters, and power-down in idle. */
#ifdef __arm__

/* The tests write too little for the ring to wrap. */
struct ring {
	struct perf_event_mmap_page *page;
	uint64_t tail;
};

static struct ring map_ring(int fd)
{
	void *page = mmap(NULL, (1 + RING_PAGES) * getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return (struct ring){ .page = page };
}

/* Skip to the next record of @type, or to the end. */
static void *next_record(struct ring *ring, uint32_t type)
{
	while (ring->tail < __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE)) {
		struct perf_event_header *header;

		header = (void *)ring->page + ring->page->data_offset + ring->tail;
		ring->tail += header->size;
		if (header->type == type)
			return header + 1;
	}
	return NULL;
}

TEST(group_members_agree_in_every_sample)
{
	struct perf_event_attr attr = disabled(instructions);
	struct { uint64_t nr, leader, sibling; } *sample;
	int leader, samples = 0;
	struct ring ring;

	/* An overflow that is pending when its event stops gives no sample. */
	attr.sample_period = WORK / 25;
	attr.sample_type = PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	leader = open_counter(attr, -1, -1);
	ASSERT_GE(open_counter(instructions, -1, leader), 0);
	ring = map_ring(leader);

	count_work(leader);
	for (; (sample = next_record(&ring, PERF_RECORD_SAMPLE)); samples++)
		ASSERT_EQ(sample->leader, sample->sibling);
	EXPECT_GE(samples, 20);
}

FIXTURE(throttling) {};

/* Throttle after a few samples in a tick. */
FIXTURE_SETUP(throttling)
{
	write_setting("/proc/sys/kernel/perf_event_max_sample_rate", "1000");
	force_deep_idle(true);
	ASSERT_EQ(pin_to_cpu(0), 0);
}

FIXTURE_TEARDOWN(throttling)
{
	write_setting("/proc/sys/kernel/perf_event_max_sample_rate", "100000");
	force_deep_idle(false);
}

TEST_F(throttling, outlasts_idle)
{
	struct perf_event_attr attr = instructions;
	int fd, trials = 0;
	struct ring ring;

	attr.sample_period = 5000;
	fd = open_counter(attr, 0, -1);
	ring = map_ring(fd);

	for (int i = 0; i < 200 && trials < 5; i++) {
		uint64_t before, after, power_ups;

		while (!next_record(&ring, PERF_RECORD_THROTTLE))
			spin(1000);
		before = read_counter(fd);
		power_ups = witness_power_ups();
		usleep(700);
		after = read_counter(fd);

		/* The next tick ends the throttling, and spoils the trial. */
		if (next_record(&ring, PERF_RECORD_UNTHROTTLE) || witness_power_ups() == power_ups)
			continue;
		ASSERT_EQ(before, after);
		trials++;
	}
	EXPECT_EQ(trials, 5);
}

#endif /* __arm__ */

TEST_HARNESS_MAIN
