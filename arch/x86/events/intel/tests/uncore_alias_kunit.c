// SPDX-License-Identifier: GPL-2.0
/* The named events in each PMU's events directory. */
#include <linux/util_macros.h>

#include "uncore_kunit.h"

#define for_each_file(file, type) \
	for ((file) = (type)->event_descs; (file) && (file)->attr.attr.name; (file)++)

/* The text of the file called @name followed by @suffix, or "" if there is none. */
static const char *file_text(struct intel_uncore_type *type, const char *name, const char *suffix)
{
	struct uncore_event_desc *file;
	char full[64];

	snprintf(full, sizeof(full), "%s%s", name, suffix);
	for_each_file(file, type) {
		if (!strcmp(file->attr.attr.name, full))
			return file->config;
	}
	return "";
}

static void check_alias(struct uncore_machine *m, struct intel_uncore_pmu *pmu,
			const struct uncore_event_desc *alias)
{
	struct perf_event *event = uncore_event_open_terms(m, pmu, alias->config);
	const char *name = alias->attr.attr.name;
	u64 mask = uncore_type_mask(pmu->type);
	struct kunit *test = m->test;

	if (IS_ERR(event)) {
		KUNIT_FAIL(test, "%s/%s/ (%s): %pe", pmu->name, name, alias->config, event);
		return;
	}

	KUNIT_ASSERT_EQ_MSG(test, uncore_event_add(event), 0, "%s/%s/", pmu->name, name);
	if (event->hw.idx < UNCORE_PMC_IDX_FIXED)
		KUNIT_EXPECT_EQ_MSG(test, uncore_event_control(m, event) & mask,
				    event->attr.config, "%s/%s/", pmu->name, name);
	uncore_event_close(event);
}

/* Each alias parses against the formats, opens, and is programmed with no bit lost. */
static void aliases_count(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_boot(test, test->param_value);
	struct uncore_event_desc *file;
	struct intel_uncore_pmu *pmu;

	uncore_for_each_type(m, pmu) {
		for_each_file(file, pmu->type) {
			if (!strchr(file->attr.attr.name, '.'))
				check_alias(m, pmu, file);
		}
	}
}

static void check_file(struct kunit *test, struct intel_uncore_pmu *pmu,
		       const struct uncore_event_desc *file)
{
	const char *name = file->attr.attr.name;
	const char *suffix = strchrnul(name, '.');
	char alias[64];

	KUNIT_EXPECT_PTR_EQ_MSG(test, file_text(pmu->type, name, ""), file->config,
				"%s has two files called %s", pmu->name, name);
	if (!*suffix)
		return;

	snprintf(alias, sizeof(alias), "%.*s", (int)(suffix - name), name);
	if (!*file_text(pmu->type, alias, "") || !*file_text(pmu->type, alias, ".scale") ||
	    !*file_text(pmu->type, alias, ".unit"))
		KUNIT_FAIL(test, "%s/events/%s lacks its event, scale or unit", pmu->name, name);

	/* perf reads a scale with strtod(), which makes 0 of anything else. */
	if (!strcmp(suffix, ".scale") && file->config[strspn(file->config, "0123456789.e-")])
		KUNIT_FAIL(test, "%s/events/%s is no number: %s", pmu->name, name, file->config);
}

static void scales_and_units_are_complete(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_boot(test, test->param_value);
	struct uncore_event_desc *file;
	struct intel_uncore_pmu *pmu;

	uncore_for_each_type(m, pmu) {
		for_each_file(file, pmu->type)
			check_file(test, pmu, file);
	}
}

/* A CAS command moves 64 bytes, and this is that in MiB. */
#define CAS_SCALE	"6.103515625e-5"

#define CAS(platforms, read, write)				\
	{ platforms, "imc", "cas_count_rd", read },		\
	{ platforms, "imc", "cas_count_read", read },		\
	{ platforms, "imc", "cas_count_wr", write },		\
	{ platforms, "imc", "cas_count_write", write }

#define FIXED		UNCORE_FIXED_EVENT
#define CLIENT_PCI	"snb ivb hsw bdw skl icl rkl"
#define CLIENT_MMIO	"adl mtl lnl ptl nvl"

/*
 * What each name means. The umask of a free running counter is the driver's own
 * invention, so such an event is held to the address of its counter.
 */
static const struct meaning {
	const char *platforms;
	const char *type;
	const char *name;	/* with @ports, up to the number of the port */
	u64 value;		/* config, or an MSR or an offset in the box */
	u64 config1;
	unsigned int ports;
	unsigned int step;	/* of @value, from port to port */
} meanings[] = {
	/* From Intel's event lists */
	CAS("snbep ivbep hswep bdx skx", 0x0304, 0x0c04),
	CAS("knl", 0x0103, 0x0203),
	CAS("snr icx", 0x0f04, 0x3004),
	CAS("spr", 0xcf05, 0xf005),
	CAS("dmr dmr_pci", 0xc504, 0xca04),
	{ "gnr", "imc", "cas_count_read_sch0", 0xcf05 },
	{ "gnr", "imc", "cas_count_read_sch1", 0xcf06 },
	{ "gnr", "imc", "cas_count_write_sch0", 0xf005 },
	{ "gnr", "imc", "cas_count_write_sch1", 0xf006 },
	{ "hswep bdx skx snr icx", "imc", "clockticks", 0x0000 },
	{ "spr gnr", "imc", "clockticks", 0x0001 },	/* UNC_M_HCLOCKTICKS */
	{ "dmr dmr_pci", "imc", "clockticks", 0x0101 },
	{ "snbep", "qpi", "clockticks", 0x0014 },
	{ "snbep", "qpi", "txl_flits_active", 0x0200 | 0x0400 },
	{ "snbep", "qpi", "drs_data", 0x200802 },
	{ "snbep", "qpi", "ncb_data", 0x200403 },
	{ "snb ivb hsw bdw skl", "cbox", "clockticks", FIXED },
	{ "icl tgl tgl_l rkl adl", "clock", "clockticks", FIXED },
	{ "mtl ptl nvl", "cncu", "clockticks", FIXED },

	/* From PCM */
	{ CLIENT_PCI, "imc", "gt_requests", 0x5040 },
	{ CLIENT_PCI, "imc", "ia_requests", 0x5044 },
	{ CLIENT_PCI, "imc", "io_requests", 0x5048 },
	{ CLIENT_PCI, "imc", "data_reads", 0x5050 },
	{ CLIENT_PCI, "imc", "data_writes", 0x5054 },
	{ "tgl_l", "imc_free_running", "data_read", 0x5058 },
	{ "tgl_l", "imc_free_running", "data_write", 0x50a0 },
	{ "tgl", "imc_free_running", "data_read", 0xd858 },
	{ "tgl", "imc_free_running", "data_write", 0xd8a0 },
	/* The box starts at 0xd800. PCM has Alder Lake, whose type the later ones share. */
	{ CLIENT_MMIO, "imc_free_running", "data_read", 0x58 },
	{ CLIENT_MMIO, "imc_free_running", "data_write", 0xa0 },
	{ "snr icx", "imc_free_running", "read", 0x2290 },
	{ "snr icx", "imc_free_running", "write", 0x2298 },

	/* From LIKWID */
	{ "nhm", "", "clockticks", FIXED },
	{ "nhm", "", "qmc_writes_full_any", 0x072f },
	{ "nhm", "", "qmc_normal_reads_any", 0x072c },
	{ "nhm", "", "qhl_request_ioh_reads", 0x0120 },
	{ "nhm", "", "qhl_request_ioh_writes", 0x0220 },
	{ "nhm", "", "qhl_request_remote_reads", 0x0420 },
	{ "nhm", "", "qhl_request_remote_writes", 0x0820 },
	{ "nhm", "", "qhl_request_local_reads", 0x1020 },
	{ "nhm", "", "qhl_request_local_writes", 0x2020 },
	{ "nhmex wsmex", "wbox", "clockticks", FIXED },
	{ "nhmex", "mbox", "bbox_cmds_read", 0x0d << 9, 5 << 11 },
	{ "nhmex", "mbox", "bbox_cmds_write", 0x0d << 9, 5 << 11 | 1 << 5 },
	{ "wsmex", "mbox", "bbox_cmds_read", 0x0d << 9, 5 << 12 },
	{ "wsmex", "mbox", "bbox_cmds_write", 0x0d << 9, 5 << 12 | 1 << 6 },
	{ "nhmex wsmex", "rbox", "qpi0_flit_send", 0 << 1, BIT(31) },
	{ "nhmex wsmex", "rbox", "qpi1_filt_send", 6 << 1, BIT(31) },
	{ "nhmex wsmex", "rbox", "qpi0_idle_filt", 0 << 1, BIT(30) },
	{ "nhmex wsmex", "rbox", "qpi1_idle_filt", 6 << 1, BIT(30) },
	{ "nhmex wsmex", "rbox", "qpi0_date_response", 0 << 1, 0xc4 },
	{ "nhmex wsmex", "rbox", "qpi1_date_response", 6 << 1, 0xc4 },
	{ "snbep ivbep", "imc", "clockticks", FIXED },
	{ "skx", "iio_free_running", "ioclk", 0xa45 },
	{ "skx", "iio_free_running", "bw_in_port", 0xb00, .ports = 4, .step = 1 },
	{ "skx", "iio_free_running", "bw_out_port", 0xb04, .ports = 4, .step = 1 },
	{ "skx", "iio_free_running", "util_in_port", 0xb08, .ports = 4, .step = 2 },
	{ "skx", "iio_free_running", "util_out_port", 0xb09, .ports = 4, .step = 2 },
	{ "icx", "iio_free_running", "ioclk", 0xa55 },
	{ "icx", "iio_free_running", "bw_in_port", 0xaa0, .ports = 8, .step = 1 },
	{ "icx", "imc_free_running", "ddrt_read", 0x22a0 },
	{ "icx", "imc_free_running", "ddrt_write", 0x22a8 },
	{ "icx", "imc_free_running", "dclk", 0x22b0 },

	/* Only the driver describes these, so their rows can show no more than a change. */
	{ "mtl", "sncu", "clockticks", FIXED },
	{ "tgl_l", "imc_free_running", "data_total", 0x5040 },
	{ "tgl", "imc_free_running", "data_total", 0xd840 },
	{ CLIENT_MMIO, "imc_free_running", "data_total", 0x40 },
	{ "snr spr", "imc_free_running", "dclk", 0x22b0 },
	{ "spr", "imc_free_running", "rpq_cycles", 0x2318 },
	{ "spr", "imc_free_running", "wpq_cycles", 0x2320 },
	{ "snr", "iio_free_running", "ioclk", 0x1eac },
	{ "snr", "iio_free_running", "bw_in_port", 0x1f00, .ports = 8, .step = 1 },
	{ "spr", "iio_free_running", "ioclk", 0x340e },
	{ "spr", "iio_free_running", "bw_in_port", 0x3800, .ports = 8, .step = 1 },
	{ "gnr", "iio_free_running", "ioclk", 0x290e },
	{ "gnr", "iio_free_running", "bw_in_port", 0x360e, .ports = 8, .step = 0x10 },
	{ "dmr", "iio_free_running", "inb_data_port", 0x4d40, .ports = 8, .step = 8 },
	{ "dmr", "iio_free_running", "bw_in_port", 0x6b00, .ports = 8, .step = 8 },
	{ "dmr", "iio_free_running", "bw_out_port", 0x6b60, .ports = 8, .step = 8 },
	{ "dmr", "iio_free_running", "clockticks", 0x6bb0 },
};

#define for_each_meaning(row, m)						\
	for ((row) = meanings; (row) < meanings + ARRAY_SIZE(meanings); (row)++)	\
		for_each_if(uncore_listed((row)->platforms, (m)->platform->name))

static const struct meaning *find_meaning(struct uncore_machine *m, const char *type,
					  const char *name, unsigned int *port)
{
	const struct meaning *row;

	for_each_meaning(row, m) {
		const char *rest = name + str_has_prefix(name, row->name);

		*port = 0;
		if (rest != name && !strcmp(row->type, type) &&
		    (row->ports ? !kstrtouint(rest, 10, port) : !*rest))
			return row;
	}
	return NULL;
}

static void check_meaning(struct uncore_machine *m, struct intel_uncore_pmu *pmu,
			  const struct uncore_event_desc *alias, unsigned int *seen)
{
	const char *name = alias->attr.attr.name;
	struct kunit *test = m->test;
	const struct meaning *row;
	struct perf_event *event;
	unsigned int port;
	u64 value;

	row = find_meaning(m, pmu->type->name, name, &port);
	if (!row) {
		KUNIT_FAIL(test, "%s/%s/ has no row in meanings[]", pmu->name, name);
		return;
	}
	seen[row - meanings]++;

	event = uncore_event_open_terms(m, pmu, alias->config);
	KUNIT_ASSERT_NOT_ERR_OR_NULL_MSG(test, event, "%s/%s/", pmu->name, name);
	value = pmu->type->freerunning ? event->hw.event_base : event->attr.config;
	KUNIT_EXPECT_EQ_MSG(test, value, row->value + port * row->step, "%s/%s/", pmu->name, name);
	KUNIT_EXPECT_EQ_MSG(test, event->attr.config1, row->config1, "%s/%s/", pmu->name, name);
	uncore_event_close(event);

	if (strstarts(name, "cas_count")) {
		KUNIT_EXPECT_STREQ_MSG(test, file_text(pmu->type, name, ".scale"), CAS_SCALE,
				       "%s", name);
		KUNIT_EXPECT_STREQ_MSG(test, file_text(pmu->type, name, ".unit"), "MiB",
				       "%s", name);
	}
}

/* Each alias has a row and agrees with it, and each row has its aliases. */
static void aliases_mean_what_they_say(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_boot(test, test->param_value);
	unsigned int seen[ARRAY_SIZE(meanings)] = {};
	struct uncore_event_desc *file;
	struct intel_uncore_pmu *pmu;
	const struct meaning *row;

	uncore_for_each_type(m, pmu) {
		for_each_file(file, pmu->type) {
			if (!strchr(file->attr.attr.name, '.'))
				check_meaning(m, pmu, file, seen);
		}
	}

	for_each_meaning(row, m)
		KUNIT_EXPECT_EQ_MSG(test, seen[row - meanings], row->ports ?: 1, "%s/%s/",
				    row->type, row->name);
}

static struct kunit_case uncore_alias_cases[] = {
	UNCORE_PLATFORM_CASE(aliases_count),
	UNCORE_PLATFORM_CASE(scales_and_units_are_complete),
	UNCORE_PLATFORM_CASE(aliases_mean_what_they_say),
	{}
};

static struct kunit_suite uncore_alias_suite = {
	.name = "intel_uncore_alias",
	.test_cases = uncore_alias_cases,
};

kunit_test_suite(uncore_alias_suite);
