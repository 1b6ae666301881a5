/* The heddle command: finds the subcommand, and turns its status into an exit status. */
#include "cli/subcommands.h"
#include "support/integers.h"

#include <errno.h>
#include <string.h>

enum { EXIT_WRONG = 1, EXIT_BAD_INPUT = 2 };

#define ROW(name, usage, summary) {#name, usage, summary, name##_command},
static const struct {
    const char *name, *usage, *summary;
    Subcommand *run;
} subcommands[] = {SUBCOMMANDS(ROW)};

static void print_help(FILE *to) {
    (void)fputs("Usage: heddle COMMAND [OPTION]...\n\n"
                "Compile, run and inspect GEMM kernels.\n\nCommands:\n",
                to);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        (void)fprintf(to, "  %-10s%s\n", subcommands[i].name, subcommands[i].summary);
    (void)fputs("\n'heddle COMMAND --help' lists a command's options. Try:\n"
                "  heddle run -m 512 -n 512 -k 512 --transA T -r bf16_r\n",
                to);
}

static HeddleStatus dispatch(Command *command) {
    const char *name = command->argv[0];
    if (strcmp(name, "--version") == 0) {
        printf("heddle %s\n", HEDDLE_VERSION);
        return HEDDLE_OK;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
        return HEDDLE_OK;
    }
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(name, subcommands[i].name) == 0) {
            command->name = name;
            command->usage = subcommands[i].usage;
            command->summary = subcommands[i].summary;
            return subcommands[i].run(command);
        }
    return fail(HEDDLE_INVALID, "unknown command '%s'; 'heddle --help' lists them", name);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_INPUT;
    }
    Command command = {.argc = argc - 1, .argv = argv + 1};
    HeddleStatus status = dispatch(&command);
    if (status == HEDDLE_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail(HEDDLE_IO_ERROR, "cannot write the output: %s", strerror(errno));
    if (status == HEDDLE_OK)
        return 0;
    note("%s", heddle_error_message());
    if (command.json && !command.answered)
        (void)command_answer(
            &command, json_pack("{sbso}", "ok", false, "error", json_text(heddle_error_message())));
    return status == HEDDLE_FINDING || status == HEDDLE_INTERNAL ? EXIT_WRONG : EXIT_BAD_INPUT;
}
