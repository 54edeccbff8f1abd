/*
 * Answer a guest program's questions, and inject the faults that it asks for
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/cutils.h"
#include "qemu/timer.h"
#include "hw/pmusim/uncore.h"
#include "system/cpu-timers.h"

#define BYTES_PER_CAS 64

#define FOREACH_BOX(box) \
    for (UncoreBox *box = uncore.boxes; \
         box < uncore.boxes + uncore.num_boxes; box++)

typedef bool WitnessOp(struct witness_call *call);
typedef bool WitnessBoxOp(struct witness_call *call, UncoreBox *box);

static bool selects(int64_t wanted, int64_t actual)
{
    return wanted == WITNESS_ALL || wanted == actual;
}

static bool now(struct witness_call *call)
{
    call->result = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    return true;
}

static bool instructions(struct witness_call *call)
{
    if (!icount_enabled()) {
        return false;
    }
    call->result = icount_get_raw();
    return true;
}

static bool reset(struct witness_call *call)
{
    FOREACH_BOX(box) {
        uncore_settle(box);
        box->stats = (struct witness_stats) { };
        for (unsigned n = 0; n < box->kind->num_counters; n++) {
            box->counters[n].last_read_ns = 0;
        }
    }
    uncore.reports = 0;
    uncore_ledger_reset();
    return true;
}

/* Without an id, only the CPU's one box of that kind will do. */
static bool find(struct witness_call *call)
{
    int64_t cpu = call->arg[0];
    int found = 0;

    FOREACH_BOX(box) {
        if (selects(call->info.id, box->id) &&
            cpu >= box->lowest_cpu && cpu < box->lowest_cpu + box->cpus &&
            !strncmp(call->info.kind, box->kind->name,
                     sizeof(call->info.kind)) && !found++) {
            call->result = box->index;
        }
    }
    return call->info.id == WITNESS_ALL ? found == 1 : found;
}

static bool record(struct witness_call *call)
{
    const struct witness_record *found;

    if (!call->arg[0]) {
        FOREACH_BOX(box) {
            uncore_settle(box);
        }
    }
    found = uncore_ledger_at(call->arg[0]);
    if (found) {
        call->record = *found;
    }
    return found;
}

static bool is_channel(const UncoreBox *box, int64_t socket)
{
    return box->kind->flow_controls[WITNESS_MEMORY_READ]->len &&
           selects(socket, box->socket);
}

static bool traffic(struct witness_call *call)
{
    int64_t socket = call->arg[0], wait_ns = call->arg[3];
    uint64_t flow = call->arg[1];
    uint64_t lines = (uint64_t)call->arg[2] / BYTES_PER_CAS;
    unsigned channels = 0;

    FOREACH_BOX(box) {
        channels += is_channel(box, socket);
    }
    if (!channels || flow >= WITNESS_FLOWS) {
        return false;
    }
    FOREACH_BOX(box) {
        uint64_t share;

        if (!is_channel(box, socket)) {
            continue;
        }
        share = lines / channels--;
        lines -= share;
        uncore_settle(box);
        if (wait_ns) {
            box->traffic[flow] = (UncoreTraffic) { share, wait_ns };
        } else {
            uncore_inject_traffic(box, flow, share);
        }
    }
    return true;
}

static bool describe(struct witness_call *call, UncoreBox *box)
{
    const UncoreKind *kind = box->kind;

    call->info = (struct witness_box) {
        .id = box->id,
        .socket = box->socket,
        .die = box->die,
        .counters = kind->num_general,
        .width = kind->num_counters ? kind->counters[0].width : 0,
        .split = box->space == SPACE_PCI,
        .control_bits = kind->control_bits,
    };
    pstrcpy(call->info.kind, sizeof(call->info.kind), kind->name);
    return true;
}

static bool rate(struct witness_call *call, UncoreBox *box)
{
    call->result = uncore_rate(box, call->event);
    return true;
}

static bool allowed(struct witness_call *call, UncoreBox *box)
{
    call->result = uncore_allowed(box->kind, call->event.control);
    return true;
}

static bool truth(struct witness_call *call, UncoreBox *box)
{
    const struct witness_record *found =
        uncore_ledger_find(box, uncore_relevant(box->kind, call->event));

    call->record = found ? *found : (struct witness_record) { };
    return true;
}

static bool counter(struct witness_call *call, UncoreBox *box)
{
    unsigned n = call->counter;

    if (n >= box->kind->num_counters) {
        return false;
    }
    uncore_settle_free_running(box, n);
    call->state = (struct witness_counter) {
        .event = uncore_programmed(box, n),
        .value = box->counters[n].value,
        .enabled = uncore_enabled(box, n),
        .frozen = uncore_frozen(box, n),
    };
    return true;
}

static bool add_stats(struct witness_call *call, UncoreBox *box)
{
    struct witness_stats *sum = &call->stats;

    sum->reads += box->stats.reads;
    sum->writes += box->stats.writes;
    sum->freezes += box->stats.freezes;
    sum->lost += box->stats.lost;
    sum->wraps += box->stats.wraps;
    sum->carries += box->stats.carries;
    sum->reports = uncore.reports;
    for (unsigned n = 0; n < box->kind->num_counters; n++) {
        sum->enabled += uncore_enabled(box, n) &&
                        !box->kind->counters[n].free_running;
    }
    return true;
}

static bool near_wrap(struct witness_call *call, UncoreBox *box)
{
    bool found = false;

    for (unsigned n = 0; n < box->kind->num_counters; n++) {
        if (selects(call->counter, n)) {
            uint64_t goal = extract64(-call->arg[0], 0,
                                      box->kind->counters[n].width);

            uncore_settle_free_running(box, n);
            if (goal > box->counters[n].value) {
                uncore_inject(box, n, goal - box->counters[n].value);
            }
            found = true;
        }
    }
    return found;
}

static bool carry(struct witness_call *call, UncoreBox *box)
{
    bool found = false;

    for (unsigned n = 0; n < box->kind->num_counters; n++) {
        if (selects(call->counter, n)) {
            box->counters[n].carry_armed = true;
            box->counters[n].carry_skip = call->arg[0];
            found = true;
        }
    }
    return found;
}

static bool suspends(struct witness_call *call)
{
    call->result = uncore.suspends;
    return true;
}

static bool tamper(struct witness_call *call, UncoreBox *box)
{
    return uncore_tamper(box, call->arg[0], call->counter, call->arg[1]);
}

static const struct {
    WitnessOp *for_machine;
    WitnessBoxOp *for_box;
    bool takes_all_boxes;
} ops[] = {
    [WITNESS_OP_NOW] = { now },
    [WITNESS_OP_INSTRUCTIONS] = { instructions },
    [WITNESS_OP_RESET] = { reset },
    [WITNESS_OP_FIND] = { find },
    [WITNESS_OP_RECORD] = { record },
    [WITNESS_OP_TRAFFIC] = { traffic },
    [WITNESS_OP_SUSPENDS] = { suspends },
    [WITNESS_OP_TAMPER] = { .for_box = tamper },
    [WITNESS_OP_BOX] = { .for_box = describe },
    [WITNESS_OP_RATE] = { .for_box = rate },
    [WITNESS_OP_ALLOWED] = { .for_box = allowed },
    [WITNESS_OP_TRUTH] = { .for_box = truth },
    [WITNESS_OP_COUNTER] = { .for_box = counter },
    [WITNESS_OP_STATS] = { .for_box = add_stats, .takes_all_boxes = true },
    [WITNESS_OP_NEAR_WRAP] = { .for_box = near_wrap, .takes_all_boxes = true },
    [WITNESS_OP_CARRY] = { .for_box = carry, .takes_all_boxes = true },
};

static bool answer_for_box(struct witness_call *call, UncoreBox *box)
{
    uncore_settle(box);
    return ops[call->op].for_box(call, box);
}

static bool answer(struct witness_call *call)
{
    bool found = false;

    if (call->op >= ARRAY_SIZE(ops)) {
        return false;
    }
    if (ops[call->op].for_machine) {
        return ops[call->op].for_machine(call);
    }
    if (call->box == WITNESS_ALL && ops[call->op].takes_all_boxes) {
        FOREACH_BOX(box) {
            found |= answer_for_box(call, box);
        }
        return found;
    }
    return call->box >= 0 && call->box < uncore.num_boxes &&
           answer_for_box(call, &uncore.boxes[call->box]);
}

void uncore_witness(struct witness_call *call)
{
    call->status = answer(call) ? WITNESS_OK : WITNESS_NOT_FOUND;
}
