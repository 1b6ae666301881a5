#include "codegen/ptx/printer.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_LINE = 256 };

static const struct {
    char letter;
    const char *type;
} kinds[REGISTER_KINDS] = {{'p', "pred"}, {'h', "b16"}, {'r', "b32"}, {'d', "b64"}};

static __attribute__((format(printf, 2, 0))) void finish_line(Printer *printer, const char *format,
                                                              va_list arguments) {
    char line[MAX_LINE];
    if (vsnprintf(line, sizeof line, format, arguments) >= MAX_LINE)
        graph_fail(printer->graph, HEDDLE_INTERNAL, "a line of PTX is too long: %s", line);
    text_add(&printer->text, line);
    text_add(&printer->text, ";\n");
}

void ptx_emit(Printer *printer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add(&printer->text, "\t");
    finish_line(printer, format, arguments);
    va_end(arguments);
}

const char *ptx_register(Printer *printer, RegisterKind kind) {
    return ptx_text(printer, "%%%c%u", kinds[kind].letter, printer->registers[kind]++);
}

const char *ptx_compute(Printer *printer, RegisterKind kind, const char *opcode,
                        const char *operands, ...) {
    const char *result = ptx_register(printer, kind);
    va_list arguments;
    va_start(arguments, operands);
    text_printf(&printer->text, "\t%s %s, ", opcode, result);
    finish_line(printer, operands, arguments);
    va_end(arguments);
    return result;
}

void ptx_declare_registers(const Printer *printer, Text *header) {
    for (int kind = 0; kind < REGISTER_KINDS; kind++)
        if (printer->registers[kind])
            text_printf(header, "\t.reg .%s %%%c<%u>;\n", kinds[kind].type, kinds[kind].letter,
                        printer->registers[kind]);
}

uint32_t ptx_open_scope(Printer *printer) {
    vec_push(&printer->graph->arena, printer->open_scopes, true);
    return printer->open_scopes.count - 1;
}

static void change_sides(Printer *printer) {
    Text text = printer->text;
    uint32_t scope = printer->scope;
    printer->text = printer->outside.text;
    printer->scope = printer->outside.scope;
    printer->outside.text = text;
    printer->outside.scope = scope;
}

unsigned ptx_begin_hoisting(Printer *printer, unsigned varies) {
    unsigned loop = printer->outside.loop;
    /* What varies by lane would take a register all through the loop, which only a load is worth.
     */
    if (!loop || varies & (loop | VARIES_BY_OPERAND) ||
        (varies & VARIES_BY_LANE && !(varies & VARIES_BY_MEMORY)))
        return 0;
    change_sides(printer);
    printer->outside.loop = 0;
    return loop;
}

void ptx_end_hoisting(Printer *printer, unsigned loop) {
    if (!loop)
        return;
    change_sides(printer);
    printer->outside.loop = loop;
}
