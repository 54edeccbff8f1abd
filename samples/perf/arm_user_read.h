/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Read a perf event of the calling thread without a system call, on ARMv7 and
 * arm64. Open the event with ARM_RDPMC in attr.config1 and map its first page.
 */
#ifndef ARM_USER_READ_H
#define ARM_USER_READ_H

#include <linux/perf_event.h>
#include <stdbool.h>

#define ARM_RDPMC		0x2
#define ARM_CYCLE_COUNTER	31

#ifdef __aarch64__
#define ARM_GET_PMSELR		"mrs %0, pmselr_el0"
#define ARM_SET_PMSELR		"msr pmselr_el0, %0"
#define ARM_GET_PMXEVCNTR	"mrs %0, pmxevcntr_el0"
#define ARM_GET_PMCCNTR		"mrs %0, pmccntr_el0"
#else
#define ARM_GET_PMSELR		"mrc p15, 0, %0, c9, c12, 5"
#define ARM_SET_PMSELR		"mcr p15, 0, %0, c9, c12, 5"
#define ARM_GET_PMXEVCNTR	"mrc p15, 0, %0, c9, c13, 2"
#define ARM_GET_PMCCNTR		"mrc p15, 0, %0, c9, c13, 0"
#endif

static inline __u32 arm_read_counter(unsigned long counter)
{
	unsigned long value, selected;

	if (counter == ARM_CYCLE_COUNTER) {
		asm volatile(ARM_GET_PMCCNTR : "=r" (value));
		return value;
	}

	/* Restore PMSELR: this may be a signal handler that interrupted a read. */
	asm volatile(ARM_GET_PMSELR : "=r" (selected));
	asm volatile(ARM_SET_PMSELR "; isb" : : "r" (counter));
	asm volatile(ARM_GET_PMXEVCNTR : "=r" (value));
	asm volatile(ARM_SET_PMSELR : : "r" (selected));
	return value;
}

/*
 * Return false if the counter is out of reach just now; use read() then.
 * The event must be 32 bits wide, which it is unless opened with "long".
 * On PMUv3, a call that is under way when the sysctl is cleared gets SIGILL.
 */
static inline bool arm_user_read(const struct perf_event_mmap_page *page, __u64 *count)
{
	__u32 seq, index;
	__u64 value;

	do {
		seq = __atomic_load_n(&page->lock, __ATOMIC_RELAXED);
		asm volatile("" : : : "memory");

		index = page->index;
		if (!page->cap_user_rdpmc || !index)
			return false;
		value = page->offset + (__s32)arm_read_counter(index - 1);

		asm volatile("" : : : "memory");
	} while (__atomic_load_n(&page->lock, __ATOMIC_RELAXED) != seq);

	*count = value;
	return true;
}

#endif /* ARM_USER_READ_H */
