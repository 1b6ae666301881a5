#include "runtime/cache/disk.h"

#include "runtime/cache/folder.h"
#include "support/integers.h"
#include "support/llvm.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MAX_OBJECT_BYTES = 64 << 20,
    PRUNINGS_PER_LIMIT =
        8, /* the folder is measured whenever this share of its limit was written */
    ENTRY_PATH_BYTES = PATH_MAX + 64
};

/* The class names the target. The file's layout is the build's, so it needs no version. */
typedef struct {
    CompilerIdentity compiler;
    GemmClass kernel;
} Key;

/* The code object follows. */
typedef struct {
    uint64_t checksum; /* of all that comes after it */
    uint64_t object_bytes;
    uint32_t block_threads, dynamic_lds_bytes;
    ArgumentLayout arguments;
    char name[MAX_KERNEL_NAME];
    Key key;
} Header;

static bool copy_build_id(const char *notes, size_t size, CompilerIdentity *compiler) {
    for (const char *at = notes; at + sizeof(ElfW(Nhdr)) <= notes + size;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *name = (const char *)(note + 1), *value = name + round_up(note->n_namesz, 4);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && strcmp(name, "GNU") == 0) {
            memcpy(compiler->build_id, value, MIN(note->n_descsz, sizeof compiler->build_id));
            return true;
        }
        at = value + round_up(note->n_descsz, 4);
    }
    return false;
}

/* Nonzero, which ends the search, if `file` holds this code and has a build ID. */
static int find_build_id(struct dl_phdr_info *file, size_t size, void *compiler) {
    (void)size;
    const ElfW(Phdr) *first = file->dlpi_phdr, *end = first + file->dlpi_phnum;
    bool ours = false;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        ours |= segment->p_type == PT_LOAD &&
                (uintptr_t)compile_gemm - file->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; ours && segment < end; segment++)
        if (segment->p_type == PT_NOTE &&
            copy_build_id((const char *)(file->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                          compiler))
            return 1;
    return 0;
}

void disk_init(DiskCache *cache, const char *folder, uint64_t limit_bytes) {
    memset(cache, 0, sizeof *cache);
    cache->limit_bytes = limit_bytes;
    cache->bytes_since_pruning = limit_bytes / PRUNINGS_PER_LIMIT; /* others may have filled it */
    llvm_version(cache->compiler.llvm_version);
    /* Without a build ID, another build's kernels could not be told from ours. */
    if (dl_iterate_phdr(find_build_id, &cache->compiler))
        folder_locate(folder, cache->folder);
}

static void make_key(const DiskCache *cache, const GemmClass *kernel, Key *key,
                     char path[ENTRY_PATH_BYTES]) {
    memset(key, 0, sizeof *key);
    key->compiler = cache->compiler;
    memcpy(&key->kernel, kernel, sizeof *kernel);
    (void)snprintf(path, ENTRY_PATH_BYTES, "%s/%016" PRIx64 ENTRY_SUFFIX, cache->folder,
                   XXH3_64bits(key, sizeof *key));
}

static uint64_t checksum_of(const Header *header, const void *object) {
    return XXH3_64bits_withSeed(&header->checksum + 1, sizeof *header - sizeof header->checksum,
                                XXH3_64bits(object, header->object_bytes));
}

static bool read_entry(int file, const Key *key, Compiled *code) {
    Header header;
    if (read(file, &header, sizeof header) != sizeof header ||
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): make_key zeroes the padding */
        memcmp(&header.key, key, sizeof *key) != 0 || header.object_bytes > MAX_OBJECT_BYTES)
        return false;
    /* Asking for one byte more finds a file that is too long. */
    void *object = malloc(header.object_bytes + 1);
    if (!object || read(file, object, header.object_bytes + 1) != (ssize_t)header.object_bytes ||
        checksum_of(&header, object) != header.checksum) {
        free(object);
        return false;
    }
    *code = (Compiled){.bytes = object,
                       .size = header.object_bytes,
                       .block_threads = header.block_threads,
                       .dynamic_lds_bytes = header.dynamic_lds_bytes,
                       .arguments = header.arguments};
    memcpy(code->name, header.name, sizeof code->name - 1);
    return true;
}

bool disk_read(const DiskCache *cache, const GemmClass *kernel, Compiled *code) {
    if (!folder_is_private(cache->folder))
        return false;
    Key key;
    char path[ENTRY_PATH_BYTES];
    make_key(cache, kernel, &key, path);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool found = read_entry(file, &key, code);
    if (found)
        (void)futimens(file, NULL); /* pruning takes the oldest */
    close(file);
    return found;
}

/* Unlike file_replace, makes the file private, and does not wait for the disk: an entry that a
 * power cut tears fails its checksum. */
static void write_entry(const char *path, Header *header, void *object) {
    char temporary[ENTRY_PATH_BYTES + sizeof ".XXXXXX"];
    (void)snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    struct iovec parts[] = {{header, sizeof *header}, {object, header->object_bytes}};
    bool whole = writev(file, parts, 2) == (ssize_t)(sizeof *header + header->object_bytes);
    if (close(file) != 0 || !whole || rename(temporary, path) != 0)
        (void)unlink(temporary);
}

void disk_write(DiskCache *cache, const GemmClass *kernel, const Compiled *code) {
    if (!folder_create(cache->folder))
        return;
    Header header;
    memset(&header, 0, sizeof header);
    char path[ENTRY_PATH_BYTES];
    make_key(cache, kernel, &header.key, path);
    header.object_bytes = code->size;
    header.block_threads = code->block_threads;
    header.dynamic_lds_bytes = code->dynamic_lds_bytes;
    header.arguments = code->arguments;
    memcpy(header.name, code->name, strlen(code->name));
    header.checksum = checksum_of(&header, code->bytes);
    write_entry(path, &header, code->bytes);

    uint64_t room_bytes = cache->limit_bytes / PRUNINGS_PER_LIMIT;
    if ((cache->bytes_since_pruning += sizeof header + code->size) > room_bytes) {
        cache->bytes_since_pruning = 0;
        folder_prune(cache->folder, cache->limit_bytes - room_bytes);
    }
}
