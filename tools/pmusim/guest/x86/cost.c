// SPDX-License-Identifier: GPL-2.0
/*
 * What uncore operations cost. Prints "cost OPERATION ACCESSES INSTRUCTIONS" for
 * every repetition; pmusim/bench/uncore.py picks from them. Needs icount.
 */
#include <err.h>
#include <glob.h>
#include <stdint.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/box.h"
#include "lib/witness.h"

#define COUNTERS	4
#define REPEATS		5
#define MAX_BOXES	8192

static const char usage[] =
	"usage: cost box PMU              every operation, on CPU 0's box of four counters\n"
	"       cost machine              one event on every box\n"
	"       cost run NAME COMMAND...  a whole command";

struct cost {
	uint64_t accesses;
	uint64_t instructions;
};

/* Of the whole machine, since starting one box also writes the global control. */
static uint64_t accesses(void)
{
	struct witness_stats stats = witness_stats(WITNESS_ALL);

	return stats.reads + stats.writes;
}

static void begin(struct cost *cost)
{
	cost->accesses -= accesses();
	cost->instructions -= witness_instructions();
}

static void end(struct cost *cost)
{
	cost->instructions += witness_instructions();
	cost->accesses += accesses();
}

static void report(const char *operation, struct cost *cost)
{
	printf("cost %s %lu %lu\n", operation, cost->accesses, cost->instructions);
	*cost = (struct cost){};
}

#define MEASURE(operation, statement)		\
	do {					\
		struct cost cost = {};		\
						\
		begin(&cost);			\
		statement;			\
		end(&cost);			\
		report(operation, &cost);	\
	} while (0)

static void open_events(const struct box *box, int *fds, int count, bool grouped)
{
	for (int i = 0; i < count; i++)
		fds[i] = box_open(box, box_event(i), grouped && i ? fds[0] : -1);
}

static void enable_events(const int *fds, int count)
{
	for (int i = 0; i < count; i++)
		box_enable(fds[i]);
}

/* A leader goes last, as in perf. Its members would run without it. */
static void close_events(const int *fds, int count)
{
	for (int i = count - 1; i >= 0; i--)
		close(fds[i]);
}

static void measure_one_event(const struct box *box)
{
	int fd;

	MEASURE("open", fd = box_open(box, box_event(0), -1));
	MEASURE("enable", box_enable(fd));
	MEASURE("read", box_read(fd));
	MEASURE("disable", box_disable(fd));
	MEASURE("close", close(fd));
}

static void measure_ungrouped(const struct box *box)
{
	int fds[COUNTERS];

	open_events(box, fds, COUNTERS, false);
	MEASURE("enable-ungrouped", enable_events(fds, COUNTERS));
	close_events(fds, COUNTERS);
}

static void measure_group(const struct box *box)
{
	int fds[COUNTERS];

	MEASURE("open-group", open_events(box, fds, COUNTERS, true));
	MEASURE("group", box_enable(fds[0]); box_disable(fds[0]); close_events(fds, COUNTERS));
}

/*
 * A rotation happens in a timer interrupt. Poll for its accesses, and compare
 * the two turns of the loop that surround it with two undisturbed turns.
 */
static void measure_next_rotation(void)
{
	uint64_t before = accesses(), quiet = UINT64_MAX, at[3] = {};
	struct cost cost;
	bool seen = false;

	for (;;) {
		at[0] = at[1];
		at[1] = at[2];
		at[2] = witness_instructions();
		if (seen)
			break;
		if (at[2] - at[0] < quiet)
			quiet = at[2] - at[0];
		seen = accesses() != before;
	}

	cost.accesses = accesses() - before;
	cost.instructions = at[2] - at[0] - quiet;
	report("rotation", &cost);
}

static void measure_rotations(const struct box *box)
{
	int fds[2 * COUNTERS];

	open_events(box, fds, 2 * COUNTERS, false);
	enable_events(fds, 2 * COUNTERS);
	/* Rotations share the tick with RCU, which is still freeing the earlier events. */
	usleep(200 * 1000);
	for (int i = 0; i < 2 * COUNTERS; i++)
		measure_next_rotation();
	close_events(fds, 2 * COUNTERS);
}

/* For how long a running event misses counts when another starts and stops. */
static void measure_loss(const struct box *box)
{
	struct witness_event event = { .control = box_event(0) };
	struct witness_record truth;
	int fds[2];

	open_events(box, fds, 2, false);
	witness_reset();
	enable_events(fds, 2);
	box_disable(fds[1]);
	box_disable(fds[0]);
	truth = witness_truth(box->witness, &event);
	close_events(fds, 2);

	if (!truth.running_ns)
		errx(1, "the running event never counted");
	printf("blind %lu\n", truth.last_ns - truth.first_ns - truth.running_ns);
}

static void measure_box(const char *pmu)
{
	struct box box = box_find(pmu, 0);

	for (int i = 0; i < REPEATS; i++) {
		measure_one_event(&box);
		measure_ungrouped(&box);
		measure_group(&box);
		measure_loss(&box);
	}
	measure_rotations(&box);
}

/* Every box with programmable counters, CPU by CPU. */
static int find_boxes(struct box *boxes)
{
	int count = 0, cpus = sysconf(_SC_NPROCESSORS_ONLN);
	glob_t pmus;

	if (glob(BOX_PMUS "/uncore_*", 0, NULL, &pmus))
		errx(1, "there are no uncore PMUs");

	for (int cpu = 0; cpu < cpus; cpu++) {
		for (size_t i = 0; i < pmus.gl_pathc; i++) {
			const char *pmu = basename(pmus.gl_pathv[i]);

			if (strstr(pmu, "free_running") || witness_find(pmu, cpu) < 0)
				continue;
			if (count == MAX_BOXES)
				errx(1, "more than %d boxes", MAX_BOXES);
			boxes[count++] = box_find(pmu, cpu);
		}
	}

	globfree(&pmus);
	return count;
}

enum phase { OPEN, ENABLE, READ, DISABLE, CLOSE, PHASES };

static void perform(enum phase phase, const struct box *box, int *fd)
{
	if (phase == OPEN)
		*fd = box_open(box, 0x01, -1);
	else if (phase == ENABLE)
		box_enable(*fd);
	else if (phase == READ)
		box_read(*fd);
	else if (phase == DISABLE)
		box_disable(*fd);
	else
		close(*fd);
}

/* Like perf, move to each CPU in turn rather than interrupt it for every box. */
static void measure_phase(enum phase phase, const struct box *boxes, int *fds, int count)
{
	static const char *const names[] = { "open", "enable", "read", "disable", "close" };
	struct cost cost = {};

	for (int i = 0; i < count;) {
		int cpu = boxes[i].cpu;

		box_pin(cpu);
		begin(&cost);
		for (; i < count && boxes[i].cpu == cpu; i++)
			perform(phase, &boxes[i], &fds[i]);
		end(&cost);
	}
	report(names[phase], &cost);
}

static void measure_machine(void)
{
	static struct box boxes[MAX_BOXES];
	static int fds[MAX_BOXES];
	int count = find_boxes(boxes);

	printf("boxes %d\n", count);
	for (enum phase phase = OPEN; phase < PHASES; phase++)
		measure_phase(phase, boxes, fds, count);
}

static void run(char **command)
{
	pid_t child = fork();
	int status;

	if (!child) {
		execvp(command[0], command);
		err(1, "%s", command[0]);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(1, "%s failed", command[0]);
}

int main(int argc, char **argv)
{
	struct rlimit files = { 2 * MAX_BOXES, 2 * MAX_BOXES };
	static char output[1 << 16];

	/* Console interrupts must not land in a measurement. */
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	if (setrlimit(RLIMIT_NOFILE, &files))
		err(1, "raising the limit on open files");
	box_pin(0);

	if (argc == 3 && !strcmp(argv[1], "box"))
		measure_box(argv[2]);
	else if (argc == 2 && !strcmp(argv[1], "machine"))
		measure_machine();
	else if (argc > 3 && !strcmp(argv[1], "run"))
		MEASURE(argv[2], run(argv + 3));
	else
		errx(2, "%s", usage);
	return 0;
}
