// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stress SECONDS SEED
 *
 * Threads open, group, multiplex, read and close random uncore events, valid
 * and invalid, while CPUs, sockets, PCI devices and the module come and go.
 * Every reading is checked against the model. The seed fixes the choices of
 * each thread, but not how the threads interleave.
 */
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "lib/admin.h"
#include "lib/watch.h"

#define USERS		3
#define SLOTS		10	/* events of one user */
#define MAX_NAMES	256
#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

enum tally {
	OPENED, GROUPED, REFUSED, INVALID, READ, COUNTED, MULTIPLEXED, TOGGLED, CLOSED, CARRY,
	CPU_CYCLE, SOCKET_CYCLE, UNBIND, REMOVAL, RELOAD, TALLIES
};

static const char *const tally_names[TALLIES] = {
	"opened", "grouped", "refused", "invalid", "read", "counted", "multiplexed", "toggled",
	"closed", "carry", "cpu_cycle", "socket_cycle", "unbind", "removal", "reload",
};

struct names {
	char *name[MAX_NAMES];
	int count;
};

struct slot {
	struct watch watch;
	bool open;
	int clock;	/* a software member of its group, or -1 */
};

static struct names pmus, devices;
static int cpus;
static bool can_unbind;
static atomic_ulong tallies[TALLIES];
static atomic_bool done, draining;
/* Most events go to this PMU and the next, so that they have to share counters. */
static atomic_int crowded;
static __thread unsigned int seed;

static int pick(int below)
{
	return rand_r(&seed) / 16 % below;
}

static bool one_in(int n)
{
	return !pick(n);
}

static void must(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s", what, strerror(-error));
}

static void close_slot(struct slot *slot)
{
	struct watch *watch = &slot->watch;

	/* Once the event has stopped, its reading has to be exact. */
	if (one_in(2))
		ioctl(watch->fd, PERF_EVENT_IOC_DISABLE, 0);
	if (watch_read(watch)) {
		tallies[COUNTED] += watch->last.count > 0;
		tallies[MULTIPLEXED] += watch->last.running_ns &&
					watch->last.running_ns < watch->last.enabled_ns;
	}
	close(watch->fd);
	slot->open = false;
	tallies[CLOSED]++;
}

/* The threshold makes the event differ from that of every other slot. */
static uint64_t pick_config(const char *pmu, int unique)
{
	/* The last can use only some counters of some boxes. */
	static const int events[] = { 0x01, 0x07, 0x08, 0x09, 0x0a, 0x12 };

	if (strstr(pmu, "free_running"))
		return 0x10ff;
	if (!unique && one_in(2))
		return 0xff;
	return events[pick(COUNT(events))] | (1 + unique) << 24;
}

static void open_slot(struct slot *slot, const struct slot *other, int unique)
{
	struct watch *watch = &slot->watch;
	int error;

	/* A software member stays when its group has gone, sometimes beyond the PMU. */
	if (slot->clock >= 0)
		close(slot->clock);
	slot->clock = -1;

	*watch = (struct watch){
		.pmu = pmus.name[one_in(4) ? pick(pmus.count) : (crowded + pick(2)) % pmus.count],
		.cpu = pick(cpus),
		.disabled = one_in(4),
	};
	if (other->open && one_in(2)) {
		watch->pmu = one_in(10) ? watch->pmu : other->watch.pmu;
		watch->cpu = other->watch.cpu;
		watch->leader = &other->watch.fd;
	} else if (one_in(8)) {
		slot->clock = watch_open_clock(watch->cpu, -1, 0);
		watch->leader = slot->clock >= 0 ? &slot->clock : NULL;
	} else {
		watch->pinned = one_in(10);
	}
	watch->config = pick_config(watch->pmu, unique);

	error = watch_open(watch);
	if (error && error != -EINVAL && error != -ENOENT && error != -ENODEV)
		must(error, watch->pmu);

	if (error == -ENOENT)
		usleep(20 * 1000);

	slot->open = !error;
	tallies[error ? REFUSED : watch->leader ? GROUPED : OPENED]++;
	if (!error && slot->clock < 0 && one_in(8))
		slot->clock = watch_open_clock(watch->cpu, watch->fd, 0);
}

static void open_invalid(void)
{
	struct watch watch = {
		.pmu = pmus.name[pick(pmus.count)],
		/* No box has this free running counter. */
		.config = 0xffff,
		.cpu = pick(cpus),
	};

	if (!watch_open(&watch))
		errx(1, "%s accepts a counter that it does not have", watch.pmu);
	tallies[INVALID]++;
}

static void use_slot(struct slot *slot)
{
	struct watch *watch = &slot->watch;
	int action = pick(12);

	if (action < 2) {
		close_slot(slot);
	} else if (action < 5) {
		ioctl(watch->fd, one_in(3) ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE,
		      one_in(2) ? PERF_IOC_FLAG_GROUP : 0);
		tallies[TOGGLED]++;
	} else if (action < 6 && !strstr(watch->pmu, "free_running")) {
		witness_carry(watch->box, WITNESS_ALL, pick(4));
		tallies[CARRY]++;
	} else {
		watch_read(watch);
		tallies[READ]++;
	}
}

static void close_slots(struct slot *slots)
{
	for (int i = 0; i < SLOTS; i++) {
		if (slots[i].open)
			close_slot(&slots[i]);
	}
}

static void run_user(int user)
{
	struct slot slots[SLOTS] = { [0 ... SLOTS - 1].clock = -1 };

	while (!done) {
		int i = pick(SLOTS);

		if (draining)
			close_slots(slots);
		else if (one_in(20))
			open_invalid();
		else if (slots[i].open)
			use_slot(&slots[i]);
		else
			open_slot(&slots[i], &slots[pick(SLOTS)], user * SLOTS + i);

		if (draining || one_in(8))
			usleep(pick(10 * 1000));
	}
	close_slots(slots);
}

static void pause_briefly(void)
{
	usleep(pick(200 * 1000));
}

static void set_online(int first, int last, bool online)
{
	int error;

	/* Hotplug is turned off while a PCI device is probed. */
	while ((error = admin_set_online(first, last, online)) == -EBUSY)
		usleep(1000);
	must(error, "CPU hotplug");
}

/* CPU 0 cannot go offline, so neither can the first of the two sockets. */
static void run_hotplug(void)
{
	for (bool socket = true; !done; socket = one_in(3)) {
		int first = socket ? cpus / 2 : 1 + pick(cpus - 1);
		int last = socket ? cpus - 1 : first;

		set_online(first, last, false);
		pause_briefly();
		set_online(first, last, true);
		tallies[socket ? SOCKET_CYCLE : CPU_CYCLE]++;
		pause_briefly();
	}
}

/* Take away one function, or that function of both sockets and with them their PMU. */
static void run_devices(void)
{
	while (!done) {
		int i = pick(devices.count);
		bool both = one_in(2);
		const char *first = devices.name[i];
		const char *twin = devices.name[(i + devices.count / 2) % devices.count];
		/* Unbinding fails where there is no driver, or the module is not loaded. */
		bool unbound = one_in(2) && !admin_set_bound(first, false);
		int (*set)(const char *, bool) = unbound ? admin_set_bound : admin_set_present;

		if (!unbound)
			must(set(first, false), "remove");
		if (both)
			set(twin, false);
		pause_briefly();
		if (both)
			must(set(twin, true), twin);
		must(set(first, true), first);
		tallies[unbound ? UNBIND : REMOVAL]++;
		pause_briefly();
	}
}

/* A reload takes long, so the users get a number of events between two, not a time. */
static void run_reloads(void)
{
	unsigned long due = 30;

	while (!done) {
		usleep(pick(1000 * 1000));
		crowded = pick(pmus.count);
		if (tallies[CLOSED] < due)
			continue;

		/* Open events pin the module. */
		draining = true;
		while (admin_unload_uncore())
			usleep(10 * 1000);
		draining = false;
		must(admin_load_uncore(), "load the module");
		tallies[RELOAD]++;
		due = tallies[CLOSED] + 100 + pick(800);
	}
}

static unsigned int first_seed;

static void *run_thread(void *arg)
{
	static void (*const admins[])(void) = { run_hotplug, run_devices, run_reloads };
	long number = (long)arg;

	seed = first_seed * 64 + number;
	if (number < USERS)
		run_user(number);
	else
		admins[number - USERS]();
	return NULL;
}

/* Bound to the driver, or one of the model's discovered units. */
static bool is_box_device(const char *path)
{
	char text[512];

	must(admin_read(text, sizeof(text), "%s/uevent", path), path);
	if (!strstr(text, "_uncore\n"))
		return strstr(text, "PCI_ID=8086:FF");

	can_unbind = true;
	return true;
}

static void find_names(struct names *names, const char *pattern, bool (*wanted)(const char *))
{
	glob_t paths = { };

	glob(pattern, 0, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc && names->count < MAX_NAMES; i++) {
		if (!wanted || wanted(paths.gl_pathv[i]))
			names->name[names->count++] = strdup(strrchr(paths.gl_pathv[i], '/') + 1);
	}
	globfree(&paths);
	if (!names->count)
		errx(1, "found nothing in %s", pattern);
}

static bool all_tried(void)
{
	for (int i = 0; i < TALLIES; i++) {
		if (!tallies[i] && (i != UNBIND || can_unbind))
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	pthread_t threads[USERS + 3];
	int boxes = watch_boxes(false);

	if (argc != 3)
		errx(2, "usage: stress SECONDS SEED");
	first_seed = strtoul(argv[2], NULL, 0);
	cpus = sysconf(_SC_NPROCESSORS_ONLN);
	find_names(&pmus, WATCH_PMUS "/uncore_*", NULL);
	find_names(&devices, "/sys/bus/pci/devices/*", is_box_device);

	for (size_t i = 0; i < COUNT(threads); i++)
		must(-pthread_create(&threads[i], NULL, run_thread, (void *)i), "start a thread");
	sleep(atoi(argv[1]));
	while (!all_tried())
		sleep(1);
	done = true;
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);

	/* After hotplug, PMUs are registered in the background. A change of device waits for it. */
	must(admin_set_present(devices.name[0], false), "remove");
	must(admin_set_present(devices.name[0], true), "rescan");

	/* Everything is back, so every box must be too, without a reload. */
	if (watch_boxes(true) != boxes)
		errx(1, "%d of %d boxes are left", watch_boxes(false), boxes);
	if (witness_stats(WITNESS_ALL).enabled)
		errx(1, "a counter is still enabled");

	printf("stress");
	for (int i = 0; i < TALLIES; i++)
		printf(" %s=%lu", tally_names[i], tallies[i]);
	printf("\n");
	return 0;
}
