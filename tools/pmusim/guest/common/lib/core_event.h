/* SPDX-License-Identifier: GPL-2.0-only */
/* Events through the bare system call, for tests of the perf core. Failures end the test. */
#ifndef PMUSIM_CORE_EVENT_H
#define PMUSIM_CORE_EVENT_H

#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PMUS		"/sys/bus/event_source/devices"
#define MS		1000000ULL

#define SOFTWARE(event, ...) \
	((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE, .config = (event), __VA_ARGS__ })
#define CLOCK(...)	SOFTWARE(PERF_COUNT_SW_CPU_CLOCK, __VA_ARGS__)

struct reading {
	uint64_t count, enabled, running;
};

static inline void shell(const char *format, ...)
{
	char command[256];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (system(command))
		errx(1, "failed: %s", command);
}

static inline int number_in(const char *folder, const char *name, const char *file)
{
	char path[128];
	FILE *stream;
	int number;

	snprintf(path, sizeof(path), "%s/%s/%s", folder, name, file);
	stream = fopen(path, "r");
	if (!stream || fscanf(stream, "%d", &number) != 1)
		err(1, "%s", path);
	fclose(stream);
	return number;
}

static inline void set_online(int cpu, bool online)
{
	char path[64];
	FILE *stream;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	stream = fopen(path, "w");
	if (!stream || fprintf(stream, "%d", online) < 0 || fclose(stream))
		err(1, "%s", path);
}

static inline void replug(int cpu)
{
	set_online(cpu, false);
	set_online(cpu, true);
}

static inline void pin(int cpu)
{
	cpu_set_t set = { };

	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "move to CPU %d", cpu);
}

static inline void spin(uint64_t ns)
{
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC, &start);
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while ((now.tv_sec - start.tv_sec) * 1000 * MS + now.tv_nsec - start.tv_nsec < ns);
}

static inline int open_flags(struct perf_event_attr attr, int pid, int cpu, int leader, int flags)
{
	int fd;

	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	fd = syscall(SYS_perf_event_open, &attr, pid, cpu, leader, flags);
	if (fd < 0)
		err(1, "open event %#llx of PMU %u", (unsigned long long)attr.config, attr.type);
	return fd;
}

static inline int open_cpu(struct perf_event_attr attr, int cpu, int leader)
{
	return open_flags(attr, -1, cpu, leader, 0);
}

static inline int open_self(struct perf_event_attr attr, int leader)
{
	return open_flags(attr, 0, -1, leader, 0);
}

static inline void set_enabled(int fd, bool enabled)
{
	if (ioctl(fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
		err(1, "enable or disable");
}

static inline struct reading take(int fd)
{
	struct reading reading;

	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		err(1, "read");
	return reading;
}

/* Whether the count goes up across a short sleep. */
static inline bool counts(int fd)
{
	uint64_t before = take(fd).count;

	usleep(5000);
	return take(fd).count > before;
}

#endif /* PMUSIM_CORE_EVENT_H */
