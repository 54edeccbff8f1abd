/*
 * What hooks.patch calls from the RDMSR, WRMSR and CPUID instructions
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_PMUSIM_CPU_HOOKS_H
#define HW_PMUSIM_CPU_HOOKS_H

#include "cpu.h"

/* Each returns whether the model has carried out the instruction. */
bool pmusim_rdmsr(CPUX86State *env);
bool pmusim_wrmsr(CPUX86State *env, uint64_t value, uintptr_t retaddr);
bool pmusim_cpuid(CPUX86State *env, uintptr_t retaddr);

#endif
