#include "support/yaml.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *text;
    void (*inspect)(const Yaml *yaml);
    Arena arena;
} Job;

static void run_job(void *context) {
    Job *job = context;
    Yaml yaml = yaml_from_text(&job->arena, "file", job->text, strlen(job->text));
    if (job->inspect)
        job->inspect(&yaml);
}

static HeddleStatus read_yaml(const char *text, void (*inspect)(const Yaml *yaml)) {
    Job job = {.text = text, .inspect = inspect};
    HeddleStatus status = arena_run(&job.arena, run_job, &job);
    arena_free(&job.arena);
    return status;
}

static void expect_refused(const char *text, const char *start) {
    cr_expect_eq(read_yaml(text, NULL), HEDDLE_INVALID);
    cr_expect(strncmp(heddle_error_message(), start, strlen(start)) == 0, "%s",
              heddle_error_message());
}

static void inspect_values(const Yaml *yaml) {
    const YamlNode *root = yaml->root, *merged = yaml_find(root, "merged");
    cr_expect_eq(yaml_integer(yaml, yaml_find(root, "twice"), "", 0), INT64_MAX);
    cr_expect(!yaml_find(root, "nothing") && !yaml_find(root, "absent"));
    cr_expect_str_eq(yaml_text(yaml, yaml_find(root, "quoted"), "", NULL), "null");
    cr_expect(yaml_flag(yaml, yaml_find(merged, "on"), "", false));
    cr_expect_eq(yaml_number(yaml, yaml_find(merged, "far"), "", 0), -INFINITY);
    cr_expect_eq(yaml_integer(yaml, yaml_find(merged, "own"), "", 0), 2);
    cr_expect_eq(merged->line, 6);
    yaml_integer(yaml, yaml_find(root, "quoted"), "the count", 0);
}

Test(yaml, values) {
    cr_expect_eq(
        read_yaml("twice: 1\ntwice: 9223372036854775807\nnothing: ~\nquoted: 'null'\n"
                  "base: &base {on: True, far: -.inf, own: 1}\nmerged: {<<: *base, own: 2}\n",
                  inspect_values),
        HEDDLE_INVALID);
    cr_expect_str_eq(heddle_error_message(), "file:4: the count must be an integer, not 'null'");
}

Test(yaml, errors_name_the_line) {
    expect_refused("a: 1\nb: [1,\n", "file:3: not valid YAML");
    expect_refused("a:\n\t- 1\n", "file:2: not valid YAML");
    expect_refused("a: 1\nb: caf\xE9\n\n", "file:2: not UTF-8");
    expect_refused("a: &a [*a]\n", "file:1: the alias *a");
    expect_refused("a: 1\n---\nb: 2\n", "file:3: a second document");
    expect_refused("[a]: 1\n", "file:1: a key must be plain text");
    expect_refused("a: \"x\\0y\"\n", "file:1: a value holds a NUL");
}

Test(yaml, nesting_is_limited) {
    char text[2 * YAML_MAX_DEPTH + 3] = "";
    for (size_t depth = YAML_MAX_DEPTH; depth <= YAML_MAX_DEPTH + 1; depth++) {
        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        cr_expect_eq(read_yaml(text, NULL) == HEDDLE_OK, depth == YAML_MAX_DEPTH);
    }
}

Test(yaml, aliases_are_limited_in_size_and_depth) {
    char wide[4096] = "- &a0 [x]\n", deep[4096] = "- &a0 [x]\n";
    for (int i = 0; i < YAML_MAX_DEPTH; i++) {
        (void)sprintf(strchr(wide, '\0'), "- &a%d [*a%d, *a%d, *a%d]\n", i + 1, i, i, i);
        (void)sprintf(strchr(deep, '\0'), "- &a%d [*a%d]\n", i + 1, i);
    }
    expect_refused(wide, "file:11: aliases expand past the limit");
    expect_refused(deep, "file:64: nesting is deeper");
}

Test(yaml, tag_directives_are_limited) {
    char text[4096] = "";
    for (int i = 0; i <= YAML_MAX_TAG_DIRECTIVES; i++)
        (void)sprintf(strchr(text, '\0'), "%%TAG !t%d! x\n", i);
    expect_refused(text, "file: more %TAG directives");
}
