// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <perf/cpumap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "admin.h"
#include "watch.h"

static int pmu_type(const char *pmu)
{
	char text[16];

	return admin_read(text, sizeof(text), WATCH_PMUS "/%s/type", pmu) ?: atoi(text);
}

static int open_event(struct perf_event_attr *attr, int cpu, int leader)
{
	int fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, -1, cpu, leader, 0);
	return fd < 0 ? -errno : fd;
}

static struct witness_record truth(const struct watch *watch)
{
	return witness_truth(watch->box, &(struct witness_event){ .control = watch->config });
}

int watch_open(struct watch *watch)
{
	int type = pmu_type(watch->pmu);
	struct perf_event_attr attr = {
		.type = type,
		.config = watch->config,
		.disabled = watch->disabled,
		.pinned = watch->pinned,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};

	if (type < 0)
		return type;

	watch->box = witness_find(watch->model_name ?: watch->pmu, watch->cpu);
	if (watch->box >= 0)
		watch->before = truth(watch);
	watch->opened_ns = witness_now_ns();
	memset(&watch->last, 0, sizeof(watch->last));

	watch->fd = open_event(&attr, watch->cpu, watch->leader ? *watch->leader : -1);
	if (watch->fd < 0)
		return watch->fd;

	/* The number of a PMU that has just gone can pass to another. */
	if (pmu_type(watch->pmu) != type) {
		close(watch->fd);
		return -ENOENT;
	}
	if (watch->box < 0)
		errx(1, "CPU %d has no %s, but its event opens", watch->cpu, watch->pmu);
	return 0;
}

int watch_open_clock(int cpu, int leader, uint64_t period_ns)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
	};

	return open_event(&attr, cpu, leader);
}

bool watch_read(struct watch *watch)
{
	bool free_running = (watch->config & 0xff) == 0xff && watch->config > 0xff;
	uint64_t least = truth(watch).count - watch->before.count, most;
	typeof(watch->last) earlier = watch->last;
	ssize_t size = read(watch->fd, &watch->last, sizeof(watch->last));
	struct witness_record after = truth(watch);

	if (!size && watch->pinned)
		return false;
	if (size != sizeof(watch->last))
		err(1, "read of %s gave %zd", watch->pmu, size);

	most = after.count - watch->before.count;
	watch->model_ns = after.running_ns - watch->before.running_ns;
	/* The model cannot tell when somebody is using such a counter. */
	if (free_running) {
		least = 0;
		most = 1 + witness_expected(watch->box,
					    &(struct witness_event){ .control = watch->config },
					    witness_now_ns() - watch->opened_ns);
		watch->model_ns = watch->last.running_ns;
	}
	if (least < earlier.count)
		least = earlier.count;

	if (watch->last.count < least || watch->last.count > most ||
	    watch->last.running_ns < earlier.running_ns ||
	    watch->last.running_ns > watch->last.enabled_ns)
		errx(1, "%s/%#lx/ on CPU %d: %lu, not %lu to %lu; ran %lu ns, then %lu of %lu",
		     watch->pmu, watch->config, watch->cpu, watch->last.count, least, most,
		     earlier.running_ns, watch->last.running_ns, watch->last.enabled_ns);
	return true;
}

bool watch_counts(struct watch *watch)
{
	uint64_t first;

	if (!watch_read(watch))
		return false;

	first = watch->last.count;
	for (int tries = 0; tries < 2000 && watch_read(watch); tries++) {
		if (watch->last.count > first)
			return true;
		usleep(1000);
	}
	return false;
}

bool watch_rests(struct watch *watch)
{
	typeof(watch->last) first;

	if (!watch_read(watch))
		return false;

	first = watch->last;
	usleep(30 * 1000);
	return watch_read(watch) && watch->last.count == first.count &&
	       watch->last.running_ns == first.running_ns;
}

static void try_box(const char *pmu, int cpu)
{
	struct watch watch = {
		.pmu = pmu,
		.cpu = cpu,
		.config = strstr(pmu, "free_running") ? 0x10ff : 0x01,
	};

	/* Diamond Rapids offers these on its first socket only. */
	if (cpu && strstr(pmu, "iio_free_running")) {
		if (watch_open(&watch) != -ENODEV)
			errx(1, "%s is not refused on CPU %d", pmu, cpu);
		return;
	}

	if (watch_open(&watch) || !watch_counts(&watch))
		errx(1, "%s does not count on CPU %d", pmu, cpu);
	close(watch.fd);
}

int watch_boxes(bool try)
{
	glob_t pmus = { };
	int boxes = 0;

	glob(WATCH_PMUS "/uncore_*", 0, NULL, &pmus);
	for (size_t i = 0; i < pmus.gl_pathc; i++) {
		struct perf_cpu_map *cpus;
		char list[256];

		if (admin_read(list, sizeof(list), "%s/cpumask", pmus.gl_pathv[i]))
			errx(1, "%s has no cpumask", pmus.gl_pathv[i]);
		list[strcspn(list, "\n")] = '\0';
		if (!*list)
			errx(1, "%s has no CPU", pmus.gl_pathv[i]);

		cpus = perf_cpu_map__new(list);
		for (int n = 0; n < (int)perf_cpu_map__nr(cpus); n++, boxes++) {
			if (try)
				try_box(strrchr(pmus.gl_pathv[i], '/') + 1,
					perf_cpu_map__cpu(cpus, n).cpu);
		}
		perf_cpu_map__put(cpus);
	}
	globfree(&pmus);
	return boxes;
}
