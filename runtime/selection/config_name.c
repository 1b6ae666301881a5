#include "runtime/selection/config_name.h"

#include "support/integers.h"
#include "support/status.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char prefix[] = "heddle_";

void config_name(const HeddleConfig *config, char name[HEDDLE_MAX_NAME]) {
    (void)snprintf(
        name, HEDDLE_MAX_NAME, "%s%dx%dx%d_w%dx%d_mfma%d_stages%d_split%d_stream%d_band%d", prefix,
        config->tile_m, config->tile_n, config->tile_k, config->waves_m, config->waves_n,
        config->mfma, config->stages, config->split_k, MAX(config->stream_k, 0), config->band);
}

bool is_config_name(const char *name) {
    return strncasecmp(name, prefix, strlen(prefix)) == 0;
}

/* Moves past `label` and the number after it, if both are there. */
static bool take(const char **text, const char *label, int32_t *value) {
    size_t length = strlen(label);
    if (strncasecmp(*text, label, length) != 0 || !isdigit((unsigned char)(*text)[length]))
        return false;
    char *end;
    long number = strtol(*text + length, &end, 10);
    if (number > INT32_MAX)
        return false;
    *value = (int32_t)number;
    *text = end;
    return true;
}

HeddleStatus config_from_name(const char *name, HeddleConfig *config) {
    *config = (HeddleConfig){.struct_size = sizeof *config};
    const char *rest = name;
    bool has_tile = take(&rest, prefix, &config->tile_m) && take(&rest, "x", &config->tile_n) &&
                    take(&rest, "x", &config->tile_k);
    if (take(&rest, "_w", &config->waves_m))
        take(&rest, "x", &config->waves_n);
    take(&rest, "_mfma", &config->mfma);
    take(&rest, "_stages", &config->stages);
    take(&rest, "_split", &config->split_k);
    if (take(&rest, "_stream", &config->stream_k) && config->stream_k == 0)
        config->stream_k = -1;
    take(&rest, "_band", &config->band);
    if (!has_tile || *rest)
        return fail(HEDDLE_INVALID,
                    "'%.120s' is not a kernel name that this version of Heddle knows; "
                    "`heddle select` prints one",
                    name);
    return HEDDLE_OK;
}
