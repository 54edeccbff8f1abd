// SPDX-License-Identifier: GPL-2.0-only
/*
 * The global control, which freezes every box of a die at once. The driver
 * never uses it for that, but firmware and other tools may leave it set.
 */
#include "uncore.h"

/* Either an MSR, the same on every die, or a mapping for each die */
static u32 uncore_global_msr;
static u64 uncore_global_msr_thaw;
static void __iomem **uncore_global_mmio;

/* Writing @thaw to @msr lets the boxes count. */
void uncore_global_use_msr(u32 msr, u64 thaw)
{
	uncore_global_msr = msr;
	uncore_global_msr_thaw = thaw;
}

/* Takes over the mapping @ctl if it succeeds. */
int uncore_global_use_mmio(int die, void __iomem *ctl)
{
	void __iomem **ctls = uncore_global_mmio;

	if (!ctls) {
		ctls = kzalloc_objs(*ctls, uncore_max_dies());
		if (!ctls)
			return -ENOMEM;
		/* Other dies may be counting already. */
		smp_store_release(&uncore_global_mmio, ctls);
	}

	if (ctls[die])
		return -EEXIST;

	WRITE_ONCE(ctls[die], ctl);
	return 0;
}

/* Called on a CPU of @die's package. */
void uncore_global_thaw(int die)
{
	void __iomem **ctls = READ_ONCE(uncore_global_mmio);
	void __iomem *ctl = ctls ? READ_ONCE(ctls[die]) : NULL;

	if (ctl)
		writel(0, ctl);
	if (uncore_global_msr)
		wrmsrq_safe(uncore_global_msr, uncore_global_msr_thaw);
}

void uncore_global_exit(void)
{
	for (int die = 0; uncore_global_mmio && die < uncore_max_dies(); die++) {
		if (uncore_global_mmio[die])
			iounmap(uncore_global_mmio[die]);
	}

	kfree(uncore_global_mmio);
}
