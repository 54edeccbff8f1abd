/*
 * Build the boxes and the address map from the machine's description
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/error-report.h"
#include "hw/pmusim/uncore.h"
#include "qobject/qlist.h"
#include "qobject/qnum.h"

static const char *const role_names[] = {
    [ROLE_BOX_CONTROL] = "box-control",
    [ROLE_GLOBAL_CONTROL] = "global-control",
    [ROLE_CONTROL] = "control",
    [ROLE_COUNTER] = "counter",
    [ROLE_FILTER] = "filter",
    [ROLE_STATUS] = "status",
};

static G_NORETURN void bad_field(const char *key)
{
    error_report("uncore description: '%s' is missing or out of range", key);
    exit(1);
}

uint64_t uncore_number(const QDict *dict, const char *key)
{
    QNum *number = qobject_to(QNum, qdict_get(dict, key));
    uint64_t value;

    if (!number || !qnum_get_try_uint(number, &value)) {
        bad_field(key);
    }
    return value;
}

static unsigned number_below(const QDict *dict, const char *key, unsigned limit)
{
    uint64_t value = uncore_number(dict, key);

    if (value >= limit) {
        bad_field(key);
    }
    return value;
}

GBytes *uncore_bytes(const QDict *dict, const char *key)
{
    gsize size;
    guchar *bytes = g_base64_decode(qdict_get_str(dict, key), &size);

    return g_bytes_new_take(bytes, size);
}

static unsigned length(const QDict *dict, const char *key)
{
    return qlist_size(qdict_get_qlist(dict, key));
}

static UncoreRole load_role(const QDict *dict)
{
    for (int role = 0; role < ARRAY_SIZE(role_names); role++) {
        if (g_str_equal(role_names[role], qdict_get_str(dict, "role"))) {
            return role;
        }
    }
    bad_field("role");
}

static void load_counters(UncoreKind *kind, const QDict *dict)
{
    const QDict *item;

    if (length(dict, "counters") >= 32) {
        bad_field("counters");
    }
    kind->counters = g_new(UncoreCounterKind, length(dict, "counters"));
    UNCORE_FOREACH(item, dict, "counters") {
        kind->counters[kind->num_counters++] = (UncoreCounterKind) {
            .width = number_below(item, "width", 65),
            .event = uncore_number(item, "event"),
            .enable = uncore_number(item, "enable"),
            .clear = uncore_number(item, "clear"),
            .free_running = qdict_get_bool(item, "free_running"),
        };
        kind->num_general += !uncore_number(item, "event");
    }

    for (int event = 0; event < ARRAY_SIZE(kind->allowed); event++) {
        kind->allowed[event] = BIT(kind->num_general) - 1;
    }
    UNCORE_FOREACH(item, dict, "constraints") {
        kind->allowed[number_below(item, "event", ARRAY_SIZE(kind->allowed))] &=
            uncore_number(item, "counters");
    }
}

static void load_registers(UncoreKind *kind, const QDict *dict)
{
    const QDict *item;

    kind->registers = g_new(UncoreRegister, length(dict, "registers"));
    UNCORE_FOREACH(item, dict, "registers") {
        UncoreRole role = load_role(item);
        bool of_counter = role == ROLE_CONTROL || role == ROLE_COUNTER;
        UncoreRegister reg = {
            .role = role,
            .size = number_below(item, "size", 9),
            .index = number_below(item, "index", of_counter ?
                                  kind->num_counters : WITNESS_FILTERS),
            .offset = uncore_number(item, "offset"),
            .valid = uncore_number(item, "valid"),
            .ignored = uncore_number(item, "ignored"),
            .locked = uncore_number(item, "locked"),
            .readable = qdict_get_bool(item, "readable"),
        };

        if (role == ROLE_CONTROL && reg.index < kind->num_general) {
            kind->control_bits = reg.valid &
                ~(kind->counters[0].enable | kind->counters[0].clear);
        }
        kind->registers[kind->num_registers++] = reg;
    }
}

static GArray *load_controls(const QDict *dict, const char *key)
{
    GArray *controls = g_array_new(false, false, sizeof(uint64_t));
    const QListEntry *entry;

    QLIST_FOREACH_ENTRY(qdict_get_qlist(dict, key), entry) {
        uint64_t control = qnum_get_uint(qobject_to(QNum, entry->value));

        g_array_append_val(controls, control);
    }
    return controls;
}

static void load_kind(UncoreKind *kind, const QDict *dict)
{
    const QDict *box_control = qdict_get_qdict(dict, "box_control");
    const QDict *item;

    kind->name = g_strdup(qdict_get_str(dict, "name"));
    kind->freeze = uncore_number(box_control, "freeze");
    kind->allow_freeze = uncore_number(box_control, "allow_freeze");
    kind->clear_controls = uncore_number(box_control, "clear_controls");
    kind->clear_counters = uncore_number(box_control, "clear_counters");
    kind->flow_controls[WITNESS_MEMORY_READ] =
        load_controls(dict, "memory_reads");
    kind->flow_controls[WITNESS_MEMORY_WRITE] =
        load_controls(dict, "memory_writes");
    load_counters(kind, dict);
    load_registers(kind, dict);

    kind->filter_uses = g_new(UncoreFilterUse, length(dict, "filter_uses"));
    UNCORE_FOREACH(item, dict, "filter_uses") {
        kind->filter_uses[kind->num_filter_uses++] = (UncoreFilterUse) {
            .mask = uncore_number(item, "mask"),
            .match = uncore_number(item, "match"),
            .bits = uncore_number(item, "bits"),
            .index = number_below(item, "index", WITNESS_FILTERS),
            .required = qdict_get_bool(item, "required"),
        };
    }
}

/* @owner, a box or a constant, names the space and the CPUs that see an MSR. */
static void map(const QDict *owner, uint64_t address, UncoreTarget target)
{
    UncoreAccess at = {
        .space = number_below(owner, "space", SPACE_PCI + 1),
        .address = address,
    };

    if (at.space == SPACE_MSR) {
        for (int i = 0; i < uncore_number(owner, "cpus"); i++) {
            at.cpu = uncore_number(owner, "first_cpu") + i;
            uncore_map(&at, target);
        }
        return;
    }

    uncore_map(&at, target);
    if (target.reg && target.reg->size == 8) {
        at.address += 4;
        target.shift = 32;
        uncore_map(&at, target);
    }
}

static void load_box(const UncoreKind *kind, const QDict *dict)
{
    UncoreBox *box = &uncore.boxes[uncore.num_boxes];

    *box = (UncoreBox) {
        .kind = kind,
        .index = uncore.num_boxes++,
        .id = uncore_number(dict, "id"),
        .socket = number_below(dict, "socket", UNCORE_MAX_SOCKETS),
        .die = qdict_get_int(dict, "die"),
        .lowest_cpu = uncore_number(dict, "first_cpu"),
        .cpus = uncore_number(dict, "cpus"),
        .space = uncore_number(dict, "space"),
        .counters = g_new0(UncoreCounter, kind->num_counters),
    };
    for (int i = 0; i < kind->num_registers; i++) {
        const UncoreRegister *reg = &kind->registers[i];

        map(dict, uncore_number(dict, "base") + reg->offset,
            (UncoreTarget) { .box = box, .reg = reg });
    }
}

void uncore_load(const QDict *description)
{
    UncoreKind *kinds = g_new0(UncoreKind, length(description, "kinds"));
    unsigned num_kinds = 0;
    const QDict *item;

    uncore.strict = qdict_get_bool(description, "strict");
    uncore.quiet_memory = qdict_get_bool(description, "quiet_memory");
    uncore.speedup = uncore_number(description, "speedup");
    uncore.frozen_at_power_on = qdict_get_bool(description, "frozen");
    uncore.targets = g_hash_table_new(NULL, NULL);
    uncore.boxes = g_new(UncoreBox, length(description, "boxes"));

    UNCORE_FOREACH(item, description, "kinds") {
        load_kind(&kinds[num_kinds++], item);
    }
    UNCORE_FOREACH(item, description, "boxes") {
        load_box(&kinds[number_below(item, "kind", num_kinds)], item);
    }
    UNCORE_FOREACH(item, description, "constants") {
        map(item, uncore_number(item, "address"),
            (UncoreTarget) { .constant = uncore_number(item, "value") });
    }
}
