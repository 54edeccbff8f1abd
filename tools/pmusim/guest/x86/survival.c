// SPDX-License-Identifier: GPL-2.0
/*
 * An open uncore event outlives whatever happens to its box, and its times show
 * what it missed. PMU names the box under test, and DEVICE its PCI device on
 * the first socket. Two sockets of two CPUs, under icount.
 */
#include <sys/ioctl.h>

#include "kselftest_harness.h"
#include "lib/admin.h"
#include "lib/watch.h"

#define SOCKET1		2
#define LAST_CPU	3
#define PAUSE_US	(100 * 1000)
#define PAUSE_NS	(PAUSE_US * 1000ULL)

/* Any counter of the boxes under test can count these. */
#define EVENT(n)	((n) << 8 | 0x0a)

#define CASE(name) TEST_F_TIMEOUT(box, name, 300)
#define WATCH(name, cpu, ...) struct watch name = { getenv("PMU"), cpu, __VA_ARGS__ }
#define START(watch) ASSERT_TRUE(!watch_open(watch) && watch_counts(watch))

/* Perf's clock is calibrated, and takes its times a little before the counters move. */
#define EXPECT_NEAR(a_ns, b_ns) \
	EXPECT_GT((int64_t)(b_ns) / 500 + 200 * 1000, llabs((int64_t)((a_ns) - (b_ns))))

static void expect_true_running_time(struct __test_metadata *_metadata, struct watch *watch)
{
	ASSERT_TRUE(watch_read(watch));
	EXPECT_NEAR(watch->last.running_ns, watch->model_ns);
}

static void expect_true_times(struct __test_metadata *_metadata, struct watch *watch)
{
	expect_true_running_time(_metadata, watch);
	EXPECT_NEAR(watch->last.enabled_ns, witness_now_ns() - watch->opened_ns);
}

static uint64_t missed_ns(const struct watch *watch)
{
	return watch->last.enabled_ns - watch->last.running_ns;
}

static int set_devices(bool there)
{
	int (*set)(const char *, bool) = getenv("UNBOUND") ? admin_set_present : admin_set_bound;
	char far[16];

	snprintf(far, sizeof(far), "0000:7f%s", getenv("DEVICE") + strlen("0000:3f"));
	return set(getenv("DEVICE"), there) ?: set(far, there);
}

FIXTURE(box) { };
FIXTURE_TEARDOWN(box) { }
FIXTURE_SETUP(box)
{
	ASSERT_EQ(0, admin_set_online(1, LAST_CPU, true));
}

CASE(migration_is_enabled_time)
{
	WATCH(leader, SOCKET1, EVENT(1));
	WATCH(member, SOCKET1, EVENT(2), .leader = &leader.fd);
	int neighbour = watch_open_clock(LAST_CPU, -1, 0);

	/* With an event there already, the new context's time is stale. */
	ASSERT_LE(0, neighbour);
	START(&leader);
	START(&member);
	usleep(PAUSE_US);

	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, false));
	expect_true_times(_metadata, &leader);
	expect_true_times(_metadata, &member);
}

CASE(socket_goes_and_returns)
{
	WATCH(near, 0, EVENT(1));
	WATCH(far, SOCKET1, EVENT(1));
	WATCH(pinned, SOCKET1, EVENT(2), .pinned = true);
	WATCH(late, SOCKET1, EVENT(3), .disabled = true);
	WATCH(stranger, 0, EVENT(4), .leader = &far.fd);
	struct watch *all[] = { &near, &far, &pinned };

	/* The far events are older, so they would come first on the near CPU. */
	START(&far);
	START(&pinned);
	ASSERT_EQ(0, watch_open(&late));
	ASSERT_EQ(0, admin_set_online(SOCKET1, LAST_CPU, false));
	START(&near);
	EXPECT_EQ(-EINVAL, watch_open(&stranger));
	ASSERT_EQ(0, ioctl(late.fd, PERF_EVENT_IOC_ENABLE, 0));

	usleep(PAUSE_US);
	EXPECT_TRUE(watch_rests(&far));
	EXPECT_TRUE(watch_rests(&pinned));
	EXPECT_TRUE(watch_rests(&late));

	/* Not the CPU that they left from */
	ASSERT_EQ(0, admin_set_online(LAST_CPU, LAST_CPU, true));
	EXPECT_TRUE(watch_counts(&late));
	for (int i = 0; i < ARRAY_SIZE(all); i++) {
		EXPECT_TRUE(watch_counts(all[i]));
		expect_true_times(_metadata, all[i]);
	}
	EXPECT_LT(PAUSE_NS, missed_ns(&far));
	EXPECT_EQ(0, missed_ns(&near));
}

CASE(suspend)
{
	WATCH(near, 0, EVENT(1), .pinned = true);
	WATCH(member, 0, EVENT(2), .leader = &near.fd);
	WATCH(far, SOCKET1, EVENT(1));
	struct watch *all[] = { &near, &member, &far };
	uint64_t suspends = witness_suspends();

	for (int i = 0; i < ARRAY_SIZE(all); i++)
		START(all[i]);

	for (int round = 0; round < 2; round++) {
		usleep(PAUSE_US);
		ASSERT_EQ(0, admin_suspend());
		for (int i = 0; i < ARRAY_SIZE(all); i++) {
			EXPECT_TRUE(watch_counts(all[i]));
			expect_true_running_time(_metadata, all[i]);
		}
	}
	EXPECT_EQ(suspends + 2, witness_suspends());
	EXPECT_LT(missed_ns(&near), missed_ns(&far));
}

CASE(last_device_goes_and_returns)
{
	WATCH(alone, 0, EVENT(1), .pinned = true);
	WATCH(leader, SOCKET1, EVENT(1));
	WATCH(refused, 0, EVENT(2));
	int clock;

	START(&alone);
	START(&leader);
	clock = watch_open_clock(SOCKET1, leader.fd, 0);
	ASSERT_LE(0, clock);

	ASSERT_EQ(0, set_devices(false));
	usleep(PAUSE_US);
	EXPECT_TRUE(watch_rests(&alone));
	EXPECT_TRUE(watch_rests(&leader));
	EXPECT_EQ(-ENODEV, watch_open(&refused));

	ASSERT_EQ(0, set_devices(true));
	EXPECT_TRUE(watch_counts(&alone));
	EXPECT_TRUE(watch_counts(&leader));
	expect_true_times(_metadata, &alone);
	expect_true_times(_metadata, &leader);
	EXPECT_LT(PAUSE_NS, missed_ns(&leader));
	START(&refused);
}

CASE(box_was_left_frozen)
{
	WATCH(first, 0, EVENT(1));
	WATCH(second, 0, EVENT(2));

	ASSERT_TRUE(witness_freeze_box(witness_find(first.pmu, 0), true));
	START(&first);
	expect_true_times(_metadata, &first);

	witness_freeze_box(first.box, true);
	START(&second);
	EXPECT_TRUE(watch_counts(&first));
}

CASE(socket_was_left_frozen)
{
	for (int cpu = 0; cpu <= SOCKET1; cpu += SOCKET1) {
		WATCH(watch, cpu, EVENT(1));
		WATCH(second, cpu, EVENT(2));

		ASSERT_TRUE(witness_freeze_socket(witness_find(watch.pmu, cpu), true));
		START(&watch);
		expect_true_times(_metadata, &watch);

		/* The box is no longer idle. */
		witness_freeze_socket(watch.box, true);
		START(&second);
		EXPECT_TRUE(watch_counts(&watch));
	}
}

CASE(control_was_cleared)
{
	WATCH(first, 0, EVENT(1));
	WATCH(second, 0, EVENT(2));

	START(&first);
	witness_set_control(first.box, 0, 0);
	usleep(1000);
	ASSERT_EQ(0, witness_stats(first.box).enabled);

	START(&second);
	EXPECT_TRUE(watch_counts(&first));
}

CASE(counter_was_left_running)
{
	/* The gap between two accesses is short, so not every start would show it. */
	for (int round = 0; round < 50; round++) {
		WATCH(watch, 0, EVENT(1));

		witness_set_control(witness_find(watch.pmu, 0), 0, EVENT(2));
		usleep(100 + round);
		START(&watch);
		ASSERT_EQ(0, ioctl(watch.fd, PERF_EVENT_IOC_DISABLE, 0));
		ASSERT_TRUE(watch_read(&watch));
		close(watch.fd);
	}
}

TEST_HARNESS_MAIN
