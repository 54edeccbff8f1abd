// SPDX-License-Identifier: GPL-2.0-only
/* perf_evsel__read() against read(), on ARM. The caller sets kernel.perf_user_access. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "kselftest_harness.h"
#include "lib/self_event.h"

#define LONG	0x1
#define RDPMC	0x2

#define TIMES	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static struct self_event open_event(__u64 config, __u64 config1)
{
	return self_event_open((struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.config = config,
		.config1 = config1,
		.read_format = TIMES,
	});
}

static void spin(unsigned long turns)
{
	asm volatile("1: subs %0, %0, #1; bne 1b" : "+r" (turns) : : "cc");
}

/* Check one libperf read against a read() of @fd on either side, and return it. */
static __u64 check(struct __test_metadata *_metadata, struct self_event *event, int fd)
{
	struct perf_counts_values before = self_event_read_fd(fd);
	struct perf_counts_values counts = self_event_read(event);
	struct perf_counts_values after = self_event_read_fd(fd);

	ASSERT_LE(before.val, counts.val);
	ASSERT_GE(after.val, counts.val);

	/* The times are only brought up to date when they differ, and so are needed. */
	if (counts.ena != counts.run) {
		const __u64 rounding_ns = 1000;

		ASSERT_LE(before.ena, counts.ena + rounding_ns);
		ASSERT_GE(after.ena + rounding_ns, counts.ena);
		ASSERT_LE(before.run, counts.run + rounding_ns);
		ASSERT_GE(after.run + rounding_ns, counts.run);
	}
	return counts.val;
}

/* Make libperf's fallback fail, and return another descriptor for the event. */
static int forbid_fallback(struct self_event *event)
{
	int fd = dup(event->fd);

	dup2(open("/dev/null", O_WRONLY), event->fd);
	return fd;
}

TEST(direct)
{
	struct self_event events[] = {
		open_event(PERF_COUNT_HW_CPU_CYCLES, RDPMC),
		open_event(PERF_COUNT_HW_INSTRUCTIONS, RDPMC),
		open_event(PERF_COUNT_HW_INSTRUCTIONS, RDPMC),
	};

	for (int i = 0; i < ARRAY_SIZE(events); i++)
		EXPECT_LT(0, check(_metadata, &events[i], forbid_fallback(&events[i])));
}

TEST(after_reset)
{
	struct self_event event = open_event(PERF_COUNT_HW_INSTRUCTIONS, RDPMC);
	int fd = forbid_fallback(&event);

	spin(1000000);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_GT(1000000, check(_metadata, &event, fd));
}

TEST(across_overflow)
{
	struct self_event event = open_event(PERF_COUNT_HW_CPU_CYCLES, RDPMC);
	int fd = forbid_fallback(&event);

	while (check(_metadata, &event, fd) < 1ULL << 32)
		spin(500000);
}

TEST(long_cycles)
{
	struct self_event event = open_event(PERF_COUNT_HW_CPU_CYCLES, RDPMC | LONG);

	EXPECT_LT(0, check(_metadata, &event, event.fd));
}

TEST(multiplexed)
{
	struct self_event events[8];

	for (int i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = open_event(PERF_COUNT_HW_INSTRUCTIONS, RDPMC);

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		int on_counter = 0, off_counter = 0;

		while (on_counter < 10 || off_counter < 10) {
			if (events[i].page->index)
				on_counter++;
			else
				off_counter++;
			check(_metadata, &events[i], events[i].fd);
			spin(5000);
		}
	}
}

/*
 * Read through two runs of "perf stat -a" and, on ARMv7, two spells with the
 * sysctl off. On PMUv3 those can raise SIGILL, and the first costs no access.
 */
TEST(disturbed_from_a_shell)
{
	struct self_event event = open_event(PERF_COUNT_HW_INSTRUCTIONS, RDPMC);
	int direct = 0, fallback = 0, status;
	bool armv7 = !system("grep -q 2 /proc/sys/kernel/perf_user_access");
	pid_t shell = fork();
	__u64 last = 0;

	if (!shell) {
		execlp("sh", "sh", "-ec",
		       "f=/proc/sys/kernel/perf_user_access; on=$(cat $f); for i in 1 2; do\n"
		       "perf stat -a -e cycles,instructions -o /dev/null sleep 0.02\n"
		       "[ $on = 1 ] || { echo 0 > $f; sleep 0.02; echo $on > $f; }; done", NULL);
		err(1, "sh");
	}

	while (!waitpid(shell, &status, WNOHANG)) {
		for (int i = 0; i < 100; i++) {
			__u64 value = self_event_read(&event).val;

			ASSERT_LE(last, value);
			last = value;
			spin(500);
		}
		if (event.page->index)
			direct++;
		else
			fallback++;
		ASSERT_LE(last, self_event_read_fd(event.fd).val);
	}

	EXPECT_EQ(0, status);
	EXPECT_LT(0, direct);
	EXPECT_EQ(armv7, fallback > 0);
}

TEST_HARNESS_MAIN
