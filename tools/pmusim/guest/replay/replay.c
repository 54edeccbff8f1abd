// SPDX-License-Identifier: GPL-2.0
/*
 * replay FILE: carry out one step for each line, such as "ioctl slot=2 request=enable", and
 * print what came of it. It judges nothing: pmusim/differential writes the steps and does that.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "replay.h"

#define SELF		"/proc/self/exe"
#define STATE_FD	100
#define TIMES		(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* It lives in a file, to outlast an exec. */
static struct {
	long next_step;
	int cpu;
	uid_t user;
	struct slot slots[SLOTS];
} *state;

struct reading {
	int size;
	uint64_t count, enabled_ns, running_ns;
	struct truth before, after;
};

static char step[512];
static const char *script;
static sigjmp_buf on_signal;

const char *word(const char *key)
{
	static char value[64];
	size_t length = strlen(key);

	value[0] = '\0';
	for (const char *at = strchr(step, ' '); at; at = strchr(at + 1, ' ')) {
		if (!strncmp(at + 1, key, length) && at[length + 1] == '=' &&
		    sscanf(at + length + 2, "%63s", value) == 1)
			break;
	}
	return value;
}

int64_t number(const char *key)
{
	return strtoll(word(key), NULL, 0);
}

void annotate(const char *key, int64_t value)
{
	printf("note %s %lld\n", key, (long long)value);
}

static int result_of(long returned)
{
	return returned < 0 ? -errno : 0;
}

int try_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY), result;

	if (fd < 0)
		return -errno;
	result = result_of(write(fd, text, strlen(text)));
	close(fd);
	return result;
}

static const char *pmu_file(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), PMUS "/%s/%s", word("pmu"), name);
	return path;
}

static struct slot *slot_of(const char *key)
{
	uint64_t index = number(key);

	if (index >= SLOTS)
		errx(1, "no such slot: %s", step);
	return &state->slots[index];
}

static int pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		return -errno;
	state->cpu = cpu;
	return 0;
}

void repin(void)
{
	if (pin(state->cpu))
		pin(0);
}

static struct reading take_reading(const struct slot *slot)
{
	struct reading reading = { .before = arch_truth(slot) };
	uint64_t values[3 + SLOTS] = { };

	reading.size = read(slot->fd, values, sizeof(values));
	if (reading.size < 0)
		reading.size = -errno;
	reading.after = arch_truth(slot);
	/* Only a leader has the group format, and comes first in it. */
	reading.count = values[slot->attr.read_format & PERF_FORMAT_GROUP ? 3 : 0];
	reading.enabled_ns = values[1];
	reading.running_ns = values[2];
	return reading;
}

static void print_reading(const struct slot *slot, const struct reading *reading)
{
	const unsigned long long fields[] = {
		reading->count, reading->enabled_ns, reading->running_ns,
		reading->before.total, reading->after.total, reading->after.running_ns,
	};

	printf("reading %d %d %llu %llu %llu %llu %llu %llu\n", (int)(slot - state->slots),
	       reading->size, fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]);
}

/* Read every event before and after @action. Printing waits, so that it is not counted. */
static int between_readings(int (*action)(void))
{
	static struct reading readings[2][SLOTS];
	int result = 0;

	for (int pass = 0; pass < 2; pass++) {
		if (pass)
			result = action();
		for (int i = 0; i < SLOTS; i++) {
			if (state->slots[i].open)
				readings[pass][i] = take_reading(&state->slots[i]);
		}
	}
	for (int i = 0; i < SLOTS; i++) {
		for (int pass = 0; pass < 2 && state->slots[i].open; pass++)
			print_reading(&state->slots[i], &readings[pass][i]);
	}
	annotate("cpu", state->cpu);
	return result;
}

static int do_open(void)
{
	struct slot *slot = slot_of("slot"), *leader = *word("leader") ? slot_of("leader") : NULL;
	int cpu = *word("cpu") ? number("cpu") : -1;
	FILE *type;

	if (leader && !leader->open)
		return NO_EVENT;
	slot->attr = (struct perf_event_attr) {
		.size = sizeof(slot->attr),
		.config = number("config"),
		.config1 = number("config1"),
		.config2 = number("config2"),
		.sample_period = number("period"),
		.read_format = TIMES | (number("group_format") ? PERF_FORMAT_GROUP : 0),
		.disabled = number("disabled"),
		.pinned = number("pinned"),
		.inherit = number("inherit"),
		.enable_on_exec = number("enable_on_exec"),
		.remove_on_exec = number("remove_on_exec"),
		.exclude_kernel = number("exclude_kernel"),
	};

	type = fopen(pmu_file("type"), "r");
	if (!type)
		return -errno;
	if (fscanf(type, "%u", &slot->attr.type) != 1)
		err(1, "%s", pmu_file("type"));
	fclose(type);

	slot->fd = syscall(SYS_perf_event_open, &slot->attr, cpu < 0 ? 0 : -1, cpu,
			   leader ? leader->fd : -1, 0);
	if (slot->fd < 0)
		return -errno;
	slot->open = true;
	arch_opened(slot);
	return 0;
}

static int close_slot(struct slot *slot)
{
	if (!slot->open)
		return NO_EVENT;
	if (slot->page)
		munmap(slot->page, getpagesize());
	slot->page = NULL;
	slot->open = false;
	return result_of(close(slot->fd));
}

static int do_close(void)
{
	return close_slot(slot_of("slot"));
}

static int do_close_all(void)
{
	for (int i = 0; i < SLOTS; i++)
		close_slot(&state->slots[i]);
	return 0;
}

static int send_request(void)
{
	unsigned long flags = number("group") ? PERF_IOC_FLAG_GROUP : 0;
	uint64_t period = number("period");
	int fd = slot_of("slot")->fd;
	const char *request = word("request");

	if (!strcmp(request, "enable"))
		return result_of(ioctl(fd, PERF_EVENT_IOC_ENABLE, flags));
	if (!strcmp(request, "disable"))
		return result_of(ioctl(fd, PERF_EVENT_IOC_DISABLE, flags));
	if (!strcmp(request, "reset"))
		return result_of(ioctl(fd, PERF_EVENT_IOC_RESET, flags));
	if (!strcmp(request, "refresh"))
		return result_of(ioctl(fd, PERF_EVENT_IOC_REFRESH, 0));
	if (!strcmp(request, "period"))
		return result_of(ioctl(fd, PERF_EVENT_IOC_PERIOD, &period));
	errx(1, "no such request: %s", step);
}

static int do_ioctl(void)
{
	if (!slot_of("slot")->open)
		return NO_EVENT;
	return strcmp(word("request"), "reset") ? send_request() : between_readings(send_request);
}

static int do_read(void)
{
	struct slot *slot = slot_of("slot");
	struct reading reading;

	if (!slot->open)
		return NO_EVENT;
	reading = take_reading(slot);
	print_reading(slot, &reading);
	return 0;
}

static int do_read_page(void)
{
	struct slot *slot = slot_of("slot");
	struct reading before, after;
	uint64_t count;
	bool direct;

	if (!slot->open)
		return NO_EVENT;
	if (!slot->page) {
		void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, slot->fd, 0);

		if (page == MAP_FAILED)
			return -errno;
		slot->page = page;
	}
	before = take_reading(slot);
	direct = arch_read_page(slot->page, &count);
	after = take_reading(slot);
	print_reading(slot, &before);
	print_reading(slot, &after);
	if (direct)
		annotate("direct", count);
	return 0;
}

static int work(void)
{
	arch_work(number("work"));
	return 0;
}

static int do_watch(void)
{
	arch_work(number("settle"));
	return between_readings(work);
}

static int work_in_child(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		if (number("exec"))
			_exit(execl(SELF, "replay", "--work", word("work"), NULL));
		_exit(work());
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return -errno;
	return status ? -ECHILD : 0;
}

static int do_fork(void)
{
	return between_readings(work_in_child);
}

/* The new program reports the result. */
static int do_exec(void)
{
	fflush(stdout);
	return result_of(execl(SELF, "replay", "--resume", script, NULL));
}

static int do_sleep(void)
{
	return result_of(usleep(number("us")));
}

static int do_move(void)
{
	return pin(number("cpu"));
}

static int do_user(void)
{
	state->user = number("id");
	return 0;
}

static int do_hotplug(void)
{
	char path[PATH_MAX];
	int result;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", (int)number("cpu"));
	result = try_setting(path, word("online"));
	repin();
	return result;
}

static int do_interval(void)
{
	const char *path = pmu_file("perf_event_mux_interval_ms");

	return try_setting(path, word("ms"));
}

static const struct verb verbs[] = {
	{ "open", do_open },
	{ "close", do_close },
	{ "close-all", do_close_all },
	{ "ioctl", do_ioctl },
	{ "read", do_read },
	{ "read-page", do_read_page },
	{ "watch", do_watch },
	{ "sleep", do_sleep },
	{ "user", do_user },
	{ "fork", do_fork, true },
	{ "exec", do_exec, true },
	{ "move", do_move, true },
	{ "hotplug", do_hotplug, true },
	{ "interval", do_interval, true },
	{ }
};

static const struct verb *find_verb(const struct verb *verb)
{
	size_t length = strcspn(step, "\n ");

	for (; verb->name; verb++) {
		if (strlen(verb->name) == length && !strncmp(verb->name, step, length))
			return verb;
	}
	return NULL;
}

static void leave_step(int signal)
{
	siglongjmp(on_signal, signal);
}

static void run_step(void)
{
	const struct verb *verb = find_verb(verbs) ?: find_verb(arch_verbs);
	int signal, result;
	uid_t user;

	if (!verb)
		errx(1, "no such verb: %s", step);
	user = verb->privileged ? 0 : state->user;
	if (geteuid() != user && seteuid(user))
		err(1, "becoming user %d", user);

	signal = sigsetjmp(on_signal, 1);
	if (signal) {
		printf("result SIG%s\n", sigabbrev_np(signal));
		return;
	}
	result = verb->run();
	printf("result %s\n", result < 0 ? strerrorname_np(-result) : result ? "no-event" : "ok");
}

static void map_state(bool fresh)
{
	if (fresh) {
		int fd = open("/tmp", O_TMPFILE | O_RDWR, 0600);

		if (fd < 0 || ftruncate(fd, sizeof(*state)) || dup2(fd, STATE_FD) < 0)
			err(1, "making the state");
		close(fd);
	}
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED, STATE_FD, 0);
	if (state == MAP_FAILED)
		err(1, "mapping the state");
	for (int i = 0; i < SLOTS; i++)
		state->slots[i].page = NULL;
}

int main(int argc, char **argv)
{
	static char output[1 << 16];
	bool resume = argc == 3 && !strcmp(argv[1], "--resume");
	FILE *steps;

	if (argc == 3 && !strcmp(argv[1], "--work")) {
		arch_work(strtoull(argv[2], NULL, 0));
		return 0;
	}
	if (argc != 2 && !resume)
		errx(2, "usage: replay FILE");

	script = argv[argc - 1];
	steps = fopen(script, "re");
	if (!steps)
		err(1, "%s", script);
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	signal(SIGILL, leave_step);
	signal(SIGBUS, leave_step);
	signal(SIGSEGV, leave_step);

	map_state(!resume);
	if (resume) {
		puts("result ok");
		fseek(steps, state->next_step, SEEK_SET);
	} else {
		repin();
		arch_begin();
	}
	while (fgets(step, sizeof(step), steps)) {
		state->next_step += strlen(step);
		run_step();
	}
	return 0;
}
