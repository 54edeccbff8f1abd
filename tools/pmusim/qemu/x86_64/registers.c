/*
 * What reading and writing a register does, and what is reported as wrong
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/log.h"
#include "hw/pmusim/uncore.h"

/* A driver that goes wrong in a loop must not fill the disk. */
#define MAX_LOGGED_REPORTS 200

static const char *const space_names[] = {
    [SPACE_MSR] = "MSR",
    [SPACE_MMIO] = "MMIO",
    [SPACE_PCI] = "PCI",
};

static gpointer key(const UncoreAccess *access)
{
    QEMU_BUILD_BUG_ON(sizeof(gpointer) < sizeof(uint64_t));
    return (gpointer)((uint64_t)access->space << 62 |
                      (uint64_t)access->cpu << 52 |
                      extract64(access->address, 0, 52));
}

const UncoreTarget *uncore_decode(const UncoreAccess *access)
{
    return g_hash_table_lookup(uncore.targets, key(access));
}

void uncore_map(const UncoreAccess *at, UncoreTarget target)
{
    /* Where a bad table makes units overlap, the first one answers. */
    if (!uncore_decode(at)) {
        g_hash_table_insert(uncore.targets, key(at),
                            g_memdup2(&target, sizeof(target)));
    }
}

static G_GNUC_PRINTF(2, 3)
void report(const UncoreAccess *access, const char *format, ...)
{
    static unsigned logged;
    const UncoreTarget *target = uncore_decode(access);
    g_autoptr(GString) text = NULL;
    va_list args;

    uncore.reports++;
    if (logged == MAX_LOGGED_REPORTS) {
        return;
    }
    logged++;

    text = g_string_new(NULL);
    if (target && target->box) {
        g_string_printf(text, "socket %d %s_%d, ", target->box->socket,
                        target->box->kind->name, target->box->id);
    }
    g_string_append_printf(text, "%s 0x%" PRIx64 ": ",
                           space_names[access->space], access->address);
    va_start(args, format);
    g_string_append_vprintf(text, format, args);
    va_end(args);
    qemu_log_mask(LOG_GUEST_ERROR, "%s: %s\n",
                  uncore.strict ? "pmusim" : "pmusim-note", text->str);
}

/* An access must be a whole register or, outside MSR space, half of one. */
static const UncoreTarget *decode_strictly(const UncoreAccess *access,
                                           const char *verb)
{
    const UncoreTarget *target = uncore_decode(access);

    if (!target) {
        report(access, "%s of no register", verb);
        return NULL;
    }
    if (target->reg && access->space != SPACE_MSR && access->size != 4 &&
        (access->size != target->reg->size || target->shift)) {
        report(access, "%u-byte %s of a %u-byte register", access->size, verb,
               target->reg->size);
        return NULL;
    }
    return target;
}

static uint64_t stored_value(const UncoreBox *box, const UncoreRegister *reg)
{
    switch (reg->role) {
    case ROLE_BOX_CONTROL:
        return box->control;
    case ROLE_GLOBAL_CONTROL:
        return uncore.frozen[box->socket];
    case ROLE_CONTROL:
        return box->counters[reg->index].control;
    case ROLE_COUNTER:
        return box->counters[reg->index].value;
    case ROLE_FILTER:
        return box->filter[reg->index];
    case ROLE_STATUS:
        return 0;
    }
    g_assert_not_reached();
}

uint64_t uncore_read(const UncoreAccess *access)
{
    const UncoreTarget *target = decode_strictly(access, "read");
    const UncoreRegister *reg;
    uint64_t value;

    if (!target) {
        return 0;
    }
    if (!target->box) {
        return target->constant;
    }

    reg = target->reg;
    target->box->stats.reads++;
    if (!reg->readable) {
        report(access, "read of a write-only register");
    }
    uncore_settle(target->box);
    if (reg->role == ROLE_COUNTER) {
        value = uncore_read_counter(target->box, reg->index, access->size == 4);
    } else {
        value = stored_value(target->box, reg);
    }
    return extract64(value, target->shift, 8 * access->size);
}

static unsigned running_counters(const UncoreBox *box)
{
    unsigned running = 0;

    for (unsigned n = 0; n < box->kind->num_counters; n++) {
        running += uncore_running(box, n);
    }
    return running;
}

/* Inferred, not documented: the clear bits read as 0 and the others stay. */
static void write_box_control(UncoreBox *box, uint64_t value)
{
    const UncoreKind *kind = box->kind;
    unsigned were_running = running_counters(box);

    box->control = value & (kind->freeze | kind->allow_freeze);
    box->stats.freezes += running_counters(box) < were_running;

    for (unsigned n = 0; n < kind->num_counters; n++) {
        if (value & kind->clear_controls) {
            box->counters[n].control = 0;
        }
        if (value & kind->clear_counters) {
            box->counters[n].value = 0;
        }
    }
}

/* Linux is the only source: the bit freezes every unit, taken as a socket's. */
static void write_global_control(int socket, uint64_t value)
{
    for (int i = 0; i < uncore.num_boxes; i++) {
        uncore_settle(&uncore.boxes[i]);
    }
    uncore.frozen[socket] = value;
}

static void write_control(const UncoreAccess *access, UncoreBox *box,
                          unsigned n, uint64_t value)
{
    uint64_t clear = box->kind->counters[n].clear;
    uint64_t control;

    box->counters[n].control = value & ~clear;
    if (value & clear) {
        box->counters[n].value = 0;
    }

    control = uncore_programmed(box, n).control;
    if (uncore_enabled(box, n) &&
        !(uncore_allowed(box->kind, control) & BIT(n))) {
        report(access, "event 0x%" PRIx64 " is forbidden on counter %u",
               control, n);
    }
}

static void write_counter(const UncoreAccess *access, UncoreBox *box,
                          unsigned n, uint64_t value)
{
    if (box->kind->counters[n].free_running) {
        report(access, "write to a free-running counter");
    } else {
        box->counters[n].value =
            extract64(value, 0, box->kind->counters[n].width);
    }
}

bool uncore_write(const UncoreAccess *access, uint64_t value)
{
    const UncoreTarget *target = decode_strictly(access, "write");
    const UncoreRegister *reg;
    UncoreBox *box;
    uint64_t reserved;

    if (!target) {
        return true;
    }
    if (!target->box) {
        report(access, "write to a read-only register");
        return true;
    }

    box = target->box;
    reg = target->reg;
    box->stats.writes++;
    uncore_settle(box);
    value = deposit64(stored_value(box, reg), target->shift, 8 * access->size,
                      value);
    if (value & reg->locked) {
        return false;
    }
    reserved = value & ~(reg->valid | reg->ignored);
    if (reserved) {
        report(access, "reserved bits 0x%" PRIx64 " set", reserved);
    }
    value &= reg->valid;

    switch (reg->role) {
    case ROLE_BOX_CONTROL:
        write_box_control(box, value);
        break;
    case ROLE_GLOBAL_CONTROL:
        write_global_control(box->socket, value);
        break;
    case ROLE_CONTROL:
        write_control(access, box, reg->index, value);
        break;
    case ROLE_COUNTER:
        write_counter(access, box, reg->index, value);
        break;
    case ROLE_FILTER:
        box->filter[reg->index] = value;
        break;
    case ROLE_STATUS:
        break;
    }
    return true;
}

static bool has_global_control(int socket)
{
    for (int i = 0; i < uncore.num_boxes; i++) {
        const UncoreBox *box = &uncore.boxes[i];

        if (box->socket == socket &&
            box->kind->registers[0].role == ROLE_GLOBAL_CONTROL) {
            return true;
        }
    }
    return false;
}

bool uncore_tamper(UncoreBox *box, enum witness_tampering what, unsigned n,
                   uint64_t value)
{
    const UncoreKind *kind = box->kind;
    bool has_control = n < kind->num_counters &&
                       !kind->counters[n].free_running;

    switch (what) {
    case WITNESS_FREEZE_BOX:
        if (!kind->freeze) {
            return false;
        }
        box->control = value ? kind->freeze | kind->allow_freeze : 0;
        return true;
    case WITNESS_FREEZE_SOCKET:
        if (!has_global_control(box->socket)) {
            return false;
        }
        write_global_control(box->socket, value);
        return true;
    case WITNESS_SET_CONTROL:
        if (has_control) {
            box->counters[n].control = value ?
                (n < kind->num_general ? value & kind->control_bits : 0) |
                kind->counters[n].enable : 0;
        }
        return has_control;
    case WITNESS_SET_COUNTER:
        if (has_control) {
            box->counters[n].value = extract64(value, 0,
                                               kind->counters[n].width);
        }
        return has_control;
    }
    return false;
}

/* The ledger keeps what was counted until now. */
void uncore_power_on(void)
{
    for (int i = 0; i < uncore.num_boxes; i++) {
        UncoreBox *box = &uncore.boxes[i];

        uncore_settle(box);
        box->control = 0;
        memset(box->filter, 0, sizeof(box->filter));
        for (unsigned n = 0; n < box->kind->num_counters; n++) {
            box->counters[n] = (UncoreCounter) {
                .settled_ns = box->settled_ns,
            };
        }
    }
    for (int socket = 0; socket < UNCORE_MAX_SOCKETS; socket++) {
        uncore.frozen[socket] = uncore.frozen_at_power_on;
    }
}
