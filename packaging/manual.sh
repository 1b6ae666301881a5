#!/bin/sh
# manual.sh HEDDLE: prints the man page, made from the command's own help so that the two agree.
set -eu
heddle=$(realpath "$1")
commands=$("$heddle" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')

# Help as roff. An option's description follows it after two spaces or more.
as_roff() {
    sed -E -e 's/\\/\\e/g; s/-/\\-/g' -e "s/^[.']/\\\\\\&&/" -e '/^$/d' \
        -e 's/^Usage: (.*)/.B \1\n.PP/' -e 's/^([A-Z][A-Za-z ]*):$/.PP\n.I \1/' \
        -e 's/^  ([^ ]+( [^ ]+)*)  +(.*)/.TP\n.B \1\n\3/'
}

# Prints the groups of options, such as PROBLEM, that no earlier command has listed.
new_paragraphs() {
    awk -v RS= '/^Usage:/ || !seen[$0]++ { print $0 "\n" }'
}

cat <<END
.TH HEDDLE 1 "" "$("$heddle" --version)" "User Commands"
.SH NAME
heddle \- compile, run and inspect GEMM kernels
.SH SYNOPSIS
.B heddle
.IR COMMAND " [" OPTION ]...
.SH DESCRIPTION
Heddle compiles matrix multiplication kernels for AMD gfx950 GPUs, and runs them through HIP or on
its own emulator.
A problem is described with the flags of hipblaslt\-bench.
Defaults are in brackets, and options that commands share are listed under the first of them.
.SH COMMANDS
END
for command in $commands; do
    printf '@%s\n\n' "$command"
    "$heddle" "$command" --help
    echo
done | new_paragraphs | as_roff | sed 's/^@/.SS /'
cat <<'END'
.SH EXIT STATUS
0 on success; 1 for a wrong result, a finding or an invalid schedule; 2 for bad or unsupported input.
.SH FILES
.TP
.IR $XDG_CACHE_HOME/heddle ", by default " ~/.cache/heddle
Compiled kernels.
It is safe to delete.
.SH EXAMPLES
.nf
heddle run \-m 512 \-n 512 \-k 512 \-\-transA T \-r bf16_r
heddle compile \-m 4096 \-n 4096 \-k 4096 \-r bf16_r \-\-emit asm
.fi
END
