/* The disk cache alone, with made-up code objects. */
#include "runtime/cache/disk.h"
#include "tests/runtime/cache/temporary_folder.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { OBJECT_BYTES = 5000 };

static DiskCache cache;

static void start(void) {
    make_temporary_folder();
    disk_init(&cache, temporary_folder, 1 << 20);
}

TestSuite(disk, .init = start, .fini = remove_temporary_folder);

static GemmClass class_number(int number) {
    GemmClass kernel;
    memset(&kernel, 0, sizeof kernel);
    memcpy((char *)(&kernel + 1) - sizeof number, &number, sizeof number);
    return kernel;
}

static void store(int number) {
    char object[OBJECT_BYTES];
    memset(object, number, sizeof object);
    GemmClass kernel = class_number(number);
    disk_write(
        &cache, &kernel,
        &(Compiled){.bytes = object, .size = sizeof object, .name = "gemm", .block_threads = 256});
}

/* Whatever is found must be whole and its own. */
static bool holds(int number) {
    GemmClass kernel = class_number(number);
    Compiled code;
    if (!disk_read(&cache, &kernel, &code))
        return false;
    char object[OBJECT_BYTES];
    memset(object, number, sizeof object);
    cr_assert(code.size == sizeof object && memcmp(code.bytes, object, sizeof object) == 0);
    cr_assert(strcmp(code.name, "gemm") == 0 && code.block_threads == 256);
    free(code.bytes);
    return true;
}

/* In order of name; free it with globfree. */
static glob_t list_files(void) {
    glob_t files = {0};
    (void)glob(in_temporary_folder("*"), 0, NULL, &files);
    return files;
}

static struct stat facts_of(const char *path) {
    struct stat facts;
    cr_assert_eq(stat(path, &facts), 0, "%s", path);
    return facts;
}

Test(disk, lives_in_a_private_folder_under_xdg_or_home) {
    umask(0);
    setenv("HOME", temporary_folder, 1);
    setenv("XDG_CACHE_HOME", "relative/paths/are/ignored", 1);
    disk_init(&cache, NULL, 1 << 20);
    cr_expect_str_eq(cache.folder, in_temporary_folder(".cache/heddle"));
    setenv("XDG_CACHE_HOME", in_temporary_folder("new/xdg"), 1);
    disk_init(&cache, NULL, 1 << 20);
    store(1);
    cr_expect(holds(1) && !holds(2));
    cr_expect_eq(facts_of(in_temporary_folder("new/xdg/heddle")).st_mode & 0777, 0700);

    cr_assert_eq(chmod(cache.folder, 0770), 0);
    cr_expect(!holds(1), "others could have written it");
}

Test(disk, any_damage_is_a_miss_until_rewritten) {
    store(1);
    glob_t files = list_files();
    const char *path = files.gl_pathv[0];
    cr_expect_eq(facts_of(path).st_mode & 0777, 0600);
    off_t size = facts_of(path).st_size;
    int file = open(path, O_RDWR);
    cr_assert_geq(file, 0);
    for (off_t at = 0; at < size; at += at < size - OBJECT_BYTES ? 1 : 97) {
        char byte;
        cr_assert_eq(pread(file, &byte, 1, at), 1);
        cr_assert_eq(pwrite(file, &(char){(char)(byte ^ 1)}, 1, at), 1);
        cr_assert(!holds(1), "byte %zd", (ssize_t)at);
        cr_assert_eq(pwrite(file, &byte, 1, at), 1);
    }
    cr_expect(holds(1));
    for (const off_t *length = (const off_t[]){size + 1, size - 1, 10, 0, -1}; *length >= 0;
         length++)
        cr_expect(ftruncate(file, *length) == 0 && !holds(1));
    close(file);
    store(1);
    cr_expect(holds(1));
    globfree(&files);
}

Test(disk, another_build_llvm_or_class_is_a_miss) {
    store(1);
    cr_expect(memcmp(cache.compiler.build_id, (uint8_t[8]){0}, 8) != 0 &&
              cache.compiler.llvm_version[0] >= 20);
    cache.compiler.build_id[3] ^= 1;
    cr_expect(!holds(1));
    cache.compiler.build_id[3] ^= 1;
    cache.compiler.llvm_version[1] ^= 1;
    cr_expect(!holds(1));
    cache.compiler.llvm_version[1] ^= 1;

    /* As if two keys had one hash. */
    store(2);
    glob_t files = list_files();
    cr_assert_eq(rename(files.gl_pathv[0], files.gl_pathv[1]), 0);
    cr_expect(!holds(1) && !holds(2));
    globfree(&files);
}

Test(disk, stays_within_its_limit_and_removes_only_its_own) {
    enum { LIMIT = 20 * OBJECT_BYTES };
    const char *theirs = in_temporary_folder(".notes");
    close(creat(theirs, 0600));
    cr_assert(truncate(theirs, LIMIT) == 0 &&
              utimensat(AT_FDCWD, theirs, (struct timespec[2]){0}, 0) == 0);
    disk_init(&cache, temporary_folder, LIMIT);
    for (int i = 0; i < 60; i++) {
        store(i);
        cr_assert(holds(i) && holds(0), "what was just used is kept");
        glob_t files = list_files();
        off_t total = 0;
        for (size_t j = 0; j < files.gl_pathc; j++) {
            /* A second passes, so that no file system's clock is too coarse. */
            struct stat facts = facts_of(files.gl_pathv[j]);
            total += facts.st_size;
            facts.st_mtim.tv_sec--;
            utimensat(AT_FDCWD, files.gl_pathv[j],
                      (struct timespec[]){facts.st_mtim, facts.st_mtim}, 0);
        }
        cr_assert_leq(total, LIMIT);
        globfree(&files);
    }
    cr_expect(!holds(1) && holds(55));
    cr_expect_eq(facts_of(in_temporary_folder(".notes")).st_size, LIMIT);
}

Test(disk, a_full_or_unusable_disk_leaves_nothing_behind) {
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){OBJECT_BYTES / 2, before.rlim_max});
    store(1);
    setrlimit(RLIMIT_FSIZE, &before);
    cr_expect(!holds(1) && list_files().gl_pathc == 0);

    close(creat(in_temporary_folder("file"), 0600));
    disk_init(&cache, in_temporary_folder("file/folder"), 1 << 20);
    store(1);
    cr_expect(!holds(1));
}

Test(disk, killed_writers_leave_it_usable) {
    enum { KEYS = 3 };
    for (int i = 0; i < KEYS; i++)
        store(i);
    for (int round = 0; round < 20; round++) {
        int started[2];
        cr_assert_eq(pipe(started), 0);
        pid_t writer = fork();
        cr_assert_geq(writer, 0);
        close(started[1]);
        for (int i = 0; writer == 0 && i < 100000; i++)
            store(i % KEYS);
        if (writer == 0)
            _exit(0);
        cr_assert_eq(read(started[0], &(char){0}, 1), 0);
        close(started[0]);
        for (int i = 0; i < round * 3; i++)
            cr_expect(holds(i % KEYS));
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        for (int i = 0; i < KEYS; i++)
            cr_assert(holds(i));
    }
}
