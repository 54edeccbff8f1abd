// SPDX-License-Identifier: GPL-2.0
/* Count on each general and fixed counter of each box, and print how many there were. */
#include <err.h>
#include <glob.h>
#include <perf/cpumap.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/admin.h"
#include "lib/box.h"
#include "lib/witness.h"

#define ANY_COUNTER_EVENT	0x7a
#define FIXED_EVENT		0xff

/* Open the event once for each of the @counters. */
static int count_on(const char *pmu, const struct box *box, uint64_t config, uint64_t counters)
{
	int fds[64], used = __builtin_popcountll(counters);
	struct witness_record truth;
	uint64_t sum = 0;

	for (int i = 0; i < used; i++) {
		fds[i] = box_open(box, config, -1);
		box_enable(fds[i]);
	}
	for (int i = 0; i < used; i++) {
		box_disable(fds[i]);
		sum += box_read(fds[i]);
		close(fds[i]);
	}

	truth = witness_truth(box->witness, &(struct witness_event){ .control = config });
	if (truth.counters != counters || truth.count != sum || !sum)
		errx(1, "%s on CPU %d: %lu on counters %#lx, but the model has %lu on %#lx",
		     pmu, box->cpu, sum, counters, truth.count, truth.counters);
	return used;
}

static int count_in_box(const char *pmu, int cpu)
{
	struct box box = box_find(pmu, cpu);
	struct witness_box info;
	uint64_t fixed;

	box_pin(cpu);
	witness_box(box.witness, &info);
	fixed = witness_allowed(box.witness, &(struct witness_event){ .control = FIXED_EVENT });
	return count_on(pmu, &box, ANY_COUNTER_EVENT, (1UL << info.counters) - 1) +
	       (fixed >> info.counters ? count_on(pmu, &box, FIXED_EVENT, fixed) : 0);
}

int main(void)
{
	int counters = 0;
	glob_t pmus;

	if (glob(BOX_PMUS "/uncore_*", 0, NULL, &pmus))
		errx(1, "there is no uncore PMU");
	for (size_t i = 0; i < pmus.gl_pathc; i++) {
		const char *pmu = strrchr(pmus.gl_pathv[i], '/') + 1;
		struct perf_cpu_map *cpus;
		char list[256];

		if (strstr(pmu, "free_running"))
			continue;
		if (admin_read(list, sizeof(list), "%s/cpumask", pmus.gl_pathv[i]))
			errx(1, "%s has no cpumask", pmu);
		cpus = perf_cpu_map__new(strtok(list, "\n"));
		for (int n = 0; n < (int)perf_cpu_map__nr(cpus); n++)
			counters += count_in_box(pmu, perf_cpu_map__cpu(cpus, n).cpu);
		perf_cpu_map__put(cpus);
	}
	printf("%d\n", counters);
	return 0;
}
