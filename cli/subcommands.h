/* Every subcommand, in the order of --help. NAME_command is defined in cli/NAME.c. */
#pragma once

#include "cli/command.h"

/* clang-format off */
#define SUBCOMMANDS(X) /* name, usage, summary */ \
    X(run, "PROBLEM KERNEL [--in NAME=FILE]... [--out FILE]", "Run a GEMM and check it against a reference") \
    X(moe, "PROBLEM --groups E [--top-k N] [--time]", "Run and check a whole layer of experts, or time it") \
    X(compile, "PROBLEM KERNEL [--emit FORM] [-o FILE]", "Write a GEMM's code object, assembly or graph") \
    X(select, "PROBLEM KERNEL", "Say which kernel would run, and why") \
    X(bench, "PROBLEM|--log FILE KERNEL", "Time GEMMs on a GPU, or model them without one") \
    X(tune, "PROBLEM|--log FILE KERNEL [-o FILE]", "Search for the fastest kernels, and save them") \
    X(exec, "[--record FILE] [--logic PATH] [--verify] -- PROGRAM [ARGUMENT]...", "Run a program, and serve its hipBLASLt, rocBLAS or cuBLAS calls") \
    X(logic, "PATH", "Summarise a Tensile logic or solutions file, or a folder of them") \
    X(graph, "FILE [--after PASS] [--pass NAME] [--emit FORM]", "Compile, simplify or draw a graph in text form") \
    X(emulate, "OBJECT --grid X[,Y,Z] --block X [--arg SPEC]...", "Run and check anyone's gfx950 code object") \
    X(schedule, "check FILE | dump PROBLEM KERNEL", "Validate a main-loop schedule, or print a kernel's own") \
    X(estimate, "PROBLEM KERNEL, or OBJECT with the options of emulate", "Model a kernel's time, and where its cycles go") \
    X(selftest, "[NAME]... [-o FILE]", "Try on a GPU what Heddle assumes of it, and write a report") \
    /* end */
/* clang-format on */

#define DECLARE_SUBCOMMAND(name, usage, summary) Subcommand name##_command;
SUBCOMMANDS(DECLARE_SUBCOMMAND)
#undef DECLARE_SUBCOMMAND
