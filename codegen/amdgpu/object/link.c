#include "codegen/amdgpu/object/link.h"

#include "support/integers.h"
#include "support/status.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, SEGMENT_COUNT = 8, DYNAMIC_ENTRIES = 7, RELOCATION_REL64 = 5 };
enum { GNU_HASH_SHIFT = 26, GNU_HASH_HEAD_WORDS = 7 };

typedef enum {
    NOTE = 1,
    DYNSYM,
    GNU_HASH,
    HASH,
    DYNSTR,
    RODATA,
    TEXT,
    DYNAMIC,
    RELRO_PADDING,
    SYMTAB,
    SHSTRTAB,
    STRTAB,
    SECTION_COUNT
} SectionId;

static const struct {
    const char *name;
    uint32_t type, flags, alignment, entry_bytes, link;
} kinds[SECTION_COUNT] = {
    {.name = ""},
    [NOTE] = {".note", SHT_NOTE, SHF_ALLOC, 4, 0, 0},
    [DYNSYM] = {".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, sizeof(Elf64_Sym), DYNSTR},
    [GNU_HASH] = {".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, 8, 0, DYNSYM},
    [HASH] = {".hash", SHT_HASH, SHF_ALLOC, 4, 4, DYNSYM},
    [DYNSTR] = {".dynstr", SHT_STRTAB, SHF_ALLOC, 1, 0, 0},
    [RODATA] = {".rodata", SHT_PROGBITS, SHF_ALLOC, 64, 0, 0},
    [TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 256, 0, 0},
    [DYNAMIC] = {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, sizeof(Elf64_Dyn), DYNSTR},
    [RELRO_PADDING] = {".relro_padding", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 1, 0, 0},
    [SYMTAB] = {".symtab", SHT_SYMTAB, 0, 8, sizeof(Elf64_Sym), STRTAB},
    [SHSTRTAB] = {".shstrtab", SHT_STRTAB, 0, 1, 0, 0},
    [STRTAB] = {".strtab", SHT_STRTAB, 0, 1, 0, 0},
};

typedef struct {
    InputSection note, rodata, text, names, relocations, code_relocations;
    const Elf64_Sym *symbols; /* locals first */
    size_t symbol_count, local_count;
    Elf64_Shdr sections[SECTION_COUNT];
    size_t headers_offset;
    char *image;
} Link;

static const char *symbol_name(const Link *link, size_t symbol) {
    return link->names.bytes + link->symbols[symbol].st_name;
}

static void *contents(const Link *link, SectionId id) {
    return link->image + link->sections[id].sh_offset;
}

/* The text's own metadata comes first. LLVM adds a second note that lists the empty module's
 * kernels, and some loaders refuse two. */
static HeddleStatus keep_first_note(InputSection *note) {
    const Elf64_Nhdr *first = (const Elf64_Nhdr *)note->bytes;
    size_t first_bytes = 0;
    if (note->size >= sizeof *first)
        first_bytes = sizeof *first + round_up(first->n_namesz, 4) + round_up(first->n_descsz, 4);
    if (first_bytes >= note->size)
        return fail(HEDDLE_INTERNAL, "the kernel has no .amdgpu_metadata");
    note->size = first_bytes;
    return HEDDLE_OK;
}

static HeddleStatus check_symbols(Link *link) {
    for (size_t i = 1; i < link->symbol_count; i++) {
        const Elf64_Sym *symbol = &link->symbols[i];
        if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
            link->local_count = i + 1;
        if (symbol->st_shndx != link->text.index && symbol->st_shndx != link->rodata.index &&
            symbol->st_shndx != SHN_ABS)
            return fail(HEDDLE_INTERNAL, "cannot link: '%s' is in neither .text nor .rodata",
                        symbol_name(link, i));
    }
    return HEDDLE_OK;
}

static HeddleStatus read_input(const Relocatable *input, Link *link) {
    InputSection symbols;
    TRY(relocatable_section(input, ".symtab", &symbols));
    TRY(relocatable_section(input, ".strtab", &link->names));
    TRY(relocatable_section(input, ".note", &link->note));
    TRY(relocatable_section(input, ".rodata", &link->rodata));
    TRY(relocatable_section(input, ".text", &link->text));
    TRY(relocatable_section(input, ".rela.rodata", &link->relocations));
    TRY(relocatable_section(input, ".rela.text", &link->code_relocations));
    link->symbols = (const Elf64_Sym *)symbols.bytes;
    link->symbol_count = symbols.size / sizeof(Elf64_Sym);
    link->local_count = 1;
    if (link->rodata.size == 0 || link->symbol_count == 0)
        return fail(HEDDLE_INTERNAL, "the kernel has no .amdhsa_kernel block in .rodata");
    TRY(check_symbols(link));
    if (link->code_relocations.size != 0)
        return fail(HEDDLE_INTERNAL, "cannot link: an instruction refers to a symbol's address");
    return keep_first_note(&link->note);
}

static size_t name_bytes(const Link *link, size_t first_symbol) {
    size_t bytes = 1;
    for (size_t i = first_symbol; i < link->symbol_count; i++)
        bytes += strlen(symbol_name(link, i)) + 1;
    return bytes;
}

static void size_sections(Link *link) {
    size_t dynamic_symbols = 1 + link->symbol_count - link->local_count;
    Elf64_Shdr *sections = link->sections;
    size_t section_name_bytes = 0;
    for (int id = 0; id < SECTION_COUNT; id++) {
        sections[id] = (Elf64_Shdr){.sh_name = section_name_bytes,
                                    .sh_type = kinds[id].type,
                                    .sh_flags = kinds[id].flags,
                                    .sh_link = kinds[id].link,
                                    .sh_addralign = kinds[id].alignment,
                                    .sh_entsize = kinds[id].entry_bytes};
        section_name_bytes += strlen(kinds[id].name) + 1;
    }
    sections[NOTE].sh_size = link->note.size;
    sections[DYNSYM].sh_size = dynamic_symbols * sizeof(Elf64_Sym);
    sections[DYNSYM].sh_info = 1;
    sections[GNU_HASH].sh_size = (GNU_HASH_HEAD_WORDS + dynamic_symbols - 1) * sizeof(uint32_t);
    sections[HASH].sh_size = (2 + 2 * dynamic_symbols) * sizeof(uint32_t);
    sections[DYNSTR].sh_size = name_bytes(link, link->local_count);
    sections[RODATA].sh_size = link->rodata.size;
    sections[RODATA].sh_addralign = MAX(kinds[RODATA].alignment, link->rodata.alignment);
    sections[TEXT].sh_size = link->text.size;
    sections[TEXT].sh_addralign = MAX(kinds[TEXT].alignment, link->text.alignment);
    sections[DYNAMIC].sh_size = DYNAMIC_ENTRIES * sizeof(Elf64_Dyn);
    sections[SYMTAB].sh_size = link->symbol_count * sizeof(Elf64_Sym);
    sections[SYMTAB].sh_info = link->local_count;
    sections[SHSTRTAB].sh_size = section_name_bytes;
    sections[STRTAB].sh_size = name_bytes(link, 1);
}

/* Sections follow one another in the file. In memory, each change of permissions skips a page. */
static void place_sections(Link *link) {
    size_t offset = sizeof(Elf64_Ehdr) + SEGMENT_COUNT * sizeof(Elf64_Phdr), skipped = 0;
    for (int id = NOTE; id < SECTION_COUNT; id++) {
        Elf64_Shdr *section = &link->sections[id];
        if (id == TEXT || id == DYNAMIC)
            skipped += offset % PAGE_BYTES ? PAGE_BYTES : 0;
        section->sh_offset = round_up(offset, section->sh_addralign);
        offset = section->sh_offset + section->sh_size;
        if (section->sh_flags & SHF_ALLOC)
            section->sh_addr = section->sh_offset + skipped;
    }
    Elf64_Shdr *padding = &link->sections[RELRO_PADDING];
    padding->sh_size = round_up(padding->sh_addr, PAGE_BYTES) - padding->sh_addr;
    link->headers_offset = round_up(offset, 8);
}

static Elf64_Sym placed_symbol(const Link *link, size_t index) {
    Elf64_Sym symbol = link->symbols[index];
    if (symbol.st_shndx != SHN_ABS) {
        symbol.st_shndx = symbol.st_shndx == link->text.index ? TEXT : RODATA;
        symbol.st_value += link->sections[symbol.st_shndx].sh_addr;
    }
    return symbol;
}

static void write_symbols(const Link *link, SectionId table, size_t first_symbol) {
    Elf64_Sym *symbol = (Elf64_Sym *)contents(link, table) + 1;
    char *names = contents(link, kinds[table].link), *name = names + 1;
    for (size_t i = first_symbol; i < link->symbol_count; i++, symbol++) {
        *symbol = placed_symbol(link, i);
        symbol->st_name = name - names;
        name = stpcpy(name, symbol_name(link, i)) + 1;
    }
}

/* An object has few symbols, so GNU's table gets one bucket and one filter word. */
static void write_hash_tables(const Link *link) {
    uint32_t count = link->sections[DYNSYM].sh_size / sizeof(Elf64_Sym);
    uint32_t *sysv = contents(link, HASH), *buckets = sysv + 2, *chains = buckets + count;
    uint32_t *gnu = contents(link, GNU_HASH), *gnu_chain = gnu + GNU_HASH_HEAD_WORDS;
    uint64_t filter = 0;
    sysv[0] = sysv[1] = count;
    for (uint32_t i = 1; i < count; i++) {
        const char *name = symbol_name(link, link->local_count + i - 1);
        uint32_t *bucket = &buckets[elf_hash(name) % count];
        chains[i] = *bucket;
        *bucket = i;
        uint32_t hash = elf_gnu_hash(name);
        filter |= UINT64_C(1) << hash % 64 | UINT64_C(1) << (hash >> GNU_HASH_SHIFT) % 64;
        gnu_chain[i - 1] = (hash & ~1U) | (i == count - 1);
    }
    const uint32_t head[GNU_HASH_HEAD_WORDS] = {
        1, 1, 1, GNU_HASH_SHIFT, (uint32_t)filter, filter >> 32, count > 1};
    memcpy(gnu, head, sizeof head);
}

static void write_dynamic(const Link *link) {
    const Elf64_Shdr *sections = link->sections;
    const Elf64_Dyn entries[DYNAMIC_ENTRIES] = {
        {DT_SYMTAB, {sections[DYNSYM].sh_addr}},     {DT_SYMENT, {sizeof(Elf64_Sym)}},
        {DT_STRTAB, {sections[DYNSTR].sh_addr}},     {DT_STRSZ, {sections[DYNSTR].sh_size}},
        {DT_GNU_HASH, {sections[GNU_HASH].sh_addr}}, {DT_HASH, {sections[HASH].sh_addr}},
    };
    memcpy(contents(link, DYNAMIC), entries, sizeof entries);
}

static Elf64_Phdr segment(uint32_t type, uint32_t flags, uint64_t alignment,
                          const Elf64_Shdr *first, const Elf64_Shdr *last) {
    uint64_t bytes = last->sh_addr + last->sh_size - first->sh_addr;
    return (Elf64_Phdr){.p_type = type,
                        .p_flags = flags,
                        .p_offset = first->sh_offset,
                        .p_vaddr = first->sh_addr,
                        .p_paddr = first->sh_addr,
                        .p_filesz = bytes - (last->sh_type == SHT_NOBITS ? last->sh_size : 0),
                        .p_memsz = bytes,
                        .p_align = alignment};
}

static void write_headers(const Link *link, const Elf64_Ehdr *input_header) {
    const Elf64_Shdr *s = link->sections;
    const Elf64_Shdr table = {.sh_addr = sizeof(Elf64_Ehdr),
                              .sh_offset = sizeof(Elf64_Ehdr),
                              .sh_size = SEGMENT_COUNT * sizeof(Elf64_Phdr)};
    const Elf64_Phdr segments[SEGMENT_COUNT] = {
        segment(PT_PHDR, PF_R, 8, &table, &table),
        segment(PT_LOAD, PF_R, PAGE_BYTES, &s[0], &s[RODATA]),
        segment(PT_LOAD, PF_R | PF_X, PAGE_BYTES, &s[TEXT], &s[TEXT]),
        segment(PT_LOAD, PF_R | PF_W, PAGE_BYTES, &s[DYNAMIC], &s[RELRO_PADDING]),
        segment(PT_DYNAMIC, PF_R | PF_W, 8, &s[DYNAMIC], &s[DYNAMIC]),
        segment(PT_GNU_RELRO, PF_R, 1, &s[DYNAMIC], &s[RELRO_PADDING]),
        segment(PT_GNU_STACK, PF_R | PF_W, 0, &s[0], &s[0]),
        segment(PT_NOTE, PF_R, 4, &s[NOTE], &s[NOTE]),
    };
    Elf64_Ehdr header = *input_header;
    header.e_type = ET_DYN;
    header.e_phoff = table.sh_offset;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = SEGMENT_COUNT;
    header.e_shoff = link->headers_offset;
    header.e_shnum = SECTION_COUNT;
    header.e_shstrndx = SHSTRTAB;
    memcpy(link->image, &header, sizeof header);
    memcpy(link->image + header.e_phoff, segments, sizeof segments);
    memcpy(link->image + header.e_shoff, link->sections, sizeof link->sections);
    for (int id = 0; id < SECTION_COUNT; id++)
        stpcpy((char *)contents(link, SHSTRTAB) + s[id].sh_name, kinds[id].name);
}

/* Each kernel descriptor holds the distance to its code. */
static HeddleStatus relocate(const Link *link) {
    const Elf64_Rela *relocations = (const Elf64_Rela *)link->relocations.bytes;
    for (size_t i = 0; i < link->relocations.size / sizeof *relocations; i++) {
        const Elf64_Rela *relocation = &relocations[i];
        if (ELF64_R_TYPE(relocation->r_info) != RELOCATION_REL64)
            return fail(HEDDLE_INTERNAL, "cannot link a relocation of type %d",
                        (int)ELF64_R_TYPE(relocation->r_info));
        uint64_t place = link->sections[RODATA].sh_addr + relocation->r_offset;
        uint64_t distance = placed_symbol(link, ELF64_R_SYM(relocation->r_info)).st_value +
                            relocation->r_addend - place;
        memcpy((char *)contents(link, RODATA) + relocation->r_offset, &distance, sizeof distance);
    }
    return HEDDLE_OK;
}

HeddleStatus link_code_object(const Relocatable *input, void **object, size_t *size) {
    Link link = {0};
    TRY(read_input(input, &link));
    size_sections(&link);
    place_sections(&link);
    size_t image_bytes = link.headers_offset + sizeof link.sections;
    link.image = calloc(image_bytes, 1);
    if (!link.image)
        return fail(HEDDLE_NO_MEMORY, "no memory for a code object of %zu bytes", image_bytes);

    write_headers(&link, elf64_getehdr(input->elf));
    memcpy(contents(&link, NOTE), link.note.bytes, link.note.size);
    memcpy(contents(&link, RODATA), link.rodata.bytes, link.rodata.size);
    memcpy(contents(&link, TEXT), link.text.bytes, link.text.size);
    write_symbols(&link, DYNSYM, link.local_count);
    write_symbols(&link, SYMTAB, 1);
    write_hash_tables(&link);
    write_dynamic(&link);
    HeddleStatus status = relocate(&link);
    if (status != HEDDLE_OK) {
        free(link.image);
        return status;
    }
    *object = link.image;
    *size = image_bytes;
    return HEDDLE_OK;
}
