/*
 * A model of Intel uncore PMUs, built from a description (machines/x86*.py)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_PMUSIM_UNCORE_H
#define HW_PMUSIM_UNCORE_H

#include "hw/pmusim/witness-abi.h"
#include "qobject/qdict.h"

#define UNCORE_MAX_SOCKETS 4

typedef enum UncoreSpace {
    SPACE_MSR,
    SPACE_MMIO,
    SPACE_PCI,
} UncoreSpace;

typedef enum UncoreRole {
    ROLE_BOX_CONTROL,
    ROLE_GLOBAL_CONTROL,
    ROLE_CONTROL,
    ROLE_COUNTER,
    ROLE_FILTER,
    ROLE_STATUS,
} UncoreRole;

/* The types up to UncoreKind mirror the classes in x86_hardware.py. */
typedef struct UncoreRegister {
    UncoreRole role;
    unsigned size, index;
    uint64_t offset, valid, ignored, locked;
    bool readable;
} UncoreRegister;

typedef struct UncoreCounterKind {
    unsigned width;
    uint64_t event, enable, clear;
    bool free_running;
} UncoreCounterKind;

typedef struct UncoreFilterUse {
    uint64_t mask, match, bits;
    unsigned index;
    bool required;
} UncoreFilterUse;

typedef struct UncoreKind {
    char *name;
    unsigned num_counters, num_general, num_registers, num_filter_uses;
    UncoreCounterKind *counters;
    UncoreRegister *registers;
    UncoreFilterUse *filter_uses;
    uint64_t freeze, allow_freeze, clear_controls, clear_counters;
    uint64_t control_bits;
    uint32_t allowed[256];              /* counters, by event number */
    GArray *flow_controls[WITNESS_FLOWS];
} UncoreKind;

typedef struct UncoreCounter {
    uint64_t control, value;
    bool carry_armed;
    unsigned carry_skip;
    /* A free-running counter is settled, and recorded, from read to read. */
    int64_t settled_ns, last_read_ns;
    uint64_t last_read_value;
} UncoreCounter;

/* Memory traffic that waits for the box to have counted for a while. */
typedef struct UncoreTraffic {
    uint64_t lines;
    int64_t wait_ns;
} UncoreTraffic;

typedef struct UncoreBox {
    const UncoreKind *kind;
    int index, id, socket, die, lowest_cpu, cpus;
    UncoreSpace space;
    uint64_t control;
    uint64_t filter[WITNESS_FILTERS];
    UncoreCounter *counters;
    UncoreTraffic traffic[WITNESS_FLOWS];
    int64_t settled_ns;                 /* counters are right as of then */
    struct witness_stats stats;
} UncoreBox;

/* What answers at an address: part of a box's register, or a constant. */
typedef struct UncoreTarget {
    UncoreBox *box;
    const UncoreRegister *reg;
    unsigned shift;
    uint64_t constant;
} UncoreTarget;

typedef struct UncoreAccess {
    UncoreSpace space;
    uint64_t address;
    unsigned size;
    int cpu;                            /* 0 unless it is an MSR */
} UncoreAccess;

/* Fixed once it is built, but for what the BQL protects. */
typedef struct Uncore {
    UncoreBox *boxes;
    int num_boxes;
    GHashTable *targets;
    uint64_t msr_window_start, msr_window_size;
    bool strict, quiet_memory;
    uint64_t speedup;
    bool frozen[UNCORE_MAX_SOCKETS], frozen_at_power_on;
    uint64_t reports, suspends;
} Uncore;

/* A machine has one at most; it has no targets until it is realized. */
extern Uncore uncore;

/* description.c */
uint64_t uncore_number(const QDict *dict, const char *key);
GBytes *uncore_bytes(const QDict *dict, const char *key);
void uncore_load(const QDict *description);

#define UNCORE_FOREACH(item, dict, key)                                     \
    for (const QListEntry *e_ = qlist_first(qdict_get_qlist(dict, key));    \
         e_ && (item = qobject_to(QDict, qlist_entry_obj(e_)));             \
         e_ = qlist_next(e_))

/* registers.c */
void uncore_map(const UncoreAccess *at, UncoreTarget target);
const UncoreTarget *uncore_decode(const UncoreAccess *access);
uint64_t uncore_read(const UncoreAccess *access);
/* Returns false if the write raises #GP. */
bool uncore_write(const UncoreAccess *access, uint64_t value);
/* Returns false if the box has no such register. */
bool uncore_tamper(UncoreBox *box, enum witness_tampering what, unsigned n,
                   uint64_t value);
void uncore_power_on(void);

/* counting.c */
bool uncore_enabled(const UncoreBox *box, unsigned n);
bool uncore_frozen(const UncoreBox *box, unsigned n);
bool uncore_running(const UncoreBox *box, unsigned n);
struct witness_event uncore_programmed(const UncoreBox *box, unsigned n);
struct witness_event uncore_relevant(const UncoreKind *kind,
                                     struct witness_event event);
uint32_t uncore_allowed(const UncoreKind *kind, uint64_t control);
uint64_t uncore_rate(const UncoreBox *box, struct witness_event event);
/* Bring the counters up to now. It must precede any look or change. */
void uncore_settle(UncoreBox *box);
void uncore_settle_free_running(UncoreBox *box, unsigned n);
void uncore_inject(UncoreBox *box, unsigned n, uint64_t count);
void uncore_inject_traffic(UncoreBox *box, enum witness_flow flow,
                           uint64_t lines);
uint64_t uncore_read_counter(UncoreBox *box, unsigned n, bool half);

/* ledger.c */
struct witness_record *uncore_ledger_find(const UncoreBox *box,
                                          struct witness_event event);
struct witness_record *uncore_ledger_at(uint64_t index);
struct witness_record *uncore_ledger_add(const UncoreBox *box, unsigned n,
                                         uint64_t count, int64_t since_ns);
void uncore_ledger_reset(void);

/* device.c */
void uncore_init_rom(MemoryRegion *rom, Object *owner, GBytes *contents);

/* pci-function.c */
bool uncore_add_function(const QDict *description, Error **errp);

/* witness.c */
void uncore_witness(struct witness_call *call);

#endif
