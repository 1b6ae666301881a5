#include "tests/runtime/devices/fake_hip/loader_rules.h"

#include "support/integers.h"

#include <elf.h>
#include <msgpack.h>
#include <stdio.h>
#include <string.h>

enum { OS_ABI_HSA = 64, GFX950 = 0x4f, FEATURE_OFF = 2, FEATURE_ON = 3, METADATA_NOTE = 32 };

typedef struct {
    uint32_t lds_bytes, scratch_bytes, kernarg_bytes, reserved;
    int64_t entry_distance;
} Descriptor;

#define RULE(condition, rule) \
    do {                      \
        if (!(condition))     \
            return rule;      \
    } while (0)

static const void *at(const void *image, size_t offset) {
    return (const char *)image + offset;
}

static const Elf64_Shdr *section_of_type(const Elf64_Ehdr *elf, uint32_t type) {
    const Elf64_Shdr *sections = at(elf, elf->e_shoff);
    for (int i = 0; i < elf->e_shnum; i++)
        if (sections[i].sh_type == type)
            return &sections[i];
    return NULL;
}

/* NULL unless a loaded segment with those permissions holds the address. */
static const void *loaded_at(const Elf64_Ehdr *elf, uint64_t address, uint32_t permissions) {
    const Elf64_Phdr *segment = at(elf, elf->e_phoff);
    for (int i = 0; i < elf->e_phnum; i++, segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz &&
            (segment->p_flags & permissions))
            return at(elf, segment->p_offset + address - segment->p_vaddr);
    return NULL;
}

static const char *check_segments(const Elf64_Ehdr *elf) {
    const Elf64_Phdr *segment = at(elf, elf->e_phoff);
    uint64_t end = 0;
    for (int i = 0; i < elf->e_phnum; i++, segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        RULE(end ? segment->p_vaddr >= end : segment->p_vaddr == 0,
             "PT_LOADs are sorted by address, from 0");
        end = segment->p_vaddr + segment->p_memsz;
    }
    return end ? NULL : "there is a PT_LOAD";
}

static const msgpack_object *member(const msgpack_object *map, const char *key) {
    for (uint32_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
        const msgpack_object_str *name = &map->via.map.ptr[i].key.via.str;
        if (name->size == strlen(key) && memcmp(name->ptr, key, name->size) == 0)
            return &map->via.map.ptr[i].val;
    }
    return NULL;
}

static const char *check_metadata_keys(const msgpack_object *root) {
    static const char *const keys[] = {
        ".name",
        ".symbol",
        ".kernarg_segment_size",
        ".kernarg_segment_align",
        ".group_segment_fixed_size",
        ".private_segment_fixed_size",
        ".wavefront_size",
        ".sgpr_count",
        ".vgpr_count",
        ".max_flat_workgroup_size",
    };
    const msgpack_object *kernels = member(root, "amdhsa.kernels");
    RULE(member(root, "amdhsa.version") && member(root, "amdhsa.target") && kernels,
         "the metadata has a version, a target and kernels");
    for (uint32_t i = 0; i < kernels->via.array.size; i++) {
        const msgpack_object *kernel = &kernels->via.array.ptr[i];
        for (size_t key = 0; key < COUNT_OF(keys); key++)
            RULE(member(kernel, keys[key]), keys[key]);
        RULE(member(kernel, ".wavefront_size")->via.u64 == 64, "a wave has 64 lanes");
    }
    return NULL;
}

static const char *check_metadata(const Elf64_Ehdr *elf) {
    const Elf64_Shdr *section = section_of_type(elf, SHT_NOTE);
    RULE(section, "there is a note section");
    const Elf64_Nhdr *note = at(elf, section->sh_offset);
    size_t data_offset = sizeof *note + round_up(note->n_namesz, 4);
    RULE(note->n_type == METADATA_NOTE && strcmp(at(note, sizeof *note), "AMDGPU") == 0 &&
             data_offset + round_up(note->n_descsz, 4) == section->sh_size,
         "the only note is the AMDGPU metadata");
    msgpack_unpacked metadata;
    msgpack_unpacked_init(&metadata);
    const char *broken = "the metadata is MessagePack";
    if (msgpack_unpack_next(&metadata, at(note, data_offset), note->n_descsz, NULL) > 0)
        broken = check_metadata_keys(&metadata.data);
    msgpack_unpacked_destroy(&metadata);
    return broken;
}

const char *check_image(const void *image, size_t *size) {
    const Elf64_Ehdr *elf = image;
    const unsigned char *ident = elf->e_ident;
    RULE(memcmp(ident, ELFMAG, SELFMAG) == 0 && ident[EI_CLASS] == ELFCLASS64 &&
             ident[EI_DATA] == ELFDATA2LSB && elf->e_machine == EM_AMDGPU,
         "the image is a 64-bit little-endian AMDGPU ELF file");
    RULE(ident[EI_OSABI] == OS_ABI_HSA && (ident[EI_ABIVERSION] == 3 || ident[EI_ABIVERSION] == 4),
         "it is an HSA code object of version 5 or 6");
    RULE(elf->e_type == ET_DYN, "it is linked");
    RULE((elf->e_flags & 0xff) == GFX950 && (elf->e_flags >> 8 & 3) != FEATURE_ON &&
             (elf->e_flags >> 10 & 3) != FEATURE_OFF,
         "it suits gfx950:sramecc+:xnack-");
    RULE(section_of_type(elf, SHT_SYMTAB) && section_of_type(elf, SHT_DYNSYM),
         "it has .symtab and .dynsym");
    const Elf64_Shdr *sections = at(elf, elf->e_shoff);
    *size = elf->e_shoff + elf->e_shnum * sizeof *sections;
    for (int i = 0; i < elf->e_shnum; i++)
        if (sections[i].sh_type != SHT_NOBITS)
            *size = MAX(*size, sections[i].sh_offset + sections[i].sh_size);
    const char *broken = check_segments(elf);
    return broken ? broken : check_metadata(elf);
}

static const Elf64_Sym *find_descriptor(const Elf64_Ehdr *elf, const char *kernel_name) {
    char name[512];
    snprintf(name, sizeof name, "%s.kd", kernel_name);
    const Elf64_Shdr *sections = at(elf, elf->e_shoff), *table = section_of_type(elf, SHT_SYMTAB);
    const Elf64_Sym *symbols = at(elf, table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (strcmp(at(elf, sections[table->sh_link].sh_offset + symbols[i].st_name), name) == 0)
            return &symbols[i];
    return NULL;
}

const char *check_kernel(const void *image, const HeddleEmuKernelInfo *kernel) {
    const Elf64_Sym *symbol = find_descriptor(image, kernel->name);
    RULE(symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
             ELF64_ST_BIND(symbol->st_info) != STB_LOCAL,
         "NAME.kd is an object in .symtab, and not local");
    const Descriptor *descriptor = loaded_at(image, symbol->st_value, PF_R);
    RULE(descriptor && symbol->st_value % 64 == 0, "the descriptor is loaded and 64-aligned");
    uint64_t entry = symbol->st_value + descriptor->entry_distance;
    RULE(entry % 256 == 0 && loaded_at(image, entry, PF_X),
         "the entry is executable and 256-aligned");
    RULE(descriptor->lds_bytes == kernel->lds_bytes &&
             descriptor->scratch_bytes == kernel->scratch_bytes &&
             descriptor->kernarg_bytes == kernel->kernarg_bytes,
         "the descriptor and the metadata give the same sizes");
    return NULL;
}
