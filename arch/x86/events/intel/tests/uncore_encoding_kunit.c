// SPDX-License-Identifier: GPL-2.0
/*
 * Known events, with register addresses and values written out. The other
 * suites show that the driver agrees with itself; this one, with the hardware.
 */
#include "uncore_kunit.h"

#define EN		BIT_ULL(22)
#define CONTROL_0	0xa0	/* of a unit in the default discovery table */
#define PCI_UNIT	0x400

static const struct encoding {
	const char *name;
	const char *platform;
	const char *pmu;
	const char *terms;
	/* of the second of two such events: an MSR, or an offset in the box */
	unsigned int address;
	u64 control;
	u32 filter_msr;
	u64 filter;
} encodings[] = {
	{ "SNB-EP read CAS", "snbep", "uncore_imc_0", "event=0x04,umask=0x03",
	  0xdc, EN | 0x0304 },
	{ "SNB-EP QPI extended event", "snbep", "uncore_qpi_0", "event=0x102,umask=0x08",
	  0xdc, EN | 0x200802 },
	{ "SNB-EP QPI plain event", "snbep", "uncore_qpi_0", "event=0x02,umask=0x08",
	  0xdc, EN | 0x000802 },
	{ "IVT QPI extended event", "ivbep", "uncore_qpi_2", "event=0x102,umask=0x08",
	  0xdc, EN | 0x200802 },
	{ "HSX QPI extended event", "hswep", "uncore_qpi_1", "event=0x103,umask=0x04",
	  0xdc, EN | 0x200403 },
	{ "BDX QPI extended event", "bdx", "uncore_qpi_2", "event=0x103,umask=0x04",
	  0xdc, EN | 0x200403 },
	{ "SNB-EP CBo state filter", "snbep", "uncore_cbox_1",
	  "event=0x34,umask=0x03,filter_state=0x1f",
	  0xd31, EN | 0x0334, 0xd34, 0x7c0000 },
	{ "SNB-EP CBo opcode filter", "snbep", "uncore_cbox_7",
	  "event=0x35,umask=0x01,filter_opc=0x182",
	  0xdf1, EN | 0x0135, 0xdf4, 0xc1000000 },
	{ "SNB-EP LLC lookup in any state", "snbep", "uncore_cbox_0", "event=0x34,umask=0x03",
	  0xd11, EN | 0x0334, 0xd14, 0x7c0000 },
	{ "SNB-EP LLC lookup of any request", "snbep", "uncore_cbox_0",
	  "event=0x34,umask=0x1f,filter_state=0x1",
	  0xd11, EN | 0x1f34, 0xd14, 0x40000 },
	{ "KNL lookup in one state", "knl", "uncore_cha_0", "event=0x34,umask=0x11,filter_state=2",
	  0xe02, EN | 0x1134, 0xe05, 0x80000 },
	{ "HSX LLC lookup for one node", "hswep", "uncore_cbox_0",
	  "event=0x34,umask=0x41,filter_nid=2",
	  0xe02, EN | 0x4134, 0xe06, 0x2 },
	{ "HSX ISMQ retries for one node", "hswep", "uncore_cbox_0",
	  "event=0x33,umask=0x80,filter_nid=2",
	  0xe02, EN | 0x8033, 0xe06, 0x2 },
	{ "SNB-EP PCU extended event", "snbep", "uncore_pcu", "event=0x10b",
	  0xc31, EN | 0x20000b },
	{ "SNB-EP PCU demotions", "snbep", "uncore_pcu", "event=0x1e,filter_band0=5",
	  0xc31, EN | 0x1e, 0xc34, 0x5 },
	{ "SNB-EP PCU occupancy edge", "snbep", "uncore_pcu",
	  "event=0x80,occ_sel=2,thresh=1,occ_edge=1",
	  0xc31, EN | 0x81008080 },
	{ "SNB-EP PCU band 3", "snbep", "uncore_pcu", "event=0x0e,filter_band3=0x20",
	  0xc31, EN | 0x0e, 0xc34, 0x20000000 },
	{ "HSX PCU band 1", "hswep", "uncore_pcu", "event=0x0c,filter_band1=0x20",
	  0x712, EN | 0x0c, 0x715, 0x2000 },
	{ "SNR PCU band 2", "snr", "uncore_pcu", "event=0x0d,filter_band2=0x20",
	  0x1ef2, EN | 0x0d, 0x1efc, 0x200000 },
	{ "SKX PCU cores in C6", "skx", "uncore_pcu", "event=0x80,umask=0xc0,thresh=31",
	  0x712, EN | 0x1f00c080 },
	{ "ICX PCU threshold", "icx", "uncore_pcu", "event=0x80,umask=0xc1,thresh=63",
	  0x712, EN | 0x3f00c180 },
	{ "HSX UBox filter", "hswep", "uncore_ubox", "event=0x41,filter_cid=3,filter_tid=1",
	  0x706, EN | 0x41, 0x707, 0x7 },
	{ "HSX CBo invert", "hswep", "uncore_cbox_0", "event=0x13,thresh=1,inv=1",
	  0xe02, EN | 0x1800013 },
	{ "KNL TOR inserts for any node", "knl", "uncore_cha_0", "event=0x35,umask=0x31",
	  0xe02, EN | 0x3135, 0xe06, 0x23 },
	{ "NHM-EX RBox crossbar match", "nhmex", "uncore_rbox_0", "event=4,xbr_mm_cfg=0x200000",
	  0xe12, 0x9, 0xe60, 0x200000 },
	{ "SKX UPI opcode match", "skx", "uncore_upi_0", "event=0x04,umask=0x10e",
	  0x358, EN | 0x100000e04 },
	{ "ICX M2M reads", "icx", "uncore_m2m_0", "event=0x37,umask=0x704",
	  0x470, EN | 0x700000437 },
	{ "ICX CHA thread filter", "icx", "uncore_cha_0", "event=0x35,tid_en=1,filter_tid=0x1ff",
	  0xe02, EN | 0x80035, 0xe05, 0x1ff },
	{ "SPR CHA thread filter", "spr", "uncore_cha_0", "event=0x35,tid_en=1,filter_tid=0x21",
	  0x2003, 0x10035, 0x200e, 0x21 },
	{ "SPR read CAS", "spr", "uncore_imc_0", "event=0x05,umask=0xcf",
	  CONTROL_0 + 4, 0xcf05 },
	{ "SPR CXL extended umask", "spr", "uncore_cxldp_0", "event=0x01,umask=0x12301",
	  CONTROL_0 + 8, 0x12300000101 },
	{ "SPR UPI link 3", "spr", "uncore_upi_3", "event=0x04,umask=0x10e",
	  0x358, 0x100000e04 },
	{ "DMR read CAS", "dmr", "uncore_imc_0", "event=0x04,umask=0xc5",
	  CONTROL_0 + 4, 0xc504 },
	{ "DMR CBO data read misses", "dmr", "uncore_cbo_0", "event=0x35,umask=0xc220002",
	  CONTROL_0 + 8, 0xc220000000235 },
	{ "DMR SCA through PCI", "dmr_pci", "uncore_sca_0", "event=1,umask=0x1234567801",
	  PCI_UNIT + CONTROL_0 + 8, 0x1234567800000101 },
	{ "PTL iMC", "ptl", "uncore_imc_0", "event=0x22",
	  CONTROL_0 + 4, 0x22 },
};

KUNIT_ARRAY_PARAM_DESC(encoding, encodings, name);

static struct intel_uncore_pmu *pmu_called(struct uncore_machine *m, const char *name)
{
	struct intel_uncore_pmu *pmu = uncore_pmu_find(m, name);

	KUNIT_ASSERT_NOT_NULL_MSG(m->test, pmu, "%s", name);
	return pmu;
}

static struct uncore_machine *boot(struct kunit *test, const char *platform)
{
	return uncore_machine_boot(test, uncore_platform_find(test, platform));
}

static struct perf_event *start(struct uncore_machine *m, const char *pmu, const char *terms)
{
	struct perf_event *event = uncore_event_open_terms(m, pmu_called(m, pmu), terms);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(m->test, event);
	KUNIT_ASSERT_EQ(m->test, uncore_event_add(event), 0);
	return event;
}

static void event_is_programmed(struct kunit *test)
{
	const struct encoding *e = test->param_value;
	struct uncore_machine *m = boot(test, e->platform);
	struct perf_event *first = start(m, e->pmu, e->terms);
	struct perf_event *second = start(m, e->pmu, e->terms);

	/* Counter 1 shows the stride, and the filter must outlive the first event. */
	uncore_event_close(first);
	KUNIT_EXPECT_EQ(test, uncore_event_control_reg(m, second).addr,
			uncore_box_reg(m, uncore_event_to_box(second), e->address).addr);
	KUNIT_EXPECT_EQ(test, uncore_event_control(m, second), e->control);
	if (e->filter_msr)
		KUNIT_EXPECT_EQ(test, uncore_reg_get(m, UNCORE_MSR(e->filter_msr)), e->filter);
}

static const struct refusal {
	const char *name;
	const char *platform;
	const char *pmu;
	const char *terms;
	int error;	/* -ERANGE is perf's "value too big for format" */
} refusals[] = {
	{ "IVT invert", "ivbep", "uncore_imc_0", "event=0x04,thresh=1,inv=1", -EINVAL },
	{ "IVT no invert", "ivbep", "uncore_imc_0", "event=0x04,thresh=1,inv=0", 0 },
	{ "SKX PCU umask", "skx", "uncore_pcu", "event=0x80,umask=0x01", -EINVAL },
	{ "SKX PCU threshold", "skx", "uncore_pcu", "event=0x80,thresh=32", 0 },
	{ "ICX PCU threshold", "icx", "uncore_pcu", "event=0x80,thresh=64", -ERANGE },
	{ "KNL link filter", "knl", "uncore_cha_0", "event=0x35,filter_link=1", 0 },
	{ "SPR iMC umask", "spr", "uncore_imc_0", "event=0x05,umask=0x1cf", -ERANGE },
	{ "DMR iMC threshold", "dmr", "uncore_imc_0", "event=0x04,thresh=0x200", -EINVAL },
	{ "ICL clock event", "icl", "uncore_clock", "event=0x01", -EINVAL },
	/* The driver has no PCI ID for the match registers of this link. */
	{ "HSX QPI 2 match", "hswep", "uncore_qpi_2", "event=0x138,mask_opc=0xf", -EINVAL },
	{ "HSX QPI 2 no match", "hswep", "uncore_qpi_2", "event=0x138", 0 },
	{ "HSX QPI 1 match", "hswep", "uncore_qpi_1", "event=0x138,mask_opc=0xf", 0 },
};

KUNIT_ARRAY_PARAM_DESC(refusal, refusals, name);

static void impossible_event_is_refused(struct kunit *test)
{
	const struct refusal *r = test->param_value;
	struct uncore_machine *m = boot(test, r->platform);
	struct perf_event *event = uncore_event_open_terms(m, pmu_called(m, r->pmu), r->terms);

	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(event), r->error);
}

/* Intel's event lists and another source agree on each limit. */
static const struct limit {
	const char *name;
	const char *platform;
	const char *pmu;
	const char *terms;
	unsigned int counters;
} limits[] = {
	{ "SNB-EP R2PCIe", "snbep", "uncore_r2pcie", "event=0x25,umask=0x01", 0x1 },
	{ "SKX M3UPI", "skx", "uncore_m3upi_0", "event=0x3c,umask=0x01", 0x1 },
	{ "SNR CHA", "snr", "uncore_cha_0", "event=0x36,umask=0x01", 0x1 },
	{ "GNR IIO", "gnr", "uncore_iio_0", "event=0xc1,umask=0x01", 0xc },
	/* The lists say counter 0, but PCM uses all four. */
	{ "SPR IOMMU", "spr", "uncore_iio_0", "event=0x40,umask=0x01", 0xf },
};

KUNIT_ARRAY_PARAM_DESC(limit, limits, name);

static void event_keeps_to_its_counters(struct kunit *test)
{
	const struct limit *l = test->param_value;
	struct uncore_machine *m = boot(test, l->platform);
	struct intel_uncore_pmu *pmu = pmu_called(m, l->pmu);
	unsigned int taken = 0;

	for (int i = 0; i < pmu->type->num_counters; i++) {
		struct perf_event *event = uncore_event_open_terms(m, pmu, l->terms);

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
		if (!uncore_event_add(event))
			taken |= BIT(event->hw.idx);
	}
	KUNIT_EXPECT_EQ(test, taken, l->counters);
}

#define PCU_EVENT_EXTENSION	BIT_ULL(21)

static int lock_pcu_extension(struct uncore_machine *m, struct uncore_access *access)
{
	bool locked = uncore_reg_equal(access->reg, UNCORE_MSR(0xc30));

	return locked && access->write && access->value & PCU_EVENT_EXTENSION ? -EIO : 0;
}

static void locked_pcu_refuses_extended_events(struct kunit *test)
{
	struct uncore_machine *m = uncore_machine_create(test, uncore_platform_find(test, "snbep"));
	struct perf_event *event;

	m->hook = lock_pcu_extension;
	KUNIT_ASSERT_EQ(test, uncore_machine_load(m), 0);
	event = uncore_event_open_terms(m, pmu_called(m, "uncore_pcu"), "event=0x100");
	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(event), -EOPNOTSUPP);
	start(m, "uncore_pcu", "event=0x00");
}

static void spr_links_have_their_own_devices(struct kunit *test)
{
	struct uncore_machine *m = boot(test, "spr");
	struct intel_uncore_pmu *upi = pmu_called(m, "uncore_upi_0");
	struct intel_uncore_pmu *m3upi = pmu_called(m, "uncore_m3upi_0");

	for (int link = 0; link < 4; link++) {
		KUNIT_EXPECT_EQ(test, uncore_box_of(upi + link)->pci_dev->devfn,
				PCI_DEVFN(1 + link, 1));
		KUNIT_EXPECT_EQ(test, uncore_box_of(m3upi + link)->pci_dev->devfn,
				PCI_DEVFN(5 + link, 1));
	}
}

#define SNBEP_UNCORE_CLOCK	UNCORE_MSR(0xc09)

static void snbep_clock_wraps_at_44_bits(struct kunit *test)
{
	struct uncore_machine *m = boot(test, "snbep");
	struct perf_event *event;

	uncore_reg_set(m, SNBEP_UNCORE_CLOCK, BIT_ULL(44) - 5);
	event = start(m, "uncore_ubox", "event=0xff");
	uncore_reg_set(m, SNBEP_UNCORE_CLOCK, 7);
	KUNIT_EXPECT_EQ(test, uncore_event_read(event), 12);
}

/* They have one address, so every further die would count them again. */
static void dmr_io_counters_are_on_one_die(struct kunit *test)
{
	const struct uncore_platform *dmr = uncore_platform_find(test, "dmr");
	unsigned int dies_with_box = 0;

	for (int die = 0; die < 2; die++) {
		struct uncore_machine *m = uncore_machine_create(test, dmr);
		struct intel_uncore_pmu *pmu;

		m->dies = 2;
		m->die = die;
		KUNIT_ASSERT_EQ(test, uncore_machine_load(m), 0);
		pmu = uncore_pmu_find(m, "uncore_iio_free_running_0");
		dies_with_box += pmu && uncore_box_event_cpu(pmu->boxes[die]) >= 0;
		uncore_machine_destroy(m);
	}
	KUNIT_EXPECT_EQ(test, dies_with_box, 1);
}

static struct kunit_case uncore_encoding_cases[] = {
	KUNIT_CASE_PARAM(event_is_programmed, encoding_gen_params),
	KUNIT_CASE_PARAM(impossible_event_is_refused, refusal_gen_params),
	KUNIT_CASE_PARAM(event_keeps_to_its_counters, limit_gen_params),
	KUNIT_CASE(locked_pcu_refuses_extended_events),
	KUNIT_CASE(spr_links_have_their_own_devices),
	KUNIT_CASE(snbep_clock_wraps_at_44_bits),
	KUNIT_CASE(dmr_io_counters_are_on_one_die),
	{}
};

static struct kunit_suite uncore_encoding_suite = {
	.name = "intel_uncore_encoding",
	.test_cases = uncore_encoding_cases,
};

kunit_test_suite(uncore_encoding_suite);
