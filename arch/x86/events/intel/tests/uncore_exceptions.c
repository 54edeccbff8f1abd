// SPDX-License-Identifier: GPL-2.0
#include "uncore_exceptions.h"

static const struct exception {
	const char *platforms;
	const char *types;
	enum uncore_quirk quirk;
	unsigned int word;
	u64 bits;
} exceptions[] = {
	/* inv and thresh both claim the bit, and the true layout is not public. */
	{ "dmr dmr_pci", "imc", UNCORE_OVERLAPS, 0, BIT(23) },
	/* thresh ends beyond the 32-bit control. */
	{ "dmr dmr_pci", "imc", UNCORE_REFUSED, 0, BIT_ULL(32) },
	/* The hardware has no invert; the format stays so that inv=0 parses. */
	{ "ivbep", "ubox ha imc irp r2pcie r3qpi", UNCORE_REFUSED, 0, BIT(23) },
	/* The umask has only the occupancy select. */
	{ "skx", "pcu", UNCORE_REFUSED, 0, GENMASK(13, 8) },
	/* The sources disagree on how wide thresh is, or are silent. */
	{ "skx snr", "pcu", UNCORE_OVERLAPS, 0, GENMASK(31, 30) },
	{ "skx", "pcu", UNCORE_NOT_WRITTEN, 0, BIT(29) },
	/* These filter bits are masked off, but no two sources say that they do not exist. */
	{ "knl", "cha", UNCORE_NOT_WRITTEN, 1, BIT(12) },
	{ "snr icx", "cha", UNCORE_NOT_WRITTEN, 1, BIT(9) },
	{ "nhmex wsmex", "mbox", UNCORE_NOT_WRITTEN, 2, BIT_ULL(61) },
	/* filter_local and filter_nnm are always on. */
	{ "knl", "cha", UNCORE_NOT_WRITTEN, 1, BIT_ULL(33) | BIT_ULL(37) },
	/* The driver passes these on, but no source that we know of describes them. */
	{ "knl", "cha", UNCORE_NO_FORMAT, 1, BIT_ULL(61) },
	{ "skx", "cha", UNCORE_NO_FORMAT, 1, GENMASK(12, 9) },
	/* A config2 of all ones stands for no filter. */
	{ "nhmex wsmex", "mbox", UNCORE_NO_FORMAT, 2, BIT_ULL(62) },
	/* The counter format picks a counter and is no part of its control. */
	{ "nhmex wsmex", "bbox", UNCORE_NOT_WRITTEN, 0, GENMASK(7, 6) },
	/* xbr_mm_cfg goes to a match register, and only for the crossbar events. */
	{ "nhmex wsmex", "rbox", UNCORE_NOT_WRITTEN, 0, GENMASK_ULL(63, 32) },
};

/* The bits of config word @word that are allowed to have @quirk on this PMU. */
u64 uncore_exception(struct uncore_machine *m, struct intel_uncore_pmu *pmu,
		     enum uncore_quirk quirk, unsigned int word)
{
	u64 bits = 0;

	for (const struct exception *e = exceptions; e < exceptions + ARRAY_SIZE(exceptions); e++) {
		if (e->quirk == quirk && e->word == word &&
		    uncore_listed(e->platforms, m->platform->name) &&
		    uncore_listed(e->types, pmu->type->name ?: ""))
			bits |= e->bits;
	}
	return bits;
}

void uncore_expect_quirk(struct uncore_machine *m, struct intel_uncore_pmu *pmu,
			 enum uncore_quirk quirk, unsigned int word, u64 bits, const char *label)
{
	u64 expected = uncore_exception(m, pmu, quirk, word);

	if (bits != expected)
		KUNIT_FAIL(m->test, "%s, config word %u: %s for bits %#llx, expected for %#llx",
			   pmu->name, word, label, bits, expected);
}
