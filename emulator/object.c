/* Loads a code object as ROCm's loader would, and reads kernel descriptors. */
#include "emulator/object.h"

#include "support/float_environment.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/text.h"

#include <gelf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MACHINE_GFX950 = 0x4F,
    XNACK_OFF = 2,
    NOTE_METADATA = 32,
    DESCRIPTOR_BYTES = 64,
    MAX_UNFILLED_BYTES = 1 << 26, /* how much larger than its file an image may be */
    RESERVED_SGPRS = 6,
    MAX_NAMES_LISTED = 8
};

typedef struct {
    const char *name;
    uint64_t address, section_end;
    bool is_function;
} Symbol;

struct HeddleEmuObject {
    pthread_mutex_t lock;
    Arena arena;
    char *image;
    uint64_t image_bytes, file_bytes;
    bool replays;
    Kernels kernels;
    Vec(Symbol) symbols;
};

typedef struct {
    HeddleEmuObject *object;
    const char *bytes;
    size_t size;
    Elf *elf;
} Loader;

static void expect(Loader *loader, bool holds, const char *part) {
    if (!holds)
        arena_fail(&loader->object->arena, HEDDLE_INVALID,
                   "the code object is truncated or damaged: its %s cannot be read (%zu bytes)",
                   part, loader->size);
}

static bool within(uint64_t offset, uint64_t bytes, uint64_t limit) {
    return offset <= limit && bytes <= limit - offset;
}

static GElf_Ehdr read_header(Loader *loader) {
    Arena *arena = &loader->object->arena;
    GElf_Ehdr header;
    expect(loader, loader->elf && gelf_getehdr(loader->elf, &header), "header");
    if (header.e_machine != EM_AMDGPU || header.e_ident[EI_CLASS] != ELFCLASS64)
        arena_fail(arena, HEDDLE_INVALID,
                   "not an AMD GPU code object: its ELF machine is %u, not %u", header.e_machine,
                   EM_AMDGPU);
    if ((header.e_flags & 0xFF) != MACHINE_GFX950)
        arena_fail(arena, HEDDLE_UNSUPPORTED,
                   "the code object is for GPU 0x%02X, and the emulator runs only gfx950 (0x%02X)",
                   header.e_flags & 0xFF, MACHINE_GFX950);
    if (header.e_type != ET_DYN)
        arena_fail(arena, HEDDLE_INVALID, "the code object is not linked; use ld.lld -shared");
    expect(loader, within(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), loader->size),
           "section table");
    return header;
}

static bool read_segment(Loader *loader, int index, GElf_Phdr *segment) {
    expect(loader, gelf_getphdr(loader->elf, index, segment), "segment table");
    if (segment->p_type != PT_LOAD)
        return false;
    expect(loader,
           within(segment->p_offset, segment->p_filesz, loader->size) &&
               segment->p_filesz <= segment->p_memsz &&
               within(segment->p_vaddr, segment->p_memsz, loader->size + MAX_UNFILLED_BYTES),
           "segments");
    return true;
}

static void load_image(Loader *loader, int segment_count) {
    HeddleEmuObject *object = loader->object;
    GElf_Phdr segment;
    for (int i = 0; i < segment_count; i++)
        if (read_segment(loader, i, &segment))
            object->image_bytes = MAX(object->image_bytes, segment.p_vaddr + segment.p_memsz);
    object->image = arena_new(&object->arena, char, object->image_bytes + 1);
    for (int i = 0; i < segment_count; i++)
        if (read_segment(loader, i, &segment))
            memcpy(object->image + segment.p_vaddr, loader->bytes + segment.p_offset,
                   segment.p_filesz);
}

static void read_notes(Loader *loader, Elf_Data *data) {
    static const char owner[] = "AMDGPU";
    const char *bytes = data->d_buf;
    GElf_Nhdr note;
    for (size_t at = 0, name, content; (at = gelf_getnote(data, at, &note, &name, &content));)
        if (note.n_type == NOTE_METADATA && note.n_namesz == sizeof owner &&
            !memcmp(bytes + name, owner, sizeof owner))
            emu_read_metadata(&loader->object->arena, bytes + content, note.n_descsz,
                              &loader->object->kernels);
}

static void read_symbols(Loader *loader, Elf_Data *data, size_t names) {
    HeddleEmuObject *object = loader->object;
    GElf_Sym symbol;
    GElf_Shdr section;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_OBJECT) || symbol.st_shndx >= SHN_LORESERVE)
            continue;
        const char *name = elf_strptr(loader->elf, names, symbol.st_name);
        expect(loader, name && gelf_getshdr(elf_getscn(loader->elf, symbol.st_shndx), &section),
               "symbols");
        vec_push(
            &object->arena, object->symbols,
            (Symbol){name, symbol.st_value, section.sh_addr + section.sh_size, type == STT_FUNC});
    }
}

static void load(void *context) {
    Loader *loader = context;
    HeddleEmuObject *object = loader->object;
    /* Symbols' names point into this copy. */
    loader->elf =
        elf_memory(arena_copy(&object->arena, loader->bytes, loader->size, 1), loader->size);
    GElf_Ehdr header = read_header(loader);
    object->replays = (header.e_flags >> 8 & 3) != XNACK_OFF;
    object->file_bytes = loader->size;
    load_image(loader, header.e_phnum);
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(loader->elf, scn));) {
        GElf_Shdr section;
        expect(loader, gelf_getshdr(scn, &section), "section table");
        if (section.sh_type != SHT_NOTE && section.sh_type != SHT_SYMTAB &&
            section.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *data = elf_getdata(scn, NULL);
        expect(loader, data, "sections");
        if (section.sh_type == SHT_NOTE)
            read_notes(loader, data);
        else
            read_symbols(loader, data, section.sh_link);
    }
    if (!object->kernels.count)
        arena_fail(&object->arena, HEDDLE_INVALID, "the code object's metadata names no kernel");
}

HeddleStatus heddle_emu_load(const void *bytes, size_t size, HeddleEmuObject **out) {
    static const char bundle[] = "__CLANG_OFFLOAD_BUNDLE__";
    *out = NULL;
    if (size >= strlen(bundle) && !memcmp(bytes, bundle, strlen(bundle)))
        return fail(HEDDLE_INVALID, "this is an offload bundle; take the code object out of it "
                                    "with clang-offload-bundler --unbundle");
    if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return fail(HEDDLE_INVALID, "not a code object: these %zu bytes are no ELF file", size);
    Loader loader = {calloc(1, sizeof **out), bytes, size, NULL};
    if (!loader.object)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    pthread_mutex_init(&loader.object->lock, NULL);
    elf_version(EV_CURRENT);
    HeddleStatus status = arena_run(&loader.object->arena, load, &loader);
    elf_end(loader.elf);
    if (status == HEDDLE_OK)
        *out = loader.object;
    else
        heddle_emu_unload(loader.object);
    return status;
}

void heddle_emu_unload(HeddleEmuObject *object) {
    if (!object)
        return;
    arena_free(&object->arena);
    pthread_mutex_destroy(&object->lock);
    free(object);
}

typedef struct {
    HeddleEmuObject *object;
    const char *name;
    HeddleEmuKernel *kernel;
} Lookup;

static HeddleEmuKernel *find_kernel(HeddleEmuObject *object, const char *name) {
    VEC_EACH (kernel, object->kernels)
        if (name ? !strcmp(kernel->info.name, name) : object->kernels.count == 1)
            return kernel;
    Text names = {.arena = &object->arena};
    for (uint32_t i = 0; i < MIN(object->kernels.count, MAX_NAMES_LISTED); i++)
        text_printf(&names, "%s%s", i ? ", " : "", object->kernels.at[i].info.name);
    if (object->kernels.count > MAX_NAMES_LISTED)
        text_printf(&names, " and %u more", object->kernels.count - MAX_NAMES_LISTED);
    if (name)
        arena_fail(&object->arena, HEDDLE_INVALID, "the code object has no kernel '%s'; it has %s",
                   name, text_string(&names));
    arena_fail(&object->arena, HEDDLE_INVALID, "name one of the code object's kernels: %s",
               text_string(&names));
}

const HeddleEmuKernelInfo *emu_find_kernel_info(const HeddleEmuObject *object, const char *name) {
    VEC_EACH (kernel, object->kernels)
        if (!strcmp(kernel->info.name, name))
            return &kernel->info;
    return NULL;
}

static uint64_t find_descriptor(HeddleEmuObject *object, const char *name) {
    VEC_EACH (symbol, object->symbols)
        if (!strcmp(symbol->name, name) &&
            within(symbol->address, DESCRIPTOR_BYTES, object->image_bytes))
            return symbol->address;
    arena_fail(&object->arena, HEDDLE_INVALID, "the code object has no kernel descriptor '%s'",
               name);
}

/* Hand-written kernels have no size, so code runs to the next function or its section's end. */
static uint64_t find_code_end(HeddleEmuObject *object, uint64_t entry) {
    uint64_t end = object->image_bytes;
    VEC_EACH (symbol, object->symbols)
        if (symbol->is_function && symbol->address >= entry)
            end = MIN(end, symbol->address > entry ? symbol->address : symbol->section_end);
    if (entry >= end || entry % 256)
        arena_fail(&object->arena, HEDDLE_INVALID,
                   "the kernel's entry, 0x%lx, is not a multiple of 256 within its code", entry);
    /* Past that lies only the zero fill of a damaged segment, which is dear to decode. */
    return MIN(end, entry + object->file_bytes);
}

static void read_descriptor(Arena *arena, const char *descriptor, HeddleEmuKernel *kernel) {
    uint32_t words[DESCRIPTOR_BYTES / 4];
    memcpy(words, descriptor, sizeof words);
    if (words[0] != kernel->info.lds_bytes || words[1] != kernel->info.scratch_bytes)
        arena_fail(arena, HEDDLE_INVALID,
                   "the kernel's descriptor asks for %u bytes of LDS and %u of scratch, but its "
                   "metadata for %u and %u",
                   words[0], words[1], kernel->info.lds_bytes, kernel->info.scratch_bytes);
    kernel->accum_offset = ((words[11] & 63) + 1) * 4;
    kernel->rsrc1 = words[12];
    kernel->rsrc2 = words[13];
    kernel->vector_registers = ((kernel->rsrc1 & 63) + 1) * 8;
    kernel->scalar_registers = ((kernel->rsrc1 >> 6 & 15) + 1) * 8 - RESERVED_SGPRS;
    kernel->user_sgpr_enables = words[14] & 0x7F;
    kernel->preload_dwords = words[14] >> 16 & 0x7F;
    kernel->preload_offset_dwords = words[14] >> 23;
}

static void look_up(void *context) {
    Lookup *lookup = context;
    HeddleEmuObject *object = lookup->object;
    HeddleEmuKernel *kernel = lookup->kernel = find_kernel(object, lookup->name);
    if (kernel->code)
        return;
    uint64_t descriptor = find_descriptor(object, kernel->symbol);
    read_descriptor(&object->arena, object->image + descriptor, kernel);
    kernel->image = object->image;
    kernel->image_bytes = object->image_bytes;
    kernel->replays = object->replays;
    uint64_t entry = descriptor + packed_get(object->image + descriptor, 64, 2);
    emu_decode_kernel(&object->arena, kernel, entry, find_code_end(object, entry));
}

HeddleStatus heddle_emu_kernel(HeddleEmuObject *object, const char *name,
                               const HeddleEmuKernel **out) {
    Lookup lookup = {object, name, NULL};
    pthread_mutex_lock(&object->lock);
    fenv_t callers = float_environment_enter();
    HeddleStatus status = arena_run(&object->arena, look_up, &lookup);
    float_environment_leave(&callers);
    pthread_mutex_unlock(&object->lock);
    *out = status == HEDDLE_OK ? lookup.kernel : NULL;
    return status;
}

const HeddleEmuKernelInfo *heddle_emu_kernel_info(const HeddleEmuKernel *kernel) {
    return &kernel->info;
}
