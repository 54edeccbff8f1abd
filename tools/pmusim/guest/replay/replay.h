/* SPDX-License-Identifier: GPL-2.0 */
/* What the shared part of replay and the part for each architecture offer each other. */
#ifndef PMUSIM_REPLAY_H
#define PMUSIM_REPLAY_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define PMUS		"/sys/bus/event_source/devices"
#define SLOTS		32
/* The result of a step whose event is not open. */
#define NO_EVENT	1

struct slot {
	bool open;
	int fd;
	struct perf_event_attr attr;
	struct perf_event_mmap_page *page;
	int box;		/* the uncore model's, or -1 */
};

/* The witness's total for an event: counts on x86, this CPU's instructions on ARM. */
struct truth {
	uint64_t total;
	uint64_t running_ns;
};

struct verb {
	const char *name;
	int (*run)(void);	/* returns 0, -errno or NO_EVENT */
	bool privileged;	/* runs as root even after "user id=1000" */
};

/* The value of "@key=" in the current step; 0 or "" without one. */
int64_t number(const char *key);
const char *word(const char *key);

/* Report something beside the step's result. */
void annotate(const char *key, int64_t value);

int try_setting(const char *path, const char *text);

/* Return to the CPU that hotplug has driven the task from, or settle on CPU 0. */
void repin(void);

/* Each architecture has these. */
extern const struct verb arch_verbs[];
void arch_begin(void);
void arch_opened(struct slot *slot);
struct truth arch_truth(const struct slot *slot);
/* Give the events @amount of work to count: microseconds on x86, instructions on ARM. */
void arch_work(uint64_t amount);
/* Read as the user page says. Returns false if it says to use read(). */
bool arch_read_page(const struct perf_event_mmap_page *page, uint64_t *count);

#endif
