// SPDX-License-Identifier: GPL-2.0
/*
 * Check the Intel uncore PMUs of the machine at hand. Run as root, on an idle machine.
 *
 * UNCORE_STREAM_MIB sets the size of the memory stream, which must be several times that of the
 * last-level cache. See Documentation/admin-guide/perf/intel-uncore.rst.
 */
#define _GNU_SOURCE
#define __SANE_USERSPACE_TYPES__
#include <libgen.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "kselftest_harness.h"
#include "uncore_sysfs.h"

#define MIB			(1024UL * 1024)
#define CACHE_LINE		64
#define DEFAULT_STREAM_MIB	2048
#define MAX_COUNTERS		8
#define MAX_CHANNELS		512

/* Below this many counts, a comparison says nothing. */
#define SIGNIFICANT		10000

#define MODEL(family, model)	((family) << 8 | (model))
#define ANY_MODEL		0
#define SANDYBRIDGE_X		MODEL(6, 0x2d)
#define IVYBRIDGE_X		MODEL(6, 0x3e)
#define SKYLAKE_X		MODEL(6, 0x55)
#define ICELAKE_X		MODEL(6, 0x6a)
#define SAPPHIRERAPIDS_X	MODEL(6, 0x8f)
#define DIAMONDRAPIDS_X		MODEL(19, 0x01)

#define EVENT(code, umask, umask_ext)	((code) | (umask) << 8 | (__u64)(umask_ext) << 32)
#define EVENT_EXTENSION			0x200000

static int cpu_model(void)
{
	FILE *cpuinfo = fopen("/proc/cpuinfo", "r");
	int family = 0, model = 0;
	char line[256];

	if (!cpuinfo)
		return 0;
	while (fgets(line, sizeof(line), cpuinfo) && sscanf(line, "model : %d", &model) != 1) {
		if (!strncmp(line, "cpu family", 10))
			family = atoi(strchr(line, ':') + 1);
	}
	fclose(cpuinfo);
	return MODEL(family, model);
}

static char skip_reason[64];

/* Find the PMUs of @unit on a CPU of @model, or put in skip_reason why a test cannot run. */
static bool available(int model, const char *unit, glob_t *pmus)
{
	if (model != ANY_MODEL && model != cpu_model())
		sprintf(skip_reason, "not CPU family %d model %#x", model >> 8, model & 0xff);
	else if (!find_pmus(unit, pmus))
		sprintf(skip_reason, "no uncore_%s PMU", unit);
	else if (geteuid())
		sprintf(skip_reason, "uncore events need root");
	else
		return true;
	return false;
}

static int first_cpu(const char *pmu)
{
	return atoi(pmu_read(pmu, "", "cpumask"));
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static bool within_percent(__u64 a, __u64 b, int percent)
{
	return llabs((__s64)(a - b)) * 100 <= (a > b ? a : b) * percent;
}

static size_t stream_mib(void)
{
	const char *size = getenv("UNCORE_STREAM_MIB");

	return size ? strtoul(size, NULL, 0) : DEFAULT_STREAM_MIB;
}

static const char *map_stream(struct __test_metadata *_metadata)
{
	const char *stream = mmap(NULL, stream_mib() * MIB, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	ASSERT_NE(MAP_FAILED, stream)
		TH_LOG("cannot map UNCORE_STREAM_MIB=%zu: %m", stream_mib());
	return stream;
}

static void read_stream(const char *stream)
{
	size_t size = stream_mib() * MIB;

	for (size_t i = 0; i < size; i += CACHE_LINE)
		asm volatile("" : : "r" (stream[i]));
}

/*
 * Count @n events as one group, so that they all see the same traffic: half a second of the
 * stream. Return the number that opened.
 */
static int count_group(struct __test_metadata *_metadata, const char *pmu,
		       const __u64 *configs, __u64 *counts, int n)
{
	const char *stream = map_stream(_metadata);
	int fds[MAX_COUNTERS], opened;
	double start;

	for (opened = 0; opened < n; opened++) {
		struct perf_event_attr attr = raw_event(pmu, configs[opened]);

		attr.disabled = !opened;
		fds[opened] = open_event(&attr, first_cpu(pmu), opened ? fds[0] : -1);
		if (fds[opened] < 0)
			break;
	}
	if (!opened)
		return 0;

	ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0);
	for (start = seconds(); seconds() - start < 0.5;)
		read_stream(stream);
	ioctl(fds[0], PERF_EVENT_IOC_DISABLE, 0);

	for (int i = 0; i < opened; i++) {
		counts[i] = read_event(fds[i]).count;
		TH_LOG("%s config=%#llx: %llu", pmu + strlen(PMU_ROOT), configs[i],
		       counts[i]);
		close(fds[i]);
	}
	return opened;
}

TEST(named_events_open)
{
	glob_t pmus, events;
	struct list cpus;
	int checked = 0;

	if (!available(ANY_MODEL, "*", &pmus))
		SKIP(return, "%s", skip_reason);
	if (glob(PMU_ROOT "uncore*/events/*", 0, NULL, &events))
		SKIP(return, "no uncore PMU has named events");

	for (size_t i = 0; i < events.gl_pathc; i++) {
		char *name = strrchr(events.gl_pathv[i], '/') + 1;
		char *pmu = dirname(dirname(events.gl_pathv[i]));
		struct perf_event_attr attr;

		if (strchr(name, '.'))	/* .scale and .unit */
			continue;

		ASSERT_TRUE(named_event(pmu, name, &attr))
			TH_LOG("%s: %s does not fit the formats", pmu, name);

		pmu_cpus(pmu, &cpus);
		for (int c = 0; c < cpus.count; c++, checked++) {
			int fd = open_event(&attr, cpus.items[c], -1);

			/* Diamond Rapids offers these on its first package only. */
			if (fd < 0 && errno == ENODEV && c && strstr(pmu, "iio_free_running"))
				continue;

			EXPECT_NE(0, read_event(fd).running_ns)
				TH_LOG("%s: %s on CPU %d does not %s", pmu, name, cpus.items[c],
				       fd < 0 ? "open" : "run");
			close(fd);
		}
	}
	TH_LOG("opened %d events on %zu PMUs", checked, pmus.gl_pathc);
}

static double total_mib(const int *fds, const double *scales, int n)
{
	double mib = 0;

	for (int i = 0; i < n; i++)
		mib += read_event(fds[i]).count * scales[i];
	return mib;
}

TEST(stream_shows_in_cas_count_rd)
{
	double scales[MAX_CHANNELS], start, elapsed, before, busy, idle;
	int fds[MAX_CHANNELS], n = 0;
	const char *stream;
	struct list cpus;
	glob_t pmus;

	if (!available(ANY_MODEL, "imc", &pmus))
		SKIP(return, "%s", skip_reason);
	if (!*pmu_read(pmus.gl_pathv[0], "events/", "cas_count_rd"))
		SKIP(return, "uncore_imc has no cas_count_rd");

	stream = map_stream(_metadata);
	for (size_t i = 0; i < pmus.gl_pathc; i++) {
		const char *pmu = pmus.gl_pathv[i];
		struct perf_event_attr attr;

		ASSERT_TRUE(named_event(pmu, "cas_count_rd", &attr));
		ASSERT_STREQ("MiB", pmu_read(pmu, "events/", "cas_count_rd.unit"));
		pmu_cpus(pmu, &cpus);
		for (int c = 0; c < cpus.count; c++, n++) {
			ASSERT_LT(n, MAX_CHANNELS);
			scales[n] = atof(pmu_read(pmu, "events/", "cas_count_rd.scale"));
			fds[n] = open_event(&attr, cpus.items[c], -1);
			ASSERT_GE(fds[n], 0);
		}
	}

	/* One pass and a second of rest, then as long again for the background traffic. */
	start = seconds();
	before = total_mib(fds, scales, n);
	read_stream(stream);
	sleep(1);
	elapsed = seconds() - start;
	busy = total_mib(fds, scales, n) - before;
	usleep(elapsed * 1e6);
	idle = total_mib(fds, scales, n) - before - busy;

	TH_LOG("read %zu MiB; %d channels counted %.1f MiB, and %.1f MiB at rest",
	       stream_mib(), n, busy, idle);
	/* Some lines are still cached. Twice or half the bytes per CAS is well outside. */
	EXPECT_TRUE(busy - idle > 0.7 * stream_mib());
	EXPECT_TRUE(busy - idle < 1.3 * stream_mib());
}

/*
 * Two encodings that differ only in bits whose place or existence no public register description
 * confirms. If the bits do not reach the hardware, both count the same.
 */
FIXTURE(extension) {};
FIXTURE_SETUP(extension) {}
FIXTURE_TEARDOWN(extension) {}

FIXTURE_VARIANT(extension) {
	int model;
	const char *unit;
	__u64 configs[2];
};

/* Cycles in frequency transitions, and all cycles */
FIXTURE_VARIANT_ADD(extension, snbep_pcu) {
	SANDYBRIDGE_X, "pcu", { EVENT_EXTENSION, 0x00 }
};

/* Cycles in package C0, and an unused event number */
FIXTURE_VARIANT_ADD(extension, ivbep_pcu) {
	IVYBRIDGE_X, "pcu", { EVENT_EXTENSION | 0x2a, 0x2a }
};

/* Received data responses: those with one opcode, and all */
FIXTURE_VARIANT_ADD(extension, skx_upi) {
	SKYLAKE_X, "upi", { EVENT(0x05, 0xfc, 1), EVENT(0x05, 0xfc, 0) }
};

FIXTURE_VARIANT_ADD(extension, icx_upi) {
	ICELAKE_X, "upi", { EVENT(0x05, 0xfc, 1), EVENT(0x05, 0xfc, 0) }
};

FIXTURE_VARIANT_ADD(extension, spr_upi) {
	SAPPHIRERAPIDS_X, "upi", { EVENT(0x05, 0xfc, 1), EVENT(0x05, 0xfc, 0) }
};

/* Misses of data reads, and of code reads */
FIXTURE_VARIANT_ADD(extension, dmr_cbo) {
	DIAMONDRAPIDS_X, "cbo", { EVENT(0x35, 0x02, 0xc2200), EVENT(0x35, 0x02, 0xc0a00) }
};

/* Data transactions, and the same with nothing selected in the upper half */
FIXTURE_VARIANT_ADD(extension, dmr_ula) {
	DIAMONDRAPIDS_X, "ula", { EVENT(0x09, 0xfd, 0x31007f), EVENT(0x09, 0xfd, 0) }
};

TEST_F(extension, selects_another_event)
{
	__u64 counts[2];
	glob_t pmus;
	int opened;

	if (!available(variant->model, variant->unit, &pmus))
		SKIP(return, "%s", skip_reason);

	opened = count_group(_metadata, pmus.gl_pathv[0], variant->configs, counts, 2);
	if (!opened && errno == EOPNOTSUPP)
		SKIP(return, "the extension bit is locked on this part");
	ASSERT_EQ(2, opened);
	if (counts[0] + counts[1] < SIGNIFICANT)
		SKIP(return, "too little traffic in this unit");

	EXPECT_FALSE(within_percent(counts[0], counts[1], 1));
}

/* If the driver is wrong about the distance between controls, some counters miss the clock. */
FIXTURE(controls) {};
FIXTURE_SETUP(controls) {}
FIXTURE_TEARDOWN(controls) {}

FIXTURE_VARIANT(controls) {
	int model;
	const char *unit;
	__u64 clock;
	int counters;
};

FIXTURE_VARIANT_ADD(controls, skx_upi) { SKYLAKE_X, "upi", EVENT(0x01, 0x00, 0), 4 };
FIXTURE_VARIANT_ADD(controls, icx_upi) { ICELAKE_X, "upi", EVENT(0x01, 0x00, 0), 4 };
FIXTURE_VARIANT_ADD(controls, dmr_cbo) { DIAMONDRAPIDS_X, "cbo", EVENT(0x01, 0x01, 0), 4 };
FIXTURE_VARIANT_ADD(controls, dmr_hamvf) { DIAMONDRAPIDS_X, "hamvf", EVENT(0x01, 0x00, 0), 4 };
FIXTURE_VARIANT_ADD(controls, dmr_ula) { DIAMONDRAPIDS_X, "ula", EVENT(0x01, 0x00, 0), 4 };
FIXTURE_VARIANT_ADD(controls, dmr_imc) { DIAMONDRAPIDS_X, "imc", EVENT(0x01, 0x01, 0), 8 };

TEST_F(controls, all_count_the_clock)
{
	__u64 configs[MAX_COUNTERS], counts[MAX_COUNTERS];
	int n = variant->counters;
	glob_t pmus;

	if (!available(variant->model, variant->unit, &pmus))
		SKIP(return, "%s", skip_reason);

	for (int i = 0; i < n; i++)
		configs[i] = variant->clock;

	ASSERT_EQ(n, count_group(_metadata, pmus.gl_pathv[0], configs, counts, n));
	EXPECT_GT(counts[0], SIGNIFICANT);
	for (int i = 1; i < n; i++)
		EXPECT_TRUE(within_percent(counts[0], counts[i], 5));
}

/*
 * The driver takes the iMC control to be 32 bits wide, and refuses a threshold that reaches bit 32.
 * Where the threshold starts is not public. A clock adds one per cycle, so with bit 24 set it keeps
 * counting if that is a threshold of one, and stops if it is a threshold of two.
 */
TEST(dmr_imc_threshold)
{
	const __u64 clock = EVENT(0x01, 0x01, 0);
	const __u64 configs[] = { clock, clock | 1 << 23, clock | 1 << 24, clock | 1ULL << 32 };
	__u64 counts[ARRAY_SIZE(configs)];
	glob_t pmus;

	if (!available(DIAMONDRAPIDS_X, "imc", &pmus))
		SKIP(return, "%s", skip_reason);

	ASSERT_EQ(3, count_group(_metadata, pmus.gl_pathv[0], configs, counts, 4));
	ASSERT_GT(counts[0], SIGNIFICANT);
	TH_LOG("the threshold starts at %s",
	       within_percent(counts[0], counts[2], 1) ? "bit 24" :
	       within_percent(counts[0], counts[1], 1) ? "bit 23" : "neither bit 23 nor bit 24");
}

/* Return what @config counts on @cpu in a tenth of a second. */
static __u64 count_briefly(const char *pmu, __u64 config, int cpu)
{
	struct perf_event_attr attr = raw_event(pmu, config);
	int fd = open_event(&attr, cpu, -1);
	__u64 count;

	usleep(100000);
	count = read_event(fd).count;
	close(fd);
	return count;
}

/*
 * These counters sit at one physical address, so the driver offers each on one CPU. They must tick
 * there, and no other CPU may add the same counter to a system-wide sum.
 */
TEST(dmr_iio_free_running_counts_once)
{
	struct list cpus;
	glob_t pmus;

	if (!available(DIAMONDRAPIDS_X, "iio_free_running", &pmus))
		SKIP(return, "%s", skip_reason);

	for (size_t i = 0; i < pmus.gl_pathc; i++) {
		const char *pmu = pmus.gl_pathv[i];
		struct perf_event_attr clock;
		__u64 ticks;

		ASSERT_TRUE(named_event(pmu, "clockticks", &clock));
		pmu_cpus(pmu, &cpus);
		ticks = count_briefly(pmu, clock.config, cpus.items[0]);
		TH_LOG("%s on CPU %d: %llu ticks in 0.1 s", pmu + strlen(PMU_ROOT),
		       cpus.items[0], ticks);
		EXPECT_GT(ticks, SIGNIFICANT);

		for (int c = 1; c < cpus.count; c++) {
			EXPECT_EQ(-1, open_event(&clock, cpus.items[c], -1));
			EXPECT_EQ(ENODEV, errno);
		}
	}
}

/*
 * A counter in PCI configuration space is read in halves. If a carry between the two reads goes
 * unnoticed, the count steps back, and that looks like a wrap of the whole counter: 2^44 or more.
 * Reading without pause puts a good share of the carries between two halves.
 */
TEST(pci_read_survives_carries)
{
	static const struct {
		const char *unit;
		__u64 config;
	} clocks[] = { { "ha", 0x00 }, { "m2m", 0x00 }, { "upi", 0x01 }, { "ula", 0x01 } };
	const __u64 enough = 8ULL << 32;
	struct perf_event_attr attr;
	__u64 count = 0, reads = 0;
	size_t i = ARRAY_SIZE(clocks) - 1;
	glob_t pmus;
	int fd;

	while (i && !find_pmus(clocks[i].unit, &pmus))
		i--;
	if (!available(ANY_MODEL, clocks[i].unit, &pmus))
		SKIP(return, "%s", skip_reason);

	attr = raw_event(pmus.gl_pathv[0], clocks[i].config);
	fd = open_event(&attr, first_cpu(pmus.gl_pathv[0]), -1);
	ASSERT_GE(fd, 0);

	for (double start = seconds(); count < enough && seconds() - start < 25; reads++) {
		__u64 previous = count;

		count = read_event(fd).count;
		ASSERT_LT(count - previous, 1ULL << 43);
	}

	TH_LOG("uncore_%s: %llu reads across %llu carries", clocks[i].unit, reads,
	       count >> 32);
	if (!(count >> 32))
		SKIP(return, "the clock of uncore_%s is too slow to carry", clocks[i].unit);
}

TEST_HARNESS_MAIN
