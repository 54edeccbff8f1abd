// SPDX-License-Identifier: GPL-2.0
/*
 * Direct counter reads from user space, on ARMv7 and PMUv3.
 *
 * Run as root, with nothing else using perf. The tests change
 * kernel.perf_user_access and take a CPU offline, and put both back.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#include "user_read.h"

TEST_F(user_read, agrees_with_read)
{
	spin(100000);
	EXPECT_EQ(AGREES, compare_with_read(&instructions));
	EXPECT_EQ(AGREES, compare_with_read(&constant));
	EXPECT_EQ(AGREES, compare_with_read(&cycles));
	EXPECT_LE(200000, read_fd(instructions.fd));
	EXPECT_EQ(32, cycles.page->pmc_width);
}

TEST_F(user_read, after_reset)
{
	ASSERT_EQ(0, ioctl(instructions.fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_EQ(AGREES, compare_with_read(&instructions));
	ASSERT_EQ(0, ioctl(cycles.fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_EQ(AGREES, compare_with_read(&cycles));
}

TEST_F(user_read, mapped_after_read)
{
	struct perf_event_attr attr = { .config = EVENT_CYCLES, .config1 = ARM_RDPMC };

	/* A second mmap() of an event would sleep, and so reload the counter. */
	close_counter(&cycles);
	cycles.fd = open_event(attr, 0, -1);
	read_fd(cycles.fd);
	map_counter(&cycles);
	EXPECT_EQ(AGREES, compare_with_read(&cycles));
}

TEST_F(user_read, multiplexed)
{
	struct counter counters[33];	/* More than any PMU has. */
	int seen[3] = {};

	for (int i = 0; i < ARRAY_SIZE(counters); i++)
		counters[i] = open_counter(EVENT_INSTRUCTIONS);

	/* Each event has to be caught both on a counter and off it. */
	for (int i = 0; i < ARRAY_SIZE(counters); i++) {
		memset(seen, 0, sizeof(seen));
		while (!seen[AGREES] || !seen[NO_ACCESS]) {
			seen[compare_with_read(&counters[i])]++;
			ASSERT_EQ(0, seen[DIFFERS]);
			if (i % 8 && seen[AGREES])
				break;
			spin(10000);
		}
	}
}

TEST_F(user_read, other_process_has_no_access)
{
	pid_t child = fork();

	if (!child)
		_exit(has_access());
	EXPECT_EQ(0, exit_status(child));
	EXPECT_TRUE(has_access());
}

static void *probe_in_thread(void *result)
{
	*(bool *)result = has_access();
	return NULL;
}

TEST_F(user_read, other_thread_has_no_access)
{
	bool result = true;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, probe_in_thread, &result));
	pthread_join(thread, NULL);
	EXPECT_FALSE(result);
}

/* That PMU is not told when the task leaves, so the next task would have access. */
TEST_F(user_read, other_pmu_gives_no_access)
{
	__u64 type = pmu.foreign_type;

	if (pmu.foreign_cpu < 0)
		SKIP(return, "all CPUs have the same PMU");
	pin(0, pmu.foreign_cpu);
	open_plain(type << PERF_PMU_TYPE_SHIFT | PERF_COUNT_HW_CPU_CYCLES, -1, pmu.foreign_cpu);
	EXPECT_EQ(0, get_reg(GET_PMUSERENR));
}

TEST_F(user_read, close_ends_access)
{
	close_counter(&instructions);
	close_counter(&constant);
	EXPECT_TRUE(has_access());
	close_counter(&cycles);
	EXPECT_FALSE(has_access());

	open_plain(EVENT_CYCLES, 0, -1);
	EXPECT_FALSE(has_access());
}

TEST_F(user_read, sysctl_takes_effect_at_once)
{
	set_sysctl(0);
	EXPECT_EQ(0, get_reg(GET_PMUSERENR));
	EXPECT_EQ(0, cycles.page->index);

	allow_access();
	EXPECT_EQ(AGREES, compare_with_read(&cycles));
}

TEST_F(user_read, denied_read_raises_sigill)
{
	close_counter(&instructions);
	close_counter(&constant);
	close_counter(&cycles);
	set_sysctl(0);

	cycles = open_counter(EVENT_CYCLES);
	EXPECT_TRUE(raises_sigill(arm_read_counter(ARM_CYCLE_COUNTER)));
	EXPECT_TRUE(raises_sigill(arm_read_counter(0)));
}

/*
 * Take the read loop apart, and disturb it before the counter is selected and
 * then after. Either the lock has to move or the value has to be right.
 */
static void check_disturbed_read(struct __test_metadata *_metadata, void (*prepare)(void),
				 void (*disturb)(void), void (*undo)(void))
{
	struct perf_event_mmap_page *page = instructions.page;

	for (int after_select = 0; after_select < 2; after_select++) {
		__u64 before, value;
		__u32 seq, index;

		if (prepare)
			prepare();
		spin(100000);
		before = read_fd(instructions.fd);
		seq = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		index = page->index;
		value = page->offset;
		ASSERT_NE(0, index);

		if (!after_select)
			disturb();
		set_reg(ARM_SET_PMSELR, index - 1);
		if (after_select)
			disturb();
		value += (__s32)get_reg(ARM_GET_PMXEVCNTR);

		if (page->lock == seq)
			EXPECT_TRUE(is_between(before, value, read_fd(instructions.fd)));
		EXPECT_NE(DIFFERS, compare_with_read(&instructions));

		if (undo)
			undo();
		pin(0, pmu.home_cpu);
		EXPECT_EQ(AGREES, compare_with_read(&instructions));
		EXPECT_EQ(AGREES, compare_with_read(&cycles));
	}
}

static void run_another_reader(void)
{
	pid_t child = fork();

	if (!child) {
		struct counter own = open_counter(EVENT_INSTRUCTIONS);

		set_reg(ARM_SET_PMSELR, 1);
		_exit(compare_with_read(&own));
	}
	require(exit_status(child) == AGREES, "read in another process");
}

TEST_F(user_read, across_preemption)
{
	check_disturbed_read(_metadata, NULL, run_another_reader, NULL);
}

static void migrate(void)
{
	pin(0, pmu.other_cpu);
}

TEST_F(user_read, across_migration)
{
	if (pmu.other_cpu == pmu.home_cpu)
		SKIP(return, "the PMU has one CPU");
	check_disturbed_read(_metadata, NULL, migrate, NULL);
}

static void bind_to_home_cpu(void)
{
	struct perf_event_attr attr = { .config = EVENT_INSTRUCTIONS, .config1 = ARM_RDPMC };

	close_counter(&instructions);
	close_counter(&constant);
	close_counter(&cycles);
	instructions.fd = open_event(attr, 0, pmu.home_cpu);
	map_counter(&instructions);
	attr.config = EVENT_CYCLES;
	cycles.fd = open_event(attr, 0, pmu.home_cpu);
	map_counter(&cycles);
}

TEST_F(user_read, across_migration_from_the_events)
{
	if (pmu.other_cpu == pmu.home_cpu)
		SKIP(return, "the PMU has one CPU");
	bind_to_home_cpu();
	check_disturbed_read(_metadata, NULL, migrate, NULL);
}

TEST_F(user_read, across_migration_to_a_cpu_wide_event)
{
	if (pmu.other_cpu == pmu.home_cpu)
		SKIP(return, "the PMU has one CPU");
	bind_to_home_cpu();
	open_plain(EVENT_INSTRUCTIONS, -1, pmu.other_cpu);
	check_disturbed_read(_metadata, NULL, migrate, NULL);
}

static void read_in_handler(int sig)
{
	require(compare_with_read(&constant) != DIFFERS, "read in a signal handler");
}

static void take_signal(void)
{
	raise(SIGALRM);
}

TEST_F(user_read, across_signal)
{
	signal(SIGALRM, read_in_handler);
	check_disturbed_read(_metadata, NULL, take_signal, NULL);
}

static __u64 next_overflow;

static void spin_until(__u64 end)
{
	while (read_fd(cycles.fd) <= end) {
		spin(100000);
		require(compare_with_read(&cycles) == AGREES, "read a running counter");
	}
}

/* Keep the disturbance short, or a context switch would move the lock anyway. */
static void approach_overflow(void)
{
	next_overflow += OVERFLOW_PERIOD;
	spin_until(next_overflow - 20000000);
}

static void overflow(void)
{
	spin_until(next_overflow + 1000000);
}

TEST_F_TIMEOUT(user_read, across_overflow, LONG_TIMEOUT)
{
	check_disturbed_read(_metadata, approach_overflow, overflow, NULL);
}

static void go_idle(void)
{
	usleep(100000);
}

TEST_F(user_read, across_idle)
{
	check_disturbed_read(_metadata, NULL, go_idle, NULL);
}

static void replug(void)
{
	migrate();
	require(set_other_cpu_online(false) && set_other_cpu_online(true), "hotplug");
	migrate();
}

TEST_F(user_read, across_hotplug)
{
	if (!can_hotplug())
		SKIP(return, "cannot take a CPU offline");
	check_disturbed_read(_metadata, NULL, replug, NULL);
}

static void spawn(void)
{
	pid_t child = fork();

	if (!child)
		exec_probe();
	require(exit_status(child) == 0, "a new program must have no access");
}

TEST_F(user_read, across_fork_and_exec)
{
	check_disturbed_read(_metadata, NULL, spawn, NULL);
}

static int cpu_wide_fd;

static void start_cpu_wide(void)
{
	cpu_wide_fd = open_plain(EVENT_INSTRUCTIONS, -1, pmu.home_cpu);
}

static void stop_cpu_wide(void)
{
	close(cpu_wide_fd);
}

TEST_F(user_read, across_cpu_wide_event)
{
	close_counter(&constant);	/* Make room, for a core with two counters. */
	check_disturbed_read(_metadata, NULL, start_cpu_wide, stop_cpu_wide);
}

static void deny_access(void)
{
	set_sysctl(0);
}

TEST_F(user_read, across_sysctl_off)
{
	if (!pmu.armv7)
		SKIP(return, "PMUv3 raises SIGILL");
	check_disturbed_read(_metadata, NULL, deny_access, allow_access);
}

#define STRESS_READS	1000000
#define STRESS_ROUNDS	10

struct stress {
	unsigned int rounds;
	bool done;
};

static void disturb_from_outside(pid_t reader, struct stress *stress, bool hotplug)
{
	while (!__atomic_load_n(&stress->done, __ATOMIC_RELAXED)) {
		/* On the reader's CPU the steps preempt it, on the other they interrupt it. */
		int cpu = stress->rounds % 2 ? pmu.other_cpu : pmu.home_cpu;

		pin(0, pmu.home_cpu);
		pin(reader, cpu);
		for (int i = 0; i < 20; i++) {
			usleep(500);
			read_fd(constant.fd);
		}

		cpu_wide_fd = open_plain(EVENT_INSTRUCTIONS, -1, cpu);
		usleep(1000);
		stop_cpu_wide();
		usleep(5000);

		if (pmu.armv7) {
			deny_access();
			usleep(1000);
			allow_access();
			usleep(5000);
		}

		if (hotplug && stress->rounds % STRESS_ROUNDS == 1)
			require(set_other_cpu_online(false) && set_other_cpu_online(true),
				"hotplug");
		__atomic_add_fetch(&stress->rounds, 1, __ATOMIC_RELAXED);
	}
}

TEST_F_TIMEOUT(user_read, million_disturbed_reads, LONG_TIMEOUT)
{
	struct itimerval timer = { .it_interval.tv_usec = 1700, .it_value.tv_usec = 1700 };
	struct counter *counters[] = { &instructions, &cycles };
	unsigned long direct = 0, fallback = 0, batch = 0;
	bool hotplug = can_hotplug();
	__u64 last[2] = {};
	struct stress *stress;
	pid_t disturber;

	stress = mmap(NULL, sizeof(*stress), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_TRUE(stress != MAP_FAILED);

	disturber = fork();
	if (!disturber) {
		disturb_from_outside(getppid(), stress, hotplug);
		_exit(0);
	}

	signal(SIGALRM, read_in_handler);
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &timer, NULL));

	while (direct < STRESS_READS || last[1] <= OVERFLOW_PERIOD ||
	       __atomic_load_n(&stress->rounds, __ATOMIC_RELAXED) < STRESS_ROUNDS) {
		/* In one sequence with the direct reads, read() bounds them on both sides. */
		for (int i = 0; i < 1000; i++) {
			struct counter *counter = counters[i % 2];
			__u64 value;

			if (i < 2) {
				value = read_fd(counter->fd);
			} else if (arm_user_read(counter->page, &value)) {
				direct++;
			} else {
				value = read_fd(counter->fd);
				fallback++;
			}
			ASSERT_LE(last[i % 2], value);
			last[i % 2] = value;
		}

		spin(30000);
		if (++batch % 100 == 0)
			spawn();
		if (batch % 100 == 50)
			usleep(20000);
	}

	__atomic_store_n(&stress->done, true, __ATOMIC_RELAXED);
	EXPECT_EQ(0, exit_status(disturber));
	EXPECT_LE(last[0], read_fd(instructions.fd));
	EXPECT_LE(last[1], read_fd(cycles.fd));
	if (pmu.armv7)
		EXPECT_LT(0, fallback);
	ksft_print_msg("%lu direct reads, %lu by read(), %u rounds of disturbances\n",
		       direct, fallback, stress->rounds);
}

int main(int argc, char **argv)
{
	return run_user_read_tests(argc, argv, false);
}
