#include "driver.h"

#include "real_library.h"

#include <dlfcn.h>
#include <stdlib.h>

static Driver *read_driver(Vendor vendor) {
    bool is_amd = vendor == VENDOR_AMD, has_all = true;
    void *library = open_loaded_file(is_amd ? "libamdhip64" : "libcuda");
    Driver *driver = library ? calloc(1, sizeof *driver) : NULL;
    if (!driver)
        return NULL;
#define FIND(ours, hip, cuda, parameters)                                    \
    driver->ours = (int(*) parameters)dlsym(library, is_amd ? #hip : #cuda); \
    has_all &= driver->ours != NULL;
    DRIVER_FUNCTIONS(FIND)
    if (!is_amd) {
        CONTEXT_FUNCTIONS(FIND)
    }
    if (has_all)
        return driver;
    free(driver);
    return NULL;
}

const Driver *driver_of(Vendor vendor) {
    static _Atomic(Driver *) drivers[VENDOR_COUNT];
    if (!drivers[vendor]) {
        Driver *driver = read_driver(vendor), *earlier = NULL;
        if (!atomic_compare_exchange_strong(&drivers[vendor], &earlier, driver))
            free(driver);
    }
    return drivers[vendor];
}

bool driver_current_place(const Driver *driver, uintptr_t *place) {
    unsigned long long context_id = 0;
    int device = 0;
    int error = driver->get_context_id ? driver->get_context_id(NULL, &context_id)
                                       : driver->get_device(&device);
    *place = context_id + device;
    return !error;
}

bool driver_is_in_primary_context(const Driver *driver, int device) {
    if (!driver->get_context)
        return true;
    unsigned flags;
    int is_active;
    void *current, *primary;
    /* Retaining one that is not active would create it. */
    if (driver->get_primary_state(device, &flags, &is_active) || !is_active ||
        driver->get_context(&current) || driver->retain_primary(&primary, device))
        return false;
    driver->release_primary(device);
    return current == primary;
}

bool driver_is_capturing(const Driver *driver, void *stream) {
    int status = 0;
    return driver->is_capturing(stream, &status) || status;
}
