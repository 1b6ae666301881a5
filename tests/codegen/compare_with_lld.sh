#!/bin/sh
# compare_with_lld.sh LLVM_BIN FOLDER: fails unless a loader would see FOLDER/ours just as it sees
# what llvm-mc and ld.lld make of FOLDER/kernel.s. Removes FOLDER.
set -eu
PATH=$1:$PATH
folder=$2
trap 'rm -r "$folder"' EXIT
cd "$folder"

# The padding that LLVM's code generator adds, and llvm-mc does not.
printf '.text\n.p2alignl 6, 0xbf800000\n.fill 256, 4, 0xbf800000\n' >>kernel.s
llvm-mc -triple amdgcn-amd-amdhsa -mcpu=gfx950 -filetype=obj kernel.s -o kernel.o
ld.lld -shared kernel.o -o theirs

# lld also signs the file in .comment, and lists _DYNAMIC among the local symbols.
describe() {
    llvm-readelf --wide --file-header --segments --dyn-syms --dynamic --hash-table \
        --gnu-hash-table -x .note -x .dynstr -x .rodata -x .text "$1" |
        grep -viE 'section header|^ +None'
    llvm-readelf --wide --sections "$1" | grep -E '^ +\[.* W?AX? '
    llvm-nm --print-size "$1" | grep -v _DYNAMIC
}
describe ours >ours.txt
describe theirs >theirs.txt
diff ours.txt theirs.txt
