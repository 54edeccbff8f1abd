// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Count the cycles and instructions of a piece of this program, on ARMv7 and
 * arm64. It reads the counters directly where it may, and with read() if not.
 *
 *	cc -O2 -o arm_self_count arm_self_count.c
 *	sysctl kernel.perf_user_access=1	# 2 on ARMv7, and run it as root
 *	./arm_self_count
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arm_user_read.h"

struct counter {
	int fd;
	struct perf_event_mmap_page *page;
	bool user_only;
	bool used_syscall;
};

/* An event counts on one kind of core only, and there may be several kinds. */
static int stay_on_this_cpu(void)
{
	int cpu = sched_getcpu();
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");

	return cpu;
}

static struct counter counter_open(__u64 config)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = config,
		.config1 = ARM_RDPMC,
		.pinned = 1,	/* Fail rather than count part of the time. */
	};
	struct counter counter = { .fd = -1 };
	int cpu = stay_on_this_cpu();

	/* Some cores cannot exclude the kernel. */
	for (int attempt = 0; attempt < 2 && counter.fd < 0; attempt++) {
		counter.user_only = attempt == 0;
		attr.exclude_kernel = counter.user_only;
		attr.exclude_hv = counter.user_only;
		counter.fd = syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	}
	if (counter.fd < 0)
		err(1, "perf_event_open");

	counter.page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, counter.fd, 0);
	if (counter.page == MAP_FAILED)
		err(1, "mmap");

	return counter;
}

static __u64 counter_read(struct counter *counter)
{
	__u64 count;

	if (arm_user_read(counter->page, &count))
		return count;

	counter->used_syscall = true;
	if (read(counter->fd, &count, sizeof(count)) != sizeof(count))
		errx(1, "no hardware counter is free");

	return count;
}

static void measure(const char *name, __u64 config, void (*region)(void))
{
	struct counter counter = counter_open(config);
	__u64 start, end;

	start = counter_read(&counter);
	region();
	end = counter_read(&counter);

	printf("%s: %llu (%s, %s)\n", name, end - start,
	       counter.user_only ? "user mode" : "all modes",
	       counter.used_syscall ? "read()" : "direct");

	munmap(counter.page, getpagesize());
	close(counter.fd);
}

/* The code to measure: 100000 turns of a loop of two instructions. */
static void count_down(void)
{
	unsigned long turns = 100000;

	asm volatile("1: subs %0, %0, #1; bne 1b" : "+r" (turns) : : "cc");
}

int main(void)
{
	measure("cycles", PERF_COUNT_HW_CPU_CYCLES, count_down);
	measure("instructions", PERF_COUNT_HW_INSTRUCTIONS, count_down);
	return 0;
}
