/*
 * Counting: each event occurs at a fixed rate per instruction of its own CPU
 *
 * Counters are brought up to date lazily. Whatever changes how they count
 * calls pmusim_count() first and pmusim_settle() afterwards, under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/irq.h"
#include "system/cpu-timers.h"
#include "hw/pmusim/model.h"

#define EVENT_SW_INCR       0x00
#define EVENT_INSTRUCTIONS  0x08
#define EVENT_PC_WRITE      0x0c
#define EVENT_CYCLES        0x11
#define EVENT_CHAIN         0x1e

#define CYCLE_RATE          (16 * RATE_UNIT)

uint32_t pmusim_counter_mask(PmusimCPU *cpu)
{
    return BIT(CYCLE_COUNTER) | (BIT(cpu->core->counters) - 1);
}

/* A different rate for each @id below 8192, far from its neighbours'. */
uint32_t pmusim_rate_of_id(uint32_t id)
{
    return 8192 + id * 5063 % 8192;
}

static uint32_t event_of(PmusimCPU *cpu, int n)
{
    return cpu->counter[n].type & PMXEVTYPER_EVTCOUNT;
}

static uint32_t rate_of(PmusimCPU *cpu, int n)
{
    uint32_t event = event_of(cpu, n);
    uint32_t rate;

    if (n == CYCLE_COUNTER) {
        bool divided = (cpu->pmcr & (PMCRD | PMCRLC)) == PMCRD;

        return divided ? CYCLE_RATE / 64 : CYCLE_RATE;
    }
    if (pmusim_qcom_rate(cpu, event, &rate)) {
        return rate;
    }
    if (event == EVENT_SW_INCR ||
        (event < 32 && (cpu->core->absent_events & BIT(event))) ||
        (event == EVENT_PC_WRITE && cpu->no_pc_write) ||
        (event == EVENT_CHAIN && cpu->core->version >= 3)) {
        return 0;
    }
    if (event == EVENT_INSTRUCTIONS || event == cpu->core->instructions) {
        return RATE_UNIT;
    }
    return event == EVENT_CYCLES ? CYCLE_RATE : pmusim_rate_of_id(event);
}

static bool is_enabled(PmusimCPU *cpu, int n)
{
    return (cpu->pmcr & PMCRE) && (cpu->enabled & BIT(n));
}

static bool is_counting(PmusimCPU *cpu, int n)
{
    uint32_t excluded = cpu->user_mode ? PMXEVTYPER_U : PMXEVTYPER_P;

    /* Without non-invasive debug only cycles count, unless PMCR.DP is set. */
    if (cpu->no_debug && (n != CYCLE_COUNTER || (cpu->pmcr & PMCRDP))) {
        return false;
    }
    return is_enabled(cpu, n) && !(cpu->counter[n].type & excluded);
}

/* The bits of the counter out of which a carry is an overflow. */
static uint64_t overflow_mask(PmusimCPU *cpu, int n)
{
    return n == CYCLE_COUNTER && (cpu->pmcr & PMCRLC) ? UINT64_MAX : UINT32_MAX;
}

static void add_events(PmusimCPU *cpu, int n, uint64_t events)
{
    PmusimCounter *counter = &cpu->counter[n];
    bool overflows = events > (~counter->value & overflow_mask(cpu, n));
    uint64_t carry;

    counter->value += events;
    carry = counter->value >> 32;
    if (n != CYCLE_COUNTER || cpu->core->version < 3) {
        counter->value &= UINT32_MAX;
    }
    if (!overflows) {
        return;
    }

    cpu->overflowed |= BIT(n);
    if (cpu->core->version >= 3 && n % 2 == 0 && is_counting(cpu, n + 1) &&
        event_of(cpu, n + 1) == EVENT_CHAIN) {
        add_events(cpu, n + 1, carry);
    }
}

void pmusim_count(PmusimCPU *cpu)
{
    uint64_t now = pmusim_instructions(cpu);
    uint64_t elapsed = now - cpu->counted_until;

    cpu->counted_until = now;
    for (uint32_t left = cpu->enabled; left; left &= left - 1) {
        int n = ctz32(left);

        if (is_counting(cpu, n)) {
            uint64_t sum = cpu->counter[n].fraction + elapsed * rate_of(cpu, n);

            cpu->counter[n].fraction = sum % RATE_UNIT;
            add_events(cpu, n, sum / RATE_UNIT);
        }
    }
}

void pmusim_software_increment(PmusimCPU *cpu, uint32_t counters)
{
    for (int n = 0; n < cpu->core->counters; n++) {
        if ((counters & BIT(n)) && is_counting(cpu, n) &&
            event_of(cpu, n) == EVENT_SW_INCR) {
            add_events(cpu, n, 1);
        }
    }
}

/*
 * Virtual time also passes while the CPU is not running, so the timer may be
 * early, never late. It then sets itself again.
 */
static void expect_overflow(PmusimCPU *cpu, int n)
{
    PmusimCounter *counter = &cpu->counter[n];
    uint64_t room = MIN(~counter->value & overflow_mask(cpu, n), UINT32_MAX);
    uint32_t rate = rate_of(cpu, n);
    uint64_t instructions;

    /* A halted CPU counts nothing, and takes an interrupt when it wakes. */
    if (!rate || CPU(&cpu->parent)->halted) {
        return;
    }

    instructions = DIV_ROUND_UP((room + 1) * RATE_UNIT - counter->fraction,
                                rate);
    timer_mod_anticipate_ns(cpu->overflow_timer,
                            qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) +
                            (icount_enabled() ? icount_to_ns(instructions) :
                             instructions * NS_PER_INSTRUCTION));
}

void pmusim_settle(PmusimCPU *cpu)
{
    bool level = (cpu->pmcr & PMCRE) && (cpu->overflowed & cpu->irq_enabled);

    if (level != cpu->irq_level) {
        cpu->irq_level = level;
        qemu_set_irq(cpu->parent.pmu_interrupt, level);
    }

    for (uint32_t left = cpu->enabled; left; left &= left - 1) {
        int n = ctz32(left);

        if (is_enabled(cpu, n) && cpu->counter[n].evcntcr) {
            pmusim_report(cpu, "counter %d counts with PMxEVCNTCR 0x%x", n,
                          cpu->counter[n].evcntcr);
        }
        if (is_counting(cpu, n)) {
            expect_overflow(cpu, n);
        }
    }
}

static void overflow_due(void *opaque)
{
    pmusim_count(opaque);
    pmusim_settle(opaque);
}

/* An exception, or a return from one. */
static void mode_changed(ARMCPU *arm, void *opaque)
{
    PmusimCPU *cpu = opaque;

    pmusim_count(cpu);
    cpu->user_mode = arm_current_el(&arm->env) == 0;
    cpu->selr_synced = cpu->selr;
    pmusim_settle(cpu);
}

void pmusim_counters_init(PmusimCPU *cpu)
{
    cpu->overflow_timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, overflow_due, cpu);
    arm_register_el_change_hook(&cpu->parent, mode_changed, cpu);
}
