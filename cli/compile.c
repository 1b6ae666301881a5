/* heddle compile */
#include "cli/request.h"
#include "cli/subcommands.h"

HeddleStatus compile_command(Command *command) {
    Request request = request_defaults();
    TRY(command_parse(command, (OptionGroup[]){REQUEST_GROUPS(&request), {0}}, 0, 0));
    HeddleGemm gemm;
    TRY(request_gemm(&request, &gemm));
    return fail(HEDDLE_UNSUPPORTED, "no target can compile this problem");
}
