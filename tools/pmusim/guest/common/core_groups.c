// SPDX-License-Identifier: GPL-2.0-only
/*
 * The perf core keeps the state, count and times of events while their groups,
 * tasks and CPUs change. $PMU names the hardware. Run under icount, with -f or -r.
 */
#include <math.h>
#include <sys/wait.h>

#include "core_event.h"
#include "kselftest_harness.h"

#define CASE(fixture, name) TEST_F_TIMEOUT(fixture, name, 300)
#define MAX_EVENTS 8

static const struct hardware {
	const char *name;
	uint64_t config;
	int counters;
	int cpu;	/* one that can go offline */
	bool uncore;	/* events migrate between that CPU and the next, and count in idle */
} known[] = {
	{ "uncore_imc_0", 0x01, 4, 2, true },
	{ "armv7_cortex_a15", 0x08, 6, 1 },
	{ "stand_in", 0, 4, 1 },
}, *hw;

static int hw_type;

#define HARDWARE(...) \
	((struct perf_event_attr){ .type = hw_type, .config = hw->config, __VA_ARGS__ })

static void find_hardware(void)
{
	const char *name = getenv("PMU") ?: "";

	for (hw = known; hw < known + ARRAY_SIZE(known); hw++) {
		if (!strcmp(hw->name, name)) {
			hw_type = number_in(PMUS, name, "type");
			pin(0);
			return;
		}
	}
	errx(1, "unknown PMU '%s'", name);
}

/* The CPU on which a software event can share a group with the hardware. */
static int home(void)
{
	int first, second;
	FILE *mask;

	if (!hw->uncore)
		return hw->cpu;

	mask = fopen(PMUS "/uncore_imc_0/cpumask", "r");
	if (!mask || fscanf(mask, "%d%*c%d", &first, &second) != 2)
		err(1, "cpumask");
	fclose(mask);
	return second;
}

FIXTURE(cpu) { };
FIXTURE_TEARDOWN(cpu) { }
FIXTURE_SETUP(cpu)
{
	find_hardware();
}

CASE(cpu, orphan_runs)
{
	const struct perf_event_attr kinds[] = {
		HARDWARE(), CLOCK(), SOFTWARE(PERF_COUNT_SW_CONTEXT_SWITCHES)
	};

	for (int pair = 0; pair < 9; pair++) {
		struct perf_event_attr attr = kinds[pair / 3];
		int leader, sibling, off;

		attr.disabled = 1;
		leader = open_cpu(attr, 0, -1);
		sibling = open_cpu(kinds[pair % 3], 0, leader);
		off = open_cpu(CLOCK(.disabled = 1), 0, leader);
		usleep(500 * 1000);
		close(leader);

		EXPECT_TRUE(counts(sibling)) TH_LOG("pair %d", pair);
		EXPECT_GT(100 * MS, take(sibling).enabled) TH_LOG("pair %d", pair);
		EXPECT_EQ(0, take(off).enabled);
		close(sibling);
		close(off);
	}
}

/* A pinned leader that finds no counter is in error, and holds its group back too. */
CASE(cpu, orphan_of_failed_leader_runs)
{
	int leader, sibling;

	for (int n = 0; n < hw->counters; n++)
		open_cpu(HARDWARE(.pinned = 1), 0, -1);
	leader = open_cpu(HARDWARE(.pinned = 1), 0, -1);
	sibling = open_cpu(CLOCK(), 0, leader);
	ASSERT_FALSE(counts(sibling));

	close(leader);
	EXPECT_TRUE(counts(sibling));
}

/* cpu-clock and context-switches are on different software PMUs. */
CASE(cpu, software_sibling_starts)
{
	int leader = open_cpu(CLOCK(), 0, -1);
	int sibling = open_cpu(SOFTWARE(PERF_COUNT_SW_CONTEXT_SWITCHES), 0, leader);

	EXPECT_TRUE(counts(sibling));
	set_enabled(sibling, false);
	set_enabled(sibling, true);
	EXPECT_TRUE(counts(sibling));
}

CASE(cpu, moved_group_keeps_states)
{
	for (int bits = 0; bits < 16; bits++) {
		bool leader_on = bits & 1, sibling_on = bits & 2;
		int leader = open_cpu(CLOCK(.disabled = !!(bits & 4)), 0, -1);
		int sibling = open_cpu(CLOCK(.disabled = !!(bits & 8)), 0, leader);
		int added;

		set_enabled(sibling, sibling_on);
		set_enabled(leader, leader_on);
		added = open_cpu(HARDWARE(), 0, leader);

		EXPECT_EQ(leader_on, counts(leader)) TH_LOG("bits %#x", bits);
		EXPECT_EQ(leader_on, counts(added)) TH_LOG("bits %#x", bits);
		set_enabled(leader, true);
		EXPECT_EQ(sibling_on, counts(sibling)) TH_LOG("bits %#x", bits);
		close(added);
		close(sibling);
		close(leader);
	}
}

/* Hotplug detaches the leader for good, but this installs it again. */
CASE(cpu, hardware_revives_leader)
{
	int cpu = home(), leader = open_cpu(CLOCK(), cpu, -1), added;

	replug(cpu);
	if (hw->uncore)
		replug(home());
	ASSERT_FALSE(counts(leader));

	added = open_cpu(HARDWARE(), cpu, leader);
	EXPECT_TRUE(counts(leader));
	EXPECT_LT(0, take(added).running);
}

CASE(cpu, detached_leader_lets_go)
{
	int leader = open_cpu(CLOCK(), hw->cpu, -1), sibling;

	replug(hw->cpu);
	sibling = open_cpu(CLOCK(), hw->cpu, leader);
	EXPECT_EQ(0, take(sibling).enabled);

	close(leader);
	usleep(100 * 1000);
	EXPECT_TRUE(counts(sibling));
}

static void pass_time(uint64_t ns)
{
	if (hw->uncore) {
		usleep(ns / 1000);
		return;
	}

	pin(hw->cpu);
	spin(ns);
	pin(0);
}

static double rate(int fd)
{
	struct reading reading = take(fd);

	return (double)reading.count / reading.running;
}

/* The timer of a CPU that goes offline is still pending when the CPU multiplexes again. */
CASE(cpu, slow_multiplexing_and_hotplug)
{
	int fds[MAX_EVENTS], events = hw->counters + 2;
	double expected;

	fds[0] = open_cpu(HARDWARE(), hw->cpu, -1);
	pass_time(100 * MS);
	expected = rate(fds[0]);
	close(fds[0]);

	shell("echo 200 > " PMUS "/%s/perf_event_mux_interval_ms", hw->name);
	for (int round = 0; round < 3; round++) {
		for (int n = 0; n < events; n++)
			fds[n] = open_cpu(HARDWARE(), hw->cpu, -1);

		if (hw->uncore) {
			replug(home());
			replug(home());
		} else {
			replug(hw->cpu);
			for (int n = 0; n < events; n++) {
				close(fds[n]);
				fds[n] = open_cpu(HARDWARE(), hw->cpu, -1);
			}
		}

		pass_time(700 * MS);
		for (int n = 0; n < events; n++) {
			EXPECT_LT(50 * MS, take(fds[n]).running) TH_LOG("event %d", n);
			EXPECT_TRUE(fabs(rate(fds[n]) / expected - 1) < (hw->uncore ? 0.005 : 0.1))
				TH_LOG("event %d: %g a ns, not %g", n, rate(fds[n]), expected);
		}
		for (int n = 0; n < events; n++)
			close(fds[n]);
	}
}

FIXTURE(uncore) { };
FIXTURE_TEARDOWN(uncore) { }
FIXTURE_SETUP(uncore)
{
	find_hardware();
}

CASE(uncore, migrated_group_keeps_states)
{
	int leader = open_cpu(CLOCK(.disabled = 1), home(), -1);
	int on = open_cpu(HARDWARE(.disabled = 1), home(), leader);
	int off = open_cpu(HARDWARE(), home(), leader);

	set_enabled(on, true);
	set_enabled(off, false);
	set_enabled(leader, true);
	replug(home());

	EXPECT_TRUE(counts(open_cpu(HARDWARE(), home(), leader)));
	EXPECT_TRUE(counts(on));
	EXPECT_FALSE(counts(off));
}

CASE(uncore, migrated_group_yields_to_exclusive)
{
	int alone = open_cpu(HARDWARE(.pinned = 1, .exclusive = 1), home(), -1);
	int sibling = open_cpu(HARDWARE(), home(), open_cpu(CLOCK(), home(), -1));

	ASSERT_FALSE(counts(sibling));
	replug(home());
	EXPECT_TRUE(counts(alone));
	EXPECT_FALSE(counts(sibling));
}

FIXTURE(task) { };
FIXTURE_TEARDOWN(task) { }
FIXTURE_SETUP(task)
{
	find_hardware();
}

/* More events than counters, in a child that exits before their first rotation. */
CASE(task, child_keeps_enabled_time)
{
	int fds[MAX_EVENTS], events = hw->counters + 2;

	shell("echo 1000 > " PMUS "/%s/perf_event_mux_interval_ms", hw->name);
	/* This one is not inherited, so parent and child never swap their events. */
	open_self(CLOCK(), -1);
	for (int n = 0; n < events; n++)
		fds[n] = open_self(HARDWARE(.inherit = 1), -1);

	if (!fork()) {
		spin(10 * MS);
		_exit(0);
	}
	wait(NULL);

	for (int n = 0; n < events; n++)
		EXPECT_LE(10 * MS, take(fds[n]).enabled);
}

CASE(task, child_keeps_count_at_exec)
{
	int kept = open_self(HARDWARE(.inherit = 1), -1);
	int removed = open_self(HARDWARE(.inherit = 1, .remove_on_exec = 1), -1);

	open_self(CLOCK(), -1);
	if (!fork()) {
		spin(30 * MS);
		execl("/bin/true", "true", NULL);
		_exit(1);
	}
	wait(NULL);

	EXPECT_LE(30 * MS, take(removed).running);
	EXPECT_LE(take(kept).count / 2, take(removed).count);
}

TEST_HARNESS_MAIN
