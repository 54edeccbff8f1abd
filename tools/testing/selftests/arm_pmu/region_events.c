// SPDX-License-Identifier: GPL-2.0
/*
 * Region events of the Qualcomm Scorpion and Krait PMUs.
 *
 * No count is compared with a fixed number. Each case compares two ways of
 * counting the same loop, and prints what it saw.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kselftest_harness.h"

#define DEVICES		"/sys/bus/event_source/devices"
#define CYCLES		0xff
#define VENUM_EVENT	0x20011

/* How far two counts may differ, in percent, in one run and between runs. */
#define SAME_RUN	1
#define OTHER_RUN	20

struct core {
	const char *pmu;
	__u64 dtlb_access;
	__u64 bare_selector;
	__u64 missing_region;
	bool filters;
	bool venum;
};

static const struct core cores[] = {
	{ "armv7_krait", 0x12210, 0xcc, 0x13000, true, true },
	{ "armv7_krait", 0x121c0, 0x4c, 0x20000, true, false },
	{ "armv7_scorpion", 0x12013, 0x4c, 0x14000, false, true },
	{ "armv7_scorpion_mp", 0x12013, 0x4c, 0x14000, false, true },
};

struct reading {
	__u64 count;
	__u64 time_enabled;
	__u64 time_running;
};

static int open_attr(struct perf_event_attr attr, int leader)
{
	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	return syscall(__NR_perf_event_open, &attr, 0, -1, leader, 0);
}

static struct perf_event_attr raw(__u64 config)
{
	return (struct perf_event_attr) { .type = PERF_TYPE_RAW, .config = config };
}

/* A leader starts disabled, and its members follow it. */
static int open_event(__u64 config, int leader)
{
	struct perf_event_attr attr = raw(config);

	attr.disabled = leader < 0;

	return open_attr(attr, leader);
}

/* The same loads and stores every time, over a few pages. */
static void touch_memory(unsigned int rounds)
{
	static unsigned char buf[16384];

	while (rounds--) {
		for (size_t i = 0; i < sizeof(buf); i += 64)
			buf[i]++;
		asm volatile("" : : "r" (buf) : "memory");
	}
}

static void workload(void)
{
	touch_memory(2000);
}

static void short_workload(void)
{
	touch_memory(50);
}

/* Sleeping lets the CPU power down, which wipes the PMU. */
static void sleepy_workload(void)
{
	for (int i = 0; i < 4; i++) {
		usleep(50000);
		touch_memory(500);
	}
}

static void run(struct __test_metadata *_metadata, int leader, void (*work)(void))
{
	ASSERT_GE(leader, 0)
		TH_LOG("perf_event_open: %s", strerror(errno));
	ASSERT_EQ(ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP), 0);
	ASSERT_EQ(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0), 0);
	work();
	ASSERT_EQ(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0), 0);
}

static __u64 read_count(struct __test_metadata *_metadata, int fd)
{
	struct reading reading;

	ASSERT_EQ(read(fd, &reading, sizeof(reading)), sizeof(reading));
	EXPECT_GT(reading.time_running, 0);
	EXPECT_EQ(reading.time_running, reading.time_enabled)
		TH_LOG("the event was multiplexed; is something else using the PMU?");

	return reading.count;
}

static __u64 count_alone(struct __test_metadata *_metadata, __u64 config, void (*work)(void))
{
	int fd = open_event(config, -1);
	__u64 count;

	run(_metadata, fd, work);
	count = read_count(_metadata, fd);
	close(fd);

	return count;
}

static void expect_close(struct __test_metadata *_metadata, const char *what,
			 __u64 count, __u64 reference, unsigned int percent)
{
	__u64 difference = count > reference ? count - reference : reference - count;

	TH_LOG("%s: %llu, against %llu", what, count, reference);
	EXPECT_GT(reference, 0);
	EXPECT_LE(difference * 100, reference * percent);
}

static void expect_refused(struct __test_metadata *_metadata, struct perf_event_attr attr,
			   int leader, int expected)
{
	int fd = open_attr(attr, leader);
	int error = fd < 0 ? errno : 0;

	EXPECT_EQ(error, expected)
		TH_LOG("config %#llx, disabled %d", attr.config, attr.disabled);
	if (fd >= 0)
		close(fd);
}

/* The revisions of Krait share a PMU name, and differ in this event. */
static __u64 named_dtlb_access(const char *pmu_path)
{
	char path[PATH_MAX], text[32] = "";
	int fd;

	snprintf(path, sizeof(path), "%s/events/dtlb_access", pmu_path);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) < 0)
		ksft_perror(path);
	close(fd);

	return strtoull(text + strlen("event="), NULL, 0);
}

FIXTURE(region)
{
	const struct core *core;
	char path[64];
};

FIXTURE_SETUP(region)
{
	cpu_set_t cpus;
	int fd;

	for (size_t i = 0; i < ARRAY_SIZE(cores) && !self->core; i++) {
		snprintf(self->path, sizeof(self->path), DEVICES "/%s", cores[i].pmu);
		if (named_dtlb_access(self->path) == cores[i].dtlb_access)
			self->core = &cores[i];
	}
	if (!self->core)
		SKIP(return, "no Scorpion or Krait PMU");

	fd = open_event(CYCLES, -1);
	if (fd < 0 && (errno == EACCES || errno == EPERM))
		SKIP(return, "not permitted to count kernel mode; run as root");
	ASSERT_GE(fd, 0);
	close(fd);

	/* Stay on one PMU, so that what one event leaves behind meets the next. */
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	ASSERT_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);

	/* Take the page faults before anything is counted. */
	short_workload();
}

FIXTURE_TEARDOWN(region)
{
}

TEST_F(region, counts)
{
	__u64 cycles = count_alone(_metadata, CYCLES, workload);
	__u64 busy = count_alone(_metadata, self->core->dtlb_access, workload);
	__u64 brief = count_alone(_metadata, self->core->dtlb_access, short_workload);

	TH_LOG("%s: %llu cycles, %llu DTLB accesses, %llu for a 40th of the work",
	       self->core->pmu, cycles, busy, brief);
	EXPECT_GT(cycles, 0);
	EXPECT_GT(brief, 0);
	EXPECT_GT(busy, 10 * brief);
}

/* A count of zero is no failure: the loop does not cause most of these. */
TEST_F(region, named_events)
{
	char path[PATH_MAX], text[32];
	struct dirent *entry;
	int events = 0;
	DIR *dir;

	snprintf(path, sizeof(path), "%s/events", self->path);
	dir = opendir(path);
	ASSERT_TRUE(!!dir);

	while ((entry = readdir(dir))) {
		int fd;

		if (entry->d_name[0] == '.')
			continue;

		fd = openat(dirfd(dir), entry->d_name, O_RDONLY);
		memset(text, 0, sizeof(text));
		ASSERT_GT(read(fd, text, sizeof(text) - 1), 0);
		close(fd);
		ASSERT_EQ(strncmp(text, "event=", 6), 0);

		TH_LOG("%s: %llu", entry->d_name,
		       count_alone(_metadata, strtoull(text + 6, NULL, 0), short_workload));
		events++;
	}

	closedir(dir);
	EXPECT_GT(events, 0);
}

TEST_F(region, invalid_encodings)
{
	const __u64 configs[] = {
		0x10014,			/* no group 4 */
		0x10853,			/* group 3 has seven code bits */
		0x21010,			/* Venum has one region */
		0x30010, 0x40008, 0x50011,	/* no such prefix */
		0xff08, 0x110010,		/* too wide */
		self->core->bare_selector,
		self->core->missing_region,
	};

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		struct perf_event_attr attr = raw(configs[i]);

		expect_refused(_metadata, attr, -1, EINVAL);
		attr.disabled = 1;
		expect_refused(_metadata, attr, -1, EINVAL);
	}
}

TEST_F(region, no_bus_cycles)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_BUS_CYCLES,
	};

	expect_refused(_metadata, attr, -1, ENOENT);
}

TEST_F(region, two_codes_in_one_column)
{
	int leader = open_event(0x10010, -1);

	ASSERT_GE(leader, 0);
	expect_refused(_metadata, raw(0x10020), leader, EINVAL);
}

/*
 * The driver assumes that two counters can follow one column. If the hardware
 * feeds only one of them, or divides the events between them, this fails.
 */
TEST_F(region, shared_column)
{
	__u64 config = self->core->dtlb_access;
	__u64 alone = count_alone(_metadata, config, workload);
	int first = open_event(config, -1);
	int second = open_event(config, first);
	__u64 count;

	ASSERT_GE(second, 0);
	run(_metadata, first, workload);
	count = read_count(_metadata, first);
	expect_close(_metadata, "first counter", count, alone, OTHER_RUN);
	expect_close(_metadata, "second counter", read_count(_metadata, second), count, SAME_RUN);

	close(second);
	run(_metadata, first, workload);
	expect_close(_metadata, "alone again", read_count(_metadata, first), alone, OTHER_RUN);
}

/* The mode filter belongs to the counter, not to the column that it shares. */
TEST_F(region, shared_column_by_mode)
{
	struct perf_event_attr user = raw(self->core->dtlb_access), kernel = user;
	int all, user_fd, kernel_fd;
	__u64 in_user, in_kernel;

	user.exclude_kernel = 1;
	kernel.exclude_user = 1;
	if (!self->core->filters) {
		expect_refused(_metadata, user, -1, EINVAL);
		return;
	}

	all = open_event(self->core->dtlb_access, -1);
	user_fd = open_attr(user, all);
	kernel_fd = open_attr(kernel, all);
	ASSERT_GE(user_fd, 0);
	ASSERT_GE(kernel_fd, 0);

	run(_metadata, all, workload);
	in_user = read_count(_metadata, user_fd);
	in_kernel = read_count(_metadata, kernel_fd);
	EXPECT_GT(in_kernel, 0);
	EXPECT_GT(in_user, in_kernel);
	expect_close(_metadata, "user and kernel", in_user + in_kernel,
		     read_count(_metadata, all), SAME_RUN);
}

/* The driver assumes that a code left in one column does not affect another. */
TEST_F(region, stale_columns)
{
	__u64 config = self->core->dtlb_access;
	__u64 before = count_alone(_metadata, config, workload);

	/* Another code in each column of the same region, its own included. */
	for (int group = 0; group < 4; group++)
		count_alone(_metadata, 0x12020 + group, short_workload);

	expect_close(_metadata, "after other events", count_alone(_metadata, config, workload),
		     before, OTHER_RUN);
}

/* The driver assumes that it is told whenever the registers lose their contents. */
TEST_F(region, across_idle)
{
	__u64 config = self->core->dtlb_access;
	__u64 awake = count_alone(_metadata, config, workload);

	expect_close(_metadata, "with sleeps", count_alone(_metadata, config, sleepy_workload),
		     awake, OTHER_RUN);
}

/* Programming a Venum event turns the VFP on and off behind the task's back. */
TEST_F(region, venum_keeps_fp_state)
{
	int fd = open_event(VENUM_EVENT, -1);
	double sum = 0;

	if (!self->core->venum)
		SKIP(return, "no Venum region");
	ASSERT_GE(fd, 0);
	ASSERT_EQ(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	for (int i = 0; i < 16; i++)
		sum += usleep(1000) + 0.25;

	EXPECT_TRUE(sum == 4.0);
	TH_LOG("Venum event %#x: %llu", VENUM_EVENT, read_count(_metadata, fd));
}

TEST_HARNESS_MAIN
