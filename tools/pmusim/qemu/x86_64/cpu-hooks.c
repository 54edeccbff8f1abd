/*
 * The uncore as a CPU sees it: MSRs, and the witness's CPUID leaf
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "hw/pmusim/cpu-hooks.h"
#include "hw/pmusim/uncore.h"
#include "exec/cpu_ldst.h"
#include "exec/exec-all.h"
#include "tcg/helper-tcg.h"

/* A call is copied as it is. */
QEMU_BUILD_BUG_ON(HOST_BIG_ENDIAN);
QEMU_BUILD_BUG_ON(sizeof(struct witness_call) > WITNESS_CALL_ALIGN);

static bool is_uncore_msr(CPUX86State *env, UncoreAccess *access)
{
    *access = (UncoreAccess) {
        .space = SPACE_MSR,
        .address = (uint32_t)env->regs[R_ECX],
        .size = 8,
        .cpu = env_cpu(env)->cpu_index,
    };
    return uncore.targets &&
           (uncore_decode(access) ||
            access->address - uncore.msr_window_start < uncore.msr_window_size);
}

bool pmusim_rdmsr(CPUX86State *env)
{
    UncoreAccess access;
    uint64_t value;

    if (!is_uncore_msr(env, &access)) {
        return false;
    }
    bql_lock();
    value = uncore_read(&access);
    bql_unlock();
    env->regs[R_EAX] = (uint32_t)value;
    env->regs[R_EDX] = value >> 32;
    return true;
}

bool pmusim_wrmsr(CPUX86State *env, uint64_t value, uintptr_t retaddr)
{
    UncoreAccess access;
    bool accepted;

    if (!is_uncore_msr(env, &access)) {
        return false;
    }
    bql_lock();
    accepted = uncore_write(&access, value);
    bql_unlock();
    if (!accepted) {
        raise_exception_err_ra(env, EXCP0D_GPF, 0, retaddr);
    }
    return true;
}

bool pmusim_cpuid(CPUX86State *env, uintptr_t retaddr)
{
    vaddr address = env->regs[R_EBX];
    struct witness_call *in_guest, call;

    if (!uncore.targets || env->regs[R_EAX] != WITNESS_LEAF ||
        !QEMU_IS_ALIGNED(address, WITNESS_CALL_ALIGN)) {
        return false;
    }

    /* A page fault restarts the instruction, so take it before any effect. */
    in_guest = probe_write(env, address, sizeof(call),
                           cpu_mmu_index(env_cpu(env), false), retaddr);
    if (!in_guest) {
        return false;
    }
    call = *in_guest;
    bql_lock();
    uncore_witness(&call);
    bql_unlock();
    *in_guest = call;
    return true;
}
