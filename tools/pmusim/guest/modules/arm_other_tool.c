// SPDX-License-Identifier: GPL-2.0-only
/*
 * Uses an ARMv7 PMU behind perf's back, between two runs of counting, and
 * leaves it cleared. Loading fails if its cycle counter was stopped under it.
 */
#include <linux/bits.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/of.h>
#include <asm/cp15.h>

#define PMCR		__ACCESS_CP15(c9, 0, c12, 0)
#define PMCNTENSET	__ACCESS_CP15(c9, 0, c12, 1)
#define PMCNTENCLR	__ACCESS_CP15(c9, 0, c12, 2)
#define PMOVSR		__ACCESS_CP15(c9, 0, c12, 3)
#define PMCCNTR		__ACCESS_CP15(c9, 0, c13, 0)
#define PMINTENCLR	__ACCESS_CP15(c9, 0, c14, 2)
#define KRAIT_PMRESR0	__ACCESS_CP15(c9, 1, c15, 0)
#define SCORPION_LPM0	__ACCESS_CP15(c15, 0, c0, 0)

static bool pmu_is(const char *compatible)
{
	struct device_node *node __free(device_node) =
		of_find_compatible_node(NULL, NULL, compatible);

	return node;
}

static int __init arm_other_tool_init(void)
{
	bool counting;
	u32 cycles;

	/* Count through an overflow. */
	write_sysreg(-1000, PMCCNTR);
	write_sysreg(BIT(31), PMCNTENSET);
	write_sysreg(1, PMCR);
	mdelay(1);
	cycles = read_sysreg(PMCCNTR);
	counting = read_sysreg(PMCCNTR) != cycles;

	write_sysreg(0, PMCR);
	write_sysreg(~0, PMCNTENCLR);
	write_sysreg(~0, PMINTENCLR);
	write_sysreg(~0, PMOVSR);
	if (pmu_is("qcom,krait-pmu"))
		write_sysreg(0, KRAIT_PMRESR0);
	if (pmu_is("qcom,scorpion-pmu"))
		write_sysreg(0, SCORPION_LPM0);

	return counting ? 0 : -EBUSY;
}
module_init(arm_other_tool_init);

static void __exit arm_other_tool_exit(void)
{
}
module_exit(arm_other_tool_exit);

MODULE_DESCRIPTION("Programs the ARMv7 PMU by hand");
MODULE_LICENSE("GPL");
