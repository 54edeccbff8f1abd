// SPDX-License-Identifier: GPL-2.0
/* The steps for a 32-bit ARM CPU PMU: user access, and garbage in its registers. */
#include <err.h>
#include <string.h>

#include "arm_user_read.h"
#include "counting.h"
#include "replay.h"
#include "witness.h"

/* A slow interrupt would lower the sampling rate, and a throttled event does not count. */
void arch_begin(void)
{
	write_setting("/proc/sys/kernel/perf_cpu_time_max_percent", "0");
}

void arch_opened(struct slot *slot)
{
}

struct truth arch_truth(const struct slot *slot)
{
	return (struct truth){ .total = witness_instructions() };
}

void arch_work(uint64_t instructions)
{
	spin(instructions);
}

bool arch_read_page(const struct perf_event_mmap_page *page, uint64_t *count)
{
	return arm_user_read(page, count);
}

/* Read a register without asking the user page, as benchmarks do. */
static int do_peek(void)
{
	const char *name = word("register");
	uint64_t wide;
	uint32_t value;

	if (!strcmp(name, "pmccntr"))
		asm volatile(ARM_GET_PMCCNTR : "=r" (value));
	else if (!strcmp(name, "pmxevcntr"))
		arm_read_counter(0);
	else if (!strcmp(name, "pmevcntr0"))
		asm volatile("mrc p15, 0, %0, c14, c8, 0" : "=r" (value));
	else if (!strcmp(name, "pmccntr64"))
		asm volatile("mrrc p15, 0, %Q0, %R0, c9" : "=r" (wide));
	else
		errx(1, "no such register: %s", name);
	return 0;
}

static int do_user_access(void)
{
	return try_setting("/proc/sys/kernel/perf_user_access", word("level"));
}

static int do_scramble(void)
{
	witness_scramble_evcntcr();
	return 0;
}

const struct verb arch_verbs[] = {
	{ "peek", do_peek },
	{ "user-access", do_user_access, true },
	{ "scramble", do_scramble },
	{ }
};
