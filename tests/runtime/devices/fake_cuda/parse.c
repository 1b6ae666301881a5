#include "ptx.h"

#include <ctype.h>
#include <stdlib.h>

enum { NAME_SLOTS = 1 << 18 };

/* Of registers and labels. */
typedef struct {
    const char *text;
    uint32_t number;
} Name;

typedef struct {
    Kernel *kernel;
    Name *names;
} Parser;

static Name *find_name(Parser *parser, const char *text) {
    uint32_t hash = 0;
    for (const char *at = text; *at; at++)
        hash = (hash + (unsigned char)*at) * 0x9E3779B1;
    for (hash >>= 14;; hash++) {
        Name *name = &parser->names[hash % NAME_SLOTS];
        name->text = name->text ?: text;
        if (strcmp(name->text, text) == 0)
            return name;
    }
}

static uint32_t register_named(Parser *parser, const char *text) {
    Name *name = find_name(parser, text);
    if (parser->kernel->registers > NAME_SLOTS / 2)
        arena_fail(&parser->kernel->arena, HEDDLE_UNSUPPORTED, "too many registers");
    return name->number ?: (name->number = parser->kernel->registers++);
}

static Term parse_term(Parser *parser, Instruction *in, char *text) {
    if (*text == '$')
        in->label = text;
    if (*text == '$' || *text == '_')
        return (Term){0};
    if (text[0] == '0' && (text[1] == 'f' || text[1] == 'd'))
        return (Term){.constant = strtoull(text + 2, NULL, 16)};
    if (isdigit((unsigned char)*text) || *text == '-')
        return (Term){.constant = strtoull(text, NULL, 0)};
    Term term = {0};
    for (char *plus; (plus = strrchr(text, '+')); *plus = '\0')
        term.constant += strtoull(plus + 1, NULL, 0);
    term.reg = register_named(parser, text);
    return term;
}

static void parse_operands(Parser *parser, Instruction *in, char *text) {
    while (text && *text) {
        int depth = 0;
        char *end = text;
        for (; *end && (depth || *end != ','); end++)
            depth += (*end == '{' || *end == '[') - (*end == '}' || *end == ']');
        char *next = *end ? end + 1 : NULL;
        *end = '\0';
        Vec(Term) terms = {0};
        for (char *rest, *word = strtok_r(text, " ,{}[]|", &rest); word;
             word = strtok_r(NULL, " ,{}[]|", &rest))
            vec_push(&parser->kernel->arena, terms, parse_term(parser, in, word));
        in->operands[in->count].at = terms.at;
        in->operands[in->count++].count = (int)terms.count;
        text = next;
    }
}

static PtxType type_named(const char *word) {
    static const struct {
        const char *name;
        HeddleType format;
    } floats[] = {{"f64", HEDDLE_F64}, {"f32", HEDDLE_F32},   {"tf32", HEDDLE_XF32},
                  {"f16", HEDDLE_F16}, {"bf16", HEDDLE_BF16}, {"e4m3", HEDDLE_F8},
                  {"e5m2", HEDDLE_BF8}};
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        if (strncmp(word, floats[i].name, strlen(floats[i].name)) == 0)
            return (PtxType){type_bits(floats[i].format), true, word[strlen(floats[i].name)] == 'x',
                             floats[i].format};
    if (strchr("bus", *word) && isdigit((unsigned char)word[1]))
        return (PtxType){(int)strtol(word + 1, NULL, 10), *word == 's'};
    return (PtxType){strncmp(word, "pred", 4) == 0};
}

static const Opcode *find_opcode(const char *name) {
    const Opcode *const tables[] = {collective_opcodes, memory_opcodes, arithmetic_opcodes};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Opcode *opcode = tables[i]; opcode->prefix; opcode++) {
            size_t length = strlen(opcode->prefix);
            if (strncmp(name, opcode->prefix, length) == 0 &&
                (!name[length] || name[length] == '.'))
                return opcode;
        }
    return NULL;
}

static void parse_instruction(Parser *parser, char *line) {
    Kernel *kernel = parser->kernel;
    Instruction in = {0};
    line[strcspn(line, ";")] = '\0';
    if (*line == '@') {
        char *guard = strsep(&line, " ") + 1;
        in.negates_guard = *guard == '!';
        in.guard = register_named(parser, guard + in.negates_guard);
    }
    in.name = strsep(&line, " ");
    in.is_shared = strstr(in.name, ".shared");
    if (!(in.opcode = find_opcode(in.name)))
        arena_fail(&kernel->arena, HEDDLE_UNSUPPORTED, "the interpreter lacks %s", in.name);
    for (const char *dot = in.name; (dot = strchr(dot, '.')); dot++)
        if (type_named(dot + 1).bits) {
            in.types[1] = in.types[0];
            in.types[0] = type_named(dot + 1);
        }
    parse_operands(parser, &in, line);
    vec_push(&kernel->arena, kernel->instructions, in);
}

static uint32_t number_after(const char *text, const char *words, uint32_t otherwise) {
    const char *at = strstr(text, words);
    return at ? (uint32_t)strtoul(at + strlen(words), NULL, 10) : otherwise;
}

void parse_kernel(void *context) {
    static const char *const filled[] = {"%tid.x",   "%ctaid.x", "%ctaid.y",
                                         "%ctaid.z", "lds",      "arguments"};
    Kernel *kernel = context;
    Parser parser = {kernel, arena_new(&kernel->arena, Name, NAME_SLOTS)};
    kernel->registers = TID;
    for (size_t i = 0; i < COUNT_OF(filled); i++)
        register_named(&parser, filled[i]);
    kernel->argument_bytes = number_after(kernel->text, ".b8 arguments[", 0);
    kernel->cluster = number_after(kernel->text, ".reqnctapercluster ", 1);
    char *text = arena_string(&kernel->arena, kernel->text), *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (*line == '$')
            find_name(&parser, strsep(&line, ":"))->number = kernel->instructions.count;
        else if (line[0] == '\t' && line[1] != '.')
            parse_instruction(&parser, line + 1);
    VEC_EACH (in, kernel->instructions)
        if (in->label)
            in->operands[0].at->constant = find_name(&parser, in->label)->number;
}
