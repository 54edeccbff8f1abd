// SPDX-License-Identifier: GPL-2.0
/*
 * Take CPUs, devices and the module away from running uncore events. Each
 * fixture is for one machine of tests/test_uncore_{lifetime,tables}.py: run with
 * -f or -r. Times mean something only under icount.
 */
#include <sched.h>
#include <sys/ioctl.h>
#include <time.h>

#include "kselftest_harness.h"
#include "lib/admin.h"
#include "lib/watch.h"

/* Two sockets of two CPUs. */
#define LAST_CPU	3
#define SOCKET1		2
#define SNBEP_IMC0	"0000:3f:10.0"
#define SNBEP_IMC0_1	"0000:7f:10.0"
#define DMR_ULA0_1	"0000:7f:01.1"

#define TIMEOUT		300

#define CASE(machine, name) TEST_F_TIMEOUT(machine, name, TIMEOUT)

#define START(watch) ASSERT_TRUE(opens_and_counts(watch))

/* Every test starts from a whole machine and a freshly loaded module. */
static void start_afresh(struct __test_metadata *_metadata)
{
	admin_unload_uncore();
	ASSERT_EQ(0, admin_set_online(1, LAST_CPU, true));
	ASSERT_EQ(0, admin_load_uncore());
}

static bool opens_and_counts(struct watch *watch)
{
	return !watch_open(watch) && watch_counts(watch);
}

static bool pmu_exists(const char *pmu)
{
	char type[16];

	return !admin_read(type, sizeof(type), WATCH_PMUS "/%s/type", pmu);
}

/* PMUs are unregistered in the background after CPU hotplug, and after a close. */
static bool pmu_becomes(const char *pmu, bool exists)
{
	for (int tries = 0; tries < 3000 && pmu_exists(pmu) != exists; tries++)
		usleep(10 * 1000);
	return pmu_exists(pmu) == exists;
}

static void check_socket_offline(struct __test_metadata *_metadata, const char *pmu)
{
	struct watch near = { pmu, 0, 0x01 }, far = { pmu, SOCKET1, 0x01 };
	struct watch pinned = { pmu, SOCKET1, 0x07, .pinned = true };
	struct watch again = { pmu, SOCKET1, 0x08 };

	START(&near);
	START(&far);
	START(&pinned);

	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, false));
	EXPECT_TRUE(watch_counts(&far));
	EXPECT_TRUE(watch_counts(&pinned));

	/* A new address space there, so that no stale TLB entry hides an unmapped box. */
	ASSERT_EQ(0, system("taskset -c 3 true"));
	ASSERT_EQ(0, admin_set_online(LAST_CPU, LAST_CPU, false));
	EXPECT_TRUE(watch_rests(&far));
	EXPECT_TRUE(watch_rests(&pinned));
	EXPECT_TRUE(watch_counts(&near));

	ASSERT_EQ(0, admin_set_online(SOCKET1, LAST_CPU, true));
	START(&again);
	EXPECT_TRUE(watch_counts(&far));
}

static void check_device_loss(struct __test_metadata *_metadata, const char *pmu,
			      const char *device, int (*set)(const char *, bool))
{
	struct watch near = { pmu, 0, 0x01 }, far = { pmu, SOCKET1, 0x01 };
	struct watch again = { pmu, SOCKET1, 0x07 };

	START(&near);
	START(&far);

	ASSERT_EQ(0, set(device, false));
	EXPECT_TRUE(watch_rests(&far));
	EXPECT_TRUE(watch_counts(&near));
	EXPECT_EQ(-ENODEV, watch_open(&again));

	/* The waiting event has to follow its box to another CPU. */
	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, false));
	ASSERT_EQ(0, set(device, true));
	EXPECT_TRUE(watch_counts(&far));
	again.cpu = LAST_CPU;
	START(&again);
}

static void check_carry(struct __test_metadata *_metadata, const char *pmu)
{
	struct watch watch = { pmu, 0, 0x01 };

	START(&watch);
	witness_reset();
	close(watch.fd);
	START(&watch);

	/* After each of the reads that one update can make, with the high half new or not. */
	for (int skip = 0; skip < 8; skip++) {
		witness_carry(watch.box, WITNESS_ALL, skip / 2);
		for (int reads = 0; reads < 3; reads++)
			ASSERT_TRUE(watch_read(&watch));
	}
	EXPECT_EQ(8, witness_stats(watch.box).carries);

	for (int reads = 0; reads < 3; reads++) {
		uint64_t before = witness_stats(watch.box).reads;

		watch_read(&watch);
		if (witness_stats(watch.box).reads - before == 2)
			return;
	}
	ASSERT_TRUE(false) TH_LOG("a read without a carry takes more than two accesses");
}

/* More events than the box has counters: each gets its turn, for as long as perf says. */
static void check_taking_turns(struct __test_metadata *_metadata, const char *pmu)
{
	struct watch watches[12];

	for (int i = 0; i < ARRAY_SIZE(watches); i++) {
		watches[i] = (struct watch){ pmu, 0, 0x01 | i << 24 };
		ASSERT_EQ(0, watch_open(&watches[i]));
	}
	usleep(500 * 1000);

	for (struct watch *watch = watches; watch < watches + ARRAY_SIZE(watches); watch++) {
		ASSERT_EQ(0, ioctl(watch->fd, PERF_EVENT_IOC_DISABLE, 0));
		ASSERT_TRUE(watch_read(watch));
		EXPECT_LT(0, watch->last.count);
		EXPECT_LT(watch->last.running_ns, watch->last.enabled_ns);
		/* Perf takes its times a little before the counters start and stop. */
		EXPECT_LT(llabs((int64_t)(watch->model_ns - watch->last.running_ns)),
			  watch->last.running_ns / 20);
	}
}

FIXTURE(snbep) { };
FIXTURE_TEARDOWN(snbep) { }
FIXTURE_SETUP(snbep)
{
	start_afresh(_metadata);
}

CASE(snbep, socket_offline)
{
	check_socket_offline(_metadata, "uncore_cbox_0");
	check_socket_offline(_metadata, "uncore_imc_0");
}

CASE(snbep, unbind)
{
	check_device_loss(_metadata, "uncore_imc_0", SNBEP_IMC0_1, admin_set_bound);
}

CASE(snbep, unbind_last_box)
{
	struct watch watch = { "uncore_imc_0", 0, 0x01 }, again = watch;

	START(&watch);
	ASSERT_EQ(0, admin_set_bound(SNBEP_IMC0_1, false));
	ASSERT_EQ(0, admin_set_bound(SNBEP_IMC0, false));
	EXPECT_TRUE(watch_rests(&watch));
	close(watch.fd);
	EXPECT_EQ(-ENODEV, watch_open(&again));

	ASSERT_EQ(0, admin_set_bound(SNBEP_IMC0, true));
	START(&again);
}

CASE(snbep, late_device)
{
	struct watch watch = { "uncore_imc_0", SOCKET1, 0x01 };

	ASSERT_EQ(0, admin_unload_uncore());
	ASSERT_EQ(0, admin_set_present(SNBEP_IMC0_1, false));
	ASSERT_EQ(0, admin_load_uncore());
	ASSERT_EQ(0, admin_set_present(SNBEP_IMC0_1, true));
	START(&watch);
}

CASE(snbep, taking_turns)
{
	check_taking_turns(_metadata, "uncore_imc_0");
}

CASE(snbep, disabled_event_migrates)
{
	struct watch watch = { "uncore_imc_0", SOCKET1, 0x01, .disabled = true };

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, false));
	EXPECT_TRUE(watch_rests(&watch));
	EXPECT_EQ(0, watch.last.count);

	ASSERT_EQ(0, ioctl(watch.fd, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_TRUE(watch_counts(&watch));
}

CASE(snbep, software_event_outlives_pmu)
{
	int leader = watch_open_clock(0, -1, 0);
	struct watch watch = { "uncore_imc_0", 0, 0x01, .leader = &leader };
	uint64_t count = 0;

	ASSERT_LE(0, leader);
	START(&watch);
	close(watch.fd);

	ASSERT_EQ(0, admin_unload_uncore());
	ASSERT_EQ(sizeof(count), read(leader, &count, sizeof(count)));
	EXPECT_LT(0, count);
	close(leader);
}

CASE(snbep, leader_was_offline)
{
	int leader = watch_open_clock(LAST_CPU, -1, 0), sibling;
	uint64_t count;

	ASSERT_LE(0, leader);
	ASSERT_EQ(0, admin_set_online(LAST_CPU, LAST_CPU, false));
	ASSERT_EQ(0, admin_set_online(LAST_CPU, LAST_CPU, true));

	sibling = watch_open_clock(LAST_CPU, leader, 0);
	ASSERT_LE(0, sibling);

	/* KASAN shows whether it still refers to its leader. */
	close(leader);
	sleep(1);
	EXPECT_EQ(sizeof(count), read(sibling, &count, sizeof(count)));
}

CASE(snbep, carry)
{
	check_carry(_metadata, "uncore_imc_0");
}

FIXTURE(dmr) { };
FIXTURE_TEARDOWN(dmr) { }
FIXTURE_SETUP(dmr)
{
	start_afresh(_metadata);
}

CASE(dmr, socket_offline)
{
	check_socket_offline(_metadata, "uncore_imc_0");
}

CASE(dmr, device_removal)
{
	check_device_loss(_metadata, "uncore_ula_0", DMR_ULA0_1, admin_set_present);
}

CASE(dmr, carry)
{
	check_carry(_metadata, "uncore_ula_0");
}

/* The second socket of this machine has a unit ID and a type that the first lacks. */
CASE(dmr, late_socket)
{
	struct watch watch = { "uncore_imc_0", 0, 0x01 };
	int boxes = watch_boxes(false);

	ASSERT_EQ(0, admin_unload_uncore());
	ASSERT_EQ(0, admin_set_online(SOCKET1, LAST_CPU, false));
	ASSERT_EQ(0, admin_load_uncore());
	ASSERT_FALSE(pmu_exists("uncore_imc_2"));
	ASSERT_FALSE(pmu_exists("uncore_dda"));
	START(&watch);

	ASSERT_EQ(0, admin_set_online(SOCKET1, LAST_CPU, true));
	EXPECT_TRUE(watch_counts(&watch));
	close(watch.fd);
	ASSERT_TRUE(pmu_exists("uncore_imc_2"));
	ASSERT_TRUE(pmu_exists("uncore_dda"));
	EXPECT_EQ(boxes, watch_boxes(true));
}

CASE(dmr, pmu_goes_with_socket)
{
	ASSERT_TRUE(pmu_exists("uncore_dda"));
	ASSERT_EQ(0, admin_set_online(SOCKET1, LAST_CPU, false));
	EXPECT_TRUE(pmu_becomes("uncore_dda", false));
}

/* Until the kernel has calibrated its clock, timers expire only on a tick. */
static void wait_for_precise_timers(void)
{
	struct timespec resolution;

	while (!clock_getres(CLOCK_MONOTONIC, &resolution) && resolution.tv_nsec > 1)
		usleep(100 * 1000);
}

CASE(dmr, throttled_free_running)
{
	struct witness_event event = { .control = 0x10ff };
	uint64_t count = 0, unthrottled = 0;
	int rested = 0;

	wait_for_precise_timers();
	ASSERT_EQ(0, admin_write("1", "/proc/sys/kernel/perf_event_max_sample_rate"));

	for (int round = 0; round < 10; round++) {
		int leader = watch_open_clock(0, -1, 10 * 1000);
		struct watch watch = { "uncore_iio_free_running_0", 0, event.control };
		uint64_t earlier;

		ASSERT_LE(0, leader);
		watch.leader = &leader;
		ASSERT_EQ(0, watch_open(&watch));
		usleep(30 * 1000);
		ASSERT_TRUE(watch_read(&watch));
		earlier = watch.last.count;
		usleep(100);
		ASSERT_TRUE(watch_read(&watch));
		rested += watch.last.count == earlier;
		count += watch.last.count;
		unthrottled += witness_expected(watch.box, &event, watch.last.running_ns);
		close(watch.fd);
		close(leader);
	}

	/* The group runs for 10 microseconds of each tick. */
	EXPECT_LT(0, count);
	EXPECT_GT(unthrottled / 2, count);
	EXPECT_LT(0, rested);
}

/* Here the two CPUs of a socket are two dies. */
FIXTURE(dies) { };
FIXTURE_TEARDOWN(dies) { }
FIXTURE_SETUP(dies)
{
	start_afresh(_metadata);
}

CASE(dies, first_die_offline)
{
	struct watch hub = { "uncore_imc_0", SOCKET1, 0x01 };
	struct watch pci = { "uncore_ula_0", SOCKET1, 0x01, .pinned = true };
	struct watch compute = { "uncore_cbo_0", SOCKET1, 0x01 };
	struct watch fresh = { "uncore_imc_0", LAST_CPU, 0x07 };
	int boxes = watch_boxes(false);

	START(&hub);
	START(&pci);
	START(&compute);

	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, false));
	EXPECT_TRUE(watch_counts(&hub));
	EXPECT_TRUE(watch_counts(&pci));
	EXPECT_TRUE(watch_rests(&compute));
	START(&fresh);

	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, true));
	EXPECT_TRUE(watch_counts(&hub));
	EXPECT_TRUE(watch_counts(&pci));
	EXPECT_TRUE(watch_counts(&fresh));
	EXPECT_EQ(boxes, watch_boxes(false));
}

CASE(dies, late_die)
{
	int boxes = watch_boxes(false);

	ASSERT_EQ(0, admin_unload_uncore());
	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, false));
	ASSERT_EQ(0, admin_load_uncore());
	ASSERT_EQ(0, admin_set_online(SOCKET1, SOCKET1, true));
	EXPECT_EQ(boxes, watch_boxes(true));
}

/* Two dies in a socket, each with an MSR unit. */
FIXTURE(msr_dies) { };
FIXTURE_TEARDOWN(msr_dies) { }
FIXTURE_SETUP(msr_dies)
{
	start_afresh(_metadata);
}

CASE(msr_dies, read_from_other_die)
{
	struct watch watch = { "uncore_type_1", 0, 0x01, .model_name = "uncore_cha_0" };
	cpu_set_t other_die;

	CPU_ZERO(&other_die);
	CPU_SET(1, &other_die);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(other_die), &other_die));
	START(&watch);
}

/* Bad tables, with the module as it was loaded at boot. */
FIXTURE(bad_firmware) { };
FIXTURE_SETUP(bad_firmware) { }
FIXTURE_TEARDOWN(bad_firmware) { }

CASE(bad_firmware, every_box_counts)
{
	EXPECT_LT(0, watch_boxes(true));
}

CASE(bad_firmware, too_many_counters)
{
	check_taking_turns(_metadata, "uncore_type_200");
	check_taking_turns(_metadata, "uncore_type_201");
	check_taking_turns(_metadata, "uncore_type_202");
}

TEST_HARNESS_MAIN
