/* Runs the cases in passes/NAME.txt on the pass of that name. A case is a kernel's text, without
 * its version, and these lines:
 *
 *   ## title         starts the case
 *   #use NAME        the text is passes/programs/NAME.yaml
 *   #with OLD => NEW with each OLD replaced; \n breaks a line
 *   #> PATTERN       a line of the output, after the last one that matched; ... is any text
 *   #! PATTERN       no such line lies between the matches before and after this one
 *   #same            the pass changes nothing; otherwise its input must not fit the patterns
 *   #fails WORDS     the pass refuses the kernel
 *
 * The passes between the kernel's `after` and the named one run first. */
#include "support/file.h"
#include "tests/graph/round_trip.h"

typedef Vec(const char *) Lines;

typedef struct {
    Arena *arena;
    const char *title, *failure;
    Text kernel;
    Lines patterns; /* each with its > or ! */
    bool stays;
} Case;

static const char *after_prefix(const char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static Lines lines_of(Arena *arena, const char *text) {
    Lines lines = {0};
    for (char *rest = arena_string(arena, text); rest;)
        vec_push(arena, lines, strsep(&rest, "\n"));
    return lines;
}

static const char *read_case_file(Arena *arena, const char *folder, const char *name,
                                  const char *ending) {
    const char *path = arena_printf(arena, "tests/transforms/passes/%s%s.%s", folder, name, ending);
    size_t size;
    return file_read(arena, path, 1 << 20, &size);
}

static Text replaced(Arena *arena, const char *text, const char *old, const char *new) {
    Text result = {.arena = arena};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        text_printf(&result, "%.*s%s", (int)(at - text), text, new);
    text_add(&result, text);
    return result;
}

static void substitute(Case *test, const char *rule) {
    Text unescaped = replaced(test->arena, rule, "\\n", "\n");
    char *old = unescaped.chars.at, *arrow = strstr(old, " =>");
    cr_assert(arrow, "%s: '%s' lacks =>", test->title, rule);
    *arrow = '\0';
    cr_assert(strstr(text_string(&test->kernel), old), "%s has no '%s'", test->title, old);
    test->kernel = replaced(test->arena, text_string(&test->kernel), old, arrow + 3 + !!arrow[3]);
}

static void add_line(Case *test, const char *line) {
    const char *rest;
    if ((rest = after_prefix(line, "#use "))) {
        test->kernel.chars.count = 0;
        text_add(&test->kernel, read_case_file(test->arena, "programs/", rest, "yaml"));
    } else if ((rest = after_prefix(line, "#with "))) {
        substitute(test, rest);
    } else if ((rest = after_prefix(line, "#fails "))) {
        test->failure = rest;
    } else if (after_prefix(line, "#> ") || after_prefix(line, "#! ")) {
        vec_push(test->arena, test->patterns, line + 1);
    } else if (strcmp(line, "#same") == 0) {
        test->stays = true;
    } else {
        cr_assert(line[0] != '#' || line[1] == ' ', "%s: what is '%s'?", test->title, line);
        text_printf(&test->kernel, "%s\n", line);
    }
}

static bool matches(const char *line, const char *pattern) {
    for (const char *gap; line && (gap = strstr(pattern, "...")); pattern = gap + 3) {
        line = memmem(line, strlen(line), pattern, (size_t)(gap - pattern));
        line = line ? line + (gap - pattern) : NULL;
    }
    return line && strstr(line, pattern);
}

/* The first pattern that the text does not fit, or NULL. */
static const char *first_unmet(const Case *test, const char *text) {
    Lines lines = lines_of(test->arena, text);
    const char **end = test->patterns.at + test->patterns.count;
    uint32_t at = 0;
    for (const char **banned = test->patterns.at, **wanted; banned < end; banned = wanted + 1) {
        for (wanted = banned; wanted < end && **wanted == '!';)
            wanted++;
        for (; at < lines.count && (wanted == end || !matches(lines.at[at], *wanted + 2)); at++)
            for (const char **pattern = banned; pattern < wanted; pattern++)
                if (matches(lines.at[at], *pattern + 2))
                    return *pattern;
        if (wanted < end && at++ == lines.count)
            return *wanted;
    }
    return NULL;
}

static void run_case(Case *test, const Pass *pass) {
    Graph *graph;
    const char *title = test->title, *input = text_string(&test->kernel);
    HeddleStatus status = heddle_graph_read_text(input, strlen(input), &graph);
    char *before = NULL;
    if (status == HEDDLE_OK && !graph->last_pass)
        status = heddle_graph_dump_after(graph, "build", HEDDLE_GRAPH_TEXT, &before);
    free(before);
    while (status == HEDDLE_OK && passes_to_come(graph) < pass)
        status = arena_run(&graph->arena, run_next_pass, graph);
    cr_assert(status == HEDDLE_OK && passes_to_come(graph) == pass, "%s: %s", title,
              heddle_error_message());
    const char *earlier = graph->last_pass;
    before = text_of(graph);
    status = arena_run(&graph->arena, run_next_pass, graph);
    graph->last_pass = earlier;
    char *after = text_of(graph);
    const char *unmet = first_unmet(test, after);
    if (test->failure || status != HEDDLE_OK)
        cr_expect(test->failure && status == HEDDLE_UNSUPPORTED &&
                      strstr(heddle_error_message(), test->failure),
                  "%s: %s", title, status ? heddle_error_message() : "it does not fail");
    else if (unmet)
        cr_expect_fail("%s: not true: #%s\n%s", title, unmet, after);
    else if (test->stays)
        cr_expect(strcmp(before, after) == 0, "%s: it becomes\n%s", title, after);
    else
        cr_expect(first_unmet(test, before), "%s: that is true without the pass", title);
    free(before), free(after);
    heddle_graph_destroy(graph);
}

static void run_cases(void *context) {
    Arena *arena = context;
    for (const Pass *pass = pipeline_passes; pass->name; pass++) {
        Lines lines = lines_of(arena, read_case_file(arena, "", pass->name, "txt"));
        cr_assert(after_prefix(lines.at[0], "## "), "%s.txt starts with no case", pass->name);
        for (uint32_t at = 0; at < lines.count;) {
            Case test = {arena,
                         arena_printf(arena, "%s.txt:%u: %s", pass->name, at + 1, lines.at[at]),
                         .kernel.arena = arena};
            text_add(&test.kernel, "version: 2\n");
            for (at++; at < lines.count && !after_prefix(lines.at[at], "## "); at++)
                add_line(&test, lines.at[at]);
            run_case(&test, pass);
        }
    }
}

Test(passes, each_does_what_its_cases_say) {
    Arena arena = {0};
    assert_ok(arena_run(&arena, run_cases, &arena));
    arena_free(&arena);
}
