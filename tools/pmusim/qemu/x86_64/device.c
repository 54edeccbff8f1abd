/*
 * -device pmusim-uncore,description=FILE: put the uncore into the machine
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "exec/address-spaces.h"
#include "exec/memory.h"
#include "hw/pci-host/q35.h"
#include "hw/pmusim/uncore.h"
#include "hw/qdev-properties.h"
#include "qemu/main-loop.h"
#include "qobject/qjson.h"
#include "qobject/qlist.h"
#include "system/runstate.h"

#define TYPE_UNCORE_DEVICE "pmusim-uncore"
OBJECT_DECLARE_SIMPLE_TYPE(UncoreDevice, UNCORE_DEVICE)

/* Below the PCI address space, so that a window only gets what nobody wants. */
#define WINDOW_PRIORITY (-2)

struct UncoreDevice {
    DeviceState parent_obj;

    char *description;
    Notifier suspend, wakeup;
    uint64_t pciexbar;
};

Uncore uncore;

static UncoreAccess window_access(MemoryRegion *window, hwaddr offset,
                                  unsigned size)
{
    return (UncoreAccess) {
        .space = SPACE_MMIO,
        .address = window->addr + offset,
        .size = size,
    };
}

static uint64_t window_read(void *window, hwaddr offset, unsigned size)
{
    UncoreAccess access = window_access(window, offset, size);

    return uncore_read(&access);
}

static void window_write(void *window, hwaddr offset, uint64_t value,
                         unsigned size)
{
    UncoreAccess access = window_access(window, offset, size);

    uncore_write(&access, value);
}

static const MemoryRegionOps window_ops = {
    .read = window_read,
    .write = window_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

static void add_window(Object *owner, const QDict *description)
{
    uint64_t start = uncore_number(description, "start");
    uint64_t size = uncore_number(description, "size");
    MemoryRegion *window;

    if (uncore_number(description, "space") == SPACE_MSR) {
        uncore.msr_window_start = start;
        uncore.msr_window_size = size;
        return;
    }
    window = g_new(MemoryRegion, 1);
    memory_region_init_io(window, owner, &window_ops, window, "uncore", size);
    memory_region_add_subregion_overlap(get_system_memory(), start, window,
                                        WINDOW_PRIORITY);
}

void uncore_init_rom(MemoryRegion *rom, Object *owner, GBytes *contents)
{
    gsize size;
    const void *bytes = g_bytes_get_data(contents, &size);

    memory_region_init_rom_nomigrate(rom, owner, "discovery", size,
                                     &error_fatal);
    memcpy(memory_region_get_ram_ptr(rom), bytes, size);
}

static void add_rom(Object *owner, const QDict *description)
{
    g_autoptr(GBytes) contents = uncore_bytes(description, "contents");
    MemoryRegion *rom = g_new(MemoryRegion, 1);

    uncore_init_rom(rom, owner, contents);
    memory_region_add_subregion(get_system_memory(),
                                uncore_number(description, "address"), rom);
}

static QDict *read_description(const char *path, Error **errp)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    QObject *json;

    if (!g_file_get_contents(path, &text, NULL, &error)) {
        error_setg(errp, "%s", error->message);
        return NULL;
    }
    json = qobject_from_json(text, errp);
    if (json && qobject_type(json) != QTYPE_QDICT) {
        error_setg(errp, "%s does not hold a JSON object", path);
        qobject_unref(json);
        return NULL;
    }
    return qobject_to(QDict, json);
}

static PCIDevice *host_bridge(void)
{
    return PCI_DEVICE(object_resolve_path_type("", TYPE_MCH_PCI_DEVICE, NULL));
}

/*
 * Debian 12's SeaBIOS resumes the chipset through the configuration window,
 * which the reset has closed and which it closes again itself. Keep it open,
 * or extended configuration space is gone and a second suspend does nothing.
 */
static void reopen_config_window(Notifier *notifier, void *unused)
{
    UncoreDevice *device = container_of(notifier, UncoreDevice, wakeup);
    PCIDevice *bridge = host_bridge();

    pci_set_quad(bridge->config + MCH_HOST_BRIDGE_PCIEXBAR, device->pciexbar);
    pci_set_quad(bridge->wmask + MCH_HOST_BRIDGE_PCIEXBAR, 0);
    /* This changes no bit, but maps the window. */
    bridge->config_write(bridge, MCH_HOST_BRIDGE_PCIEXBAR, 0, 4);
}

static void wake_up(void *unused)
{
    qemu_system_wakeup_request(QEMU_WAKEUP_REASON_OTHER, &error_fatal);
}

/*
 * Suspend to RAM cuts the sockets' power. No alarm can end it under icount,
 * where time stands still without a CPU, so the machine is woken at once.
 */
static void suspend(Notifier *notifier, void *unused)
{
    container_of(notifier, UncoreDevice, suspend)->pciexbar =
        pci_get_quad(host_bridge()->config + MCH_HOST_BRIDGE_PCIEXBAR);
    uncore.suspends++;
    uncore_power_on();
    aio_bh_schedule_oneshot(qemu_get_aio_context(), wake_up, NULL);
}

static void uncore_realize(DeviceState *dev, Error **errp)
{
    UncoreDevice *device = UNCORE_DEVICE(dev);
    const char *path = device->description;
    g_autoptr(QDict) description = NULL;
    const QDict *item;

    if (!path || uncore.targets) {
        error_setg(errp, "a machine takes one uncore, with a description");
        return;
    }
    description = read_description(path, errp);
    if (!description) {
        return;
    }

    uncore_load(description);
    uncore_ledger_reset();
    uncore_power_on();
    device->suspend.notify = suspend;
    qemu_register_suspend_notifier(&device->suspend);
    device->wakeup.notify = reopen_config_window;
    qemu_register_wakeup_notifier(&device->wakeup);
    UNCORE_FOREACH(item, description, "windows") {
        add_window(OBJECT(dev), item);
    }
    UNCORE_FOREACH(item, description, "roms") {
        add_rom(OBJECT(dev), item);
    }
    UNCORE_FOREACH(item, description, "functions") {
        if (!uncore_add_function(item, errp)) {
            return;
        }
    }
}

static const Property uncore_properties[] = {
    DEFINE_PROP_STRING("description", UncoreDevice, description),
};

static void uncore_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->desc = "Intel uncore PMUs";
    dc->hotpluggable = false;
    dc->realize = uncore_realize;
    device_class_set_props(dc, uncore_properties);
}

static const TypeInfo uncore_types[] = {
    {
        .name = TYPE_UNCORE_DEVICE,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(UncoreDevice),
        .class_init = uncore_class_init,
    },
};

DEFINE_TYPES(uncore_types)
