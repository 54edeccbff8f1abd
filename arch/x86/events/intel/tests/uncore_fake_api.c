// SPDX-License-Identifier: GPL-2.0
/* The kernel functions that the copy of the driver calls instead of the real ones. */
#define UNCORE_FAKE_API_IMPLEMENTATION
#include "uncore_fake_api.h"
#include "uncore_kunit.h"

/* The bus of every device that is not a discovered unit */
#define UNCORE_BUS		0x7f

struct fake_device {
	struct list_head list;
	unsigned int index;
	struct pci_dev pdev;
};

/* @start is what ioremap() returned: a handle, with nothing mapped behind it. */
struct fake_mapping {
	struct list_head list;
	unsigned long start;
	size_t size;
	u64 phys;
};

struct cpuinfo_x86 uncore_fake_cpu;

void uncore_fake_api_init(struct uncore_machine *m)
{
	INIT_LIST_HEAD(&m->devices);
	INIT_LIST_HEAD(&m->mappings);
	m->bus.number = UNCORE_BUS;
	m->unit_bus.number = UNCORE_UNIT_BUS;
	m->next_mapping = PAGE_SIZE;
}

void uncore_fake_api_exit(struct uncore_machine *m)
{
	struct fake_mapping *mapping, *next_mapping;
	struct fake_device *device, *next_device;

	list_for_each_entry_safe(mapping, next_mapping, &m->mappings, list) {
		uncore_machine_fault(m, "%#llx is still mapped", mapping->phys);
		kfree(mapping);
	}
	list_for_each_entry_safe(device, next_device, &m->devices, list)
		kfree(device);
}

unsigned int uncore_fake_dies(void)
{
	return uncore_current_machine->dies;
}

const struct x86_cpu_id *uncore_fake_match_cpu(const struct x86_cpu_id *id)
{
	for (; id->flags & X86_CPU_ID_FLAG_ENTRY_VALID; id++) {
		if (VFM_MAKE(id->vendor, id->family, id->model) == uncore_fake_cpu.x86_vfm)
			return id;
	}
	return NULL;
}

int uncore_fake_cpuhp_setup(enum cpuhp_state state, const char *name,
			    int (*online)(unsigned int), int (*offline)(unsigned int))
{
	uncore_current_machine->cpu_offline = offline;
	guard(cpus_read_lock)();
	return online(0);
}

void uncore_fake_cpuhp_remove(enum cpuhp_state state)
{
	guard(cpus_read_lock)();
	uncore_current_machine->cpu_offline(0);
}

int uncore_fake_smp_call(int cpu, smp_call_func_t func, void *info, bool wait)
{
	guard(irqsave)();
	func(info);
	return 0;
}

static void pmu_nop(struct pmu *pmu)
{
}

int uncore_fake_pmu_register(struct pmu *pmu, const char *name, int type)
{
	struct uncore_machine *m = uncore_current_machine;

	if (m->num_pmus == UNCORE_MAX_PMUS || uncore_pmu_find(m, name)) {
		uncore_machine_fault(m, "%s is a duplicate, or one PMU too many", name);
		return -EEXIST;
	}

	if (!pmu->pmu_enable) {
		pmu->pmu_enable = pmu_nop;
		pmu->pmu_disable = pmu_nop;
	}
	pmu->name = name;
	pmu->type = PERF_TYPE_MAX + m->num_pmus;
	m->pmus[m->num_pmus++] = container_of(pmu, struct intel_uncore_pmu, pmu);
	return 0;
}

int uncore_fake_pmu_unregister(struct pmu *pmu)
{
	struct uncore_machine *m = uncore_current_machine;

	for (int i = 0; i < m->num_pmus; i++) {
		if (&m->pmus[i]->pmu == pmu) {
			m->pmus[i] = m->pmus[--m->num_pmus];
			return 0;
		}
	}
	uncore_machine_fault(m, "%s is not registered", pmu->name);
	return -EINVAL;
}

/* Take the running events off the PMU, and put back those that it accepts. */
void uncore_fake_pmu_resched(struct pmu *pmu)
{
	struct perf_event *event;

	pmu->pmu_disable(pmu);
	list_for_each_entry(event, &uncore_current_machine->events, owner_entry) {
		if (event->pmu == pmu && event->state == PERF_EVENT_STATE_ACTIVE)
			pmu->del(event, 0);
	}
	list_for_each_entry(event, &uncore_current_machine->events, owner_entry) {
		if (event->pmu == pmu && event->state == PERF_EVENT_STATE_ACTIVE &&
		    pmu->add(event, PERF_EF_START))
			event->state = PERF_EVENT_STATE_INACTIVE;
	}
	pmu->pmu_enable(pmu);
}

static int read_reg(struct uncore_reg reg, unsigned int size, u64 *value)
{
	struct uncore_access access = { .reg = reg, .size = size };
	int err = uncore_reg_access(uncore_current_machine, &access);

	*value = access.value;
	return err;
}

static int write_reg(struct uncore_reg reg, unsigned int size, u64 value)
{
	struct uncore_access access = { .reg = reg, .size = size, .write = true, .value = value };

	return uncore_reg_access(uncore_current_machine, &access);
}

int uncore_fake_rdmsr_safe(unsigned int cpu, u32 msr, u64 *value)
{
	return read_reg(UNCORE_MSR(msr), 8, value);
}

int uncore_fake_wrmsr_safe(unsigned int cpu, u32 msr, u64 value)
{
	return write_reg(UNCORE_MSR(msr), 8, value);
}

u64 uncore_fake_rdmsr(u32 msr)
{
	u64 value;

	if (uncore_fake_rdmsr_safe(0, msr, &value))
		uncore_machine_fault(uncore_current_machine, "#GP on reading MSR %#x", msr);
	return value;
}

void uncore_fake_wrmsr(u32 msr, u64 value)
{
	if (uncore_fake_wrmsr_safe(0, msr, value))
		uncore_machine_fault(uncore_current_machine, "#GP on writing MSR %#x", msr);
}

struct pci_dev *uncore_pci_add(struct uncore_machine *m, struct pci_bus *bus, u16 device,
			       unsigned int devfn)
{
	struct fake_device *fake = kzalloc_obj(*fake, GFP_KERNEL | __GFP_NOFAIL);

	fake->index = ++m->num_devices;
	fake->pdev.vendor = PCI_VENDOR_ID_INTEL;
	fake->pdev.device = device;
	fake->pdev.bus = bus;
	fake->pdev.devfn = devfn;
	fake->pdev.cfg_size = PCI_CFG_SPACE_EXP_SIZE;
	fake->pdev.dev.init_name = "fake";
	list_add_tail(&fake->list, &m->devices);
	return &fake->pdev;
}

struct uncore_reg uncore_pci_reg(const struct pci_dev *pdev, unsigned int offset)
{
	u64 index = container_of_const(pdev, struct fake_device, pdev)->index;

	return (struct uncore_reg){ UNCORE_ACCESS_PCI, index * PCI_CFG_SPACE_EXP_SIZE + offset };
}

static struct pci_dev *find_device(unsigned int device, struct pci_dev *from)
{
	struct fake_device *fake;

	list_for_each_entry(fake, &uncore_current_machine->devices, list) {
		if (!from && (device == PCI_ANY_ID || fake->pdev.device == device))
			return &fake->pdev;
		if (from == &fake->pdev)
			from = NULL;
	}
	return NULL;
}

/* The machine has whatever device the driver looks for by its ID. */
struct pci_dev *uncore_fake_pci_get_device(unsigned int vendor, unsigned int device,
					   struct pci_dev *from)
{
	struct uncore_machine *m = uncore_current_machine;

	if (device != PCI_ANY_ID && device != m->missing_device && !find_device(device, NULL))
		uncore_platform_add_devices(m, device);
	return find_device(device, from);
}

bool uncore_fake_pci_present(const struct pci_device_id *ids)
{
	for (; ids->vendor; ids++) {
		if (ids->device != uncore_current_machine->missing_device)
			return true;
	}
	return false;
}

/* Likewise, every function exists on the bus of the discovered units. */
struct pci_dev *uncore_fake_pci_get_slot(int domain, unsigned int bus, unsigned int devfn)
{
	struct uncore_machine *m = uncore_current_machine;
	struct fake_device *fake;

	if (domain)
		return NULL;

	list_for_each_entry(fake, &m->devices, list) {
		if (fake->pdev.bus->number == bus && fake->pdev.devfn == devfn)
			return &fake->pdev;
	}
	return bus == UNCORE_UNIT_BUS ? uncore_pci_add(m, &m->unit_bus, 0, devfn) : NULL;
}

struct pci_bus *uncore_fake_pci_next_bus(const struct pci_bus *from)
{
	return from ? NULL : &uncore_current_machine->bus;
}

/* A device has at most one extended capability. */
u16 uncore_fake_pci_next_ext_capability(struct pci_dev *pdev, u16 start, int cap)
{
	u32 header = uncore_reg_get(uncore_current_machine,
				    uncore_pci_reg(pdev, PCI_CFG_SPACE_SIZE));

	return !start && PCI_EXT_CAP_ID(header) == cap ? PCI_CFG_SPACE_SIZE : 0;
}

static bool valid_config_access(const struct pci_dev *pdev, int where)
{
	if (pdev && where >= 0 && where < pdev->cfg_size && IS_ALIGNED(where, 4))
		return true;

	uncore_machine_fault(uncore_current_machine, "bad PCI access at offset %#x", where);
	return false;
}

int uncore_fake_pci_read(const struct pci_dev *pdev, int where, u32 *value)
{
	u64 dword;

	if (!valid_config_access(pdev, where) || read_reg(uncore_pci_reg(pdev, where), 4, &dword)) {
		PCI_SET_ERROR_RESPONSE(value);
		return PCIBIOS_DEVICE_NOT_FOUND;
	}
	*value = dword;
	return PCIBIOS_SUCCESSFUL;
}

int uncore_fake_pci_write(const struct pci_dev *pdev, int where, u32 value)
{
	if (!valid_config_access(pdev, where) || write_reg(uncore_pci_reg(pdev, where), 4, value))
		return PCIBIOS_DEVICE_NOT_FOUND;
	return PCIBIOS_SUCCESSFUL;
}

bool uncore_pci_id_has_box(const struct pci_device_id *id)
{
	unsigned int type = UNCORE_PCI_DEV_TYPE(id->driver_data);
	unsigned int box = UNCORE_PCI_DEV_IDX(id->driver_data);

	if (type == UNCORE_EXTRA_PCI_DEV)
		return box < UNCORE_EXTRA_PCI_DEV_MAX;

	for (int i = 0; uncore_pci_uncores[i]; i++) {
		if (i == type)
			return box < uncore_pci_uncores[i]->num_boxes;
	}
	return false;
}

/* Plug in and probe one device for each ID. */
int uncore_fake_pci_register_driver(struct pci_driver *driver)
{
	struct uncore_machine *m = uncore_current_machine;

	for (const struct pci_device_id *id = driver->id_table; id->vendor; id++) {
		struct pci_dev *pdev;

		/* An ID without a box would corrupt memory. A test reports it. */
		if (id->device == m->missing_device || !uncore_pci_id_has_box(id))
			continue;

		pdev = uncore_pci_add(m, &m->bus, id->device,
				      PCI_DEVFN(UNCORE_PCI_DEV_DEV(id->driver_data),
						UNCORE_PCI_DEV_FUNC(id->driver_data)));
		pdev->dev.driver = &driver->driver;
		if (driver->probe(pdev, id))
			pdev->dev.driver = NULL;
	}
	return 0;
}

void uncore_fake_pci_unregister_driver(struct pci_driver *driver)
{
	struct fake_device *fake;

	list_for_each_entry(fake, &uncore_current_machine->devices, list) {
		if (fake->pdev.dev.driver == &driver->driver) {
			driver->remove(&fake->pdev);
			fake->pdev.dev.driver = NULL;
		}
	}
}

void __iomem *uncore_fake_ioremap(resource_size_t phys, size_t size)
{
	struct uncore_machine *m = uncore_current_machine;
	struct fake_mapping *mapping;

	mapping = size ? kzalloc_obj(*mapping) : NULL;
	if (!mapping)
		return NULL;

	mapping->start = m->next_mapping;
	mapping->size = size;
	mapping->phys = phys;
	list_add(&mapping->list, &m->mappings);
	m->next_mapping += PAGE_ALIGN(size) + SZ_64K;
	return (void __iomem *)mapping->start;
}

static struct fake_mapping *find_mapping(const void __iomem *io, size_t size)
{
	struct uncore_machine *m = uncore_current_machine;
	unsigned long addr = (__force unsigned long)io;
	struct fake_mapping *mapping;

	list_for_each_entry(mapping, &m->mappings, list) {
		if (addr >= mapping->start && addr + size <= mapping->start + mapping->size) {
			list_move(&mapping->list, &m->mappings);
			return mapping;
		}
	}
	uncore_machine_fault(m, "MMIO access of %zu bytes outside any mapping", size);
	return NULL;
}

void uncore_fake_iounmap(void __iomem *addr)
{
	struct fake_mapping *mapping = find_mapping(addr, 1);

	if (mapping) {
		list_del(&mapping->list);
		kfree(mapping);
	}
}

static struct uncore_reg mmio_reg(const void __iomem *io, size_t size)
{
	struct fake_mapping *mapping = find_mapping(io, size);

	if (!mapping)
		return UNCORE_MMIO(0);
	return UNCORE_MMIO(mapping->phys + ((__force unsigned long)io - mapping->start));
}

u64 uncore_fake_mmio_read(const void __iomem *addr, unsigned int size)
{
	u64 value;

	return read_reg(mmio_reg(addr, size), size, &value) ? U64_MAX : value;
}

void uncore_fake_mmio_write(void __iomem *addr, unsigned int size, u64 value)
{
	write_reg(mmio_reg(addr, size), size, value);
}

void uncore_fake_memcpy_fromio(void *to, const void __iomem *from, size_t size)
{
	for (size_t done = 0; done < size; done += 4) {
		u32 dword = uncore_fake_mmio_read(from + done, 4);

		memcpy(to + done, &dword, umin(size - done, 4));
	}
}

/* The register that the box's ops reach through @offset, hw.config_base say. */
struct uncore_reg uncore_box_reg(struct uncore_machine *m, struct intel_uncore_box *box,
				 unsigned long offset)
{
	if (box->io_addr)
		return mmio_reg(box->io_addr + offset, 4);
	if (box->pci_dev)
		return uncore_pci_reg(box->pci_dev, offset);
	return UNCORE_MSR(offset);
}
