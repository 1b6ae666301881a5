#include "selection/config_name.h"

#include "support/integers.h"
#include "support/status.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char prefix[] = "heddle_";

/* A part that is left to be selected is left out, and -1, which switches one off, is written 0. */
static void put(char *name, const char *label, int32_t value) {
    size_t length = strlen(name);
    if (value)
        (void)snprintf(name + length, HEDDLE_MAX_NAME - length, "%s%d", label, MAX(value, 0));
}

void config_name(const HeddleConfig *config, char name[HEDDLE_MAX_NAME]) {
    int length = snprintf(name, HEDDLE_MAX_NAME, "%s%dx%dx%d", prefix, config->tile_m,
                          config->tile_n, config->tile_k);
    if (config->waves_m || config->waves_n)
        (void)snprintf(name + length, HEDDLE_MAX_NAME - (size_t)length, "_w%dx%d", config->waves_m,
                       config->waves_n);
    if (config->waves_k > 1)
        put(name, config->waves_m || config->waves_n ? "x" : "_w0x0x", config->waves_k);
    put(name, "_mfma", config->mfma);
    put(name, "_stages", config->stages);
    put(name, "_split", config->split_k);
    put(name, "_stream", config->stream_k);
    put(name, "_band", config->band);
    put(name, "_cluster", config->cluster_m);
    put(name, config->cluster_m ? "x" : "_cluster0x", config->cluster_n);
    if (config->cluster_k > 1)
        put(name,
            config->cluster_n   ? "x"
            : config->cluster_m ? "x0x"
                                : "_cluster0x0x",
            config->cluster_k);
    put(name, "_persistent", config->persistent);
    put(name, "_pingpong", MAX(config->ping_pong, 0));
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
    if (take(&rest, "_w", &config->waves_m) && take(&rest, "x", &config->waves_n) &&
        !take(&rest, "x", &config->waves_k))
        config->waves_k = 1;
    take(&rest, "_mfma", &config->mfma);
    take(&rest, "_stages", &config->stages);
    take(&rest, "_split", &config->split_k);
    if (take(&rest, "_stream", &config->stream_k) && config->stream_k == 0)
        config->stream_k = -1;
    if (take(&rest, "_band", &config->band) && config->band == 0)
        config->band = -1;
    if (take(&rest, "_cluster", &config->cluster_m) && take(&rest, "x", &config->cluster_n))
        take(&rest, "x", &config->cluster_k);
    take(&rest, "_persistent", &config->persistent);
    if (take(&rest, "_pingpong", &config->ping_pong) ? !config->ping_pong : config->waves_m)
        config->ping_pong = -1;
    if (!has_tile || *rest)
        return fail(HEDDLE_INVALID,
                    "'%.120s' is not a kernel name that this version of Heddle knows; "
                    "`heddle select` prints one",
                    name);
    return HEDDLE_OK;
}
