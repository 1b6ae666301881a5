#include "codegen/amdgpu/object/assemble.h"

#include "codegen/amdgpu/object/link.h"
#include "codegen/amdgpu/object/repeats.h"

typedef struct {
    Arena arena;
    const Target *target;
    const char *text;
    size_t length;
    Relocatable sample;
} Assembly;

/* Leaves the text alone if its repeated lines do not assemble on their own; the assembler then
 * reports any real error with its place. */
static void encode_repeated_lines(void *context) {
    Assembly *assembly = context;
    Repeats *repeats = repeats_find(&assembly->arena, assembly->text, assembly->length);
    if (!repeats)
        return;
    Text sample = repeats_sample(repeats), shorter = {.arena = &assembly->arena};
    InputSection code, relocations;
    if (mc_assemble(assembly->target, sample.chars.at, sample.chars.count, &assembly->sample) ||
        relocatable_section(&assembly->sample, ".text", &code) ||
        relocatable_section(&assembly->sample, ".rela.text", &relocations) || relocations.size ||
        !repeats_substitute(repeats, code.bytes, code.size, &shorter))
        return;
    assembly->text = shorter.chars.at;
    assembly->length = shorter.chars.count;
}

HeddleStatus amdgpu_assemble(const char *arch, const char *text, size_t length, void **object,
                             size_t *size) {
    Assembly assembly = {.text = text, .length = length};
    TRY(target_find(arch, &assembly.target));
    Relocatable relocatable = {0};
    HeddleStatus status = arena_run(&assembly.arena, encode_repeated_lines, &assembly);
    if (status == HEDDLE_OK)
        status = mc_assemble(assembly.target, assembly.text, assembly.length, &relocatable);
    if (status == HEDDLE_OK)
        status = link_code_object(&relocatable, object, size);
    relocatable_close(&relocatable);
    relocatable_close(&assembly.sample);
    arena_free(&assembly.arena);
    return status;
}
