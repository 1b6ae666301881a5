/* LLVM's 400 constructors run in every process, and reach all over its code, which Linux then maps
 * in pieces of up to 2 MB. This puts them beside what they call. A pattern that no longer matches
 * costs only memory; tests/bench/interfaces.py shows how much. */
SECTIONS {
  .text.startup : {
    *(.text.startup .text.startup.*)
    *libLLVMSupport.a:*(.text .text.*)
    *libstdc++.a:*(.text .text.*)
    *(.text._ZN4llvm2cl* .text._ZNK4llvm2cl* .text.*Function_handler* .text.*RegisterPassParser*)
    *(.text.*PassRegistry12* .text.*PassRegistry15* .text.*8PassInfo* .text.*DebugCounter*)
    *(.text.*TensorSpec* .text.*FunctionSummary* .text.*MCFragmentC* .text.*_2cl6parser*)
    *(.text.*DenseMapINS_9StringRefEj* .text._ZNSt*BranchProbability* .text.*AllocInfo*)
    *(.text.*D[12]Ev .text.*__cxx_global_*) /* destructors, for the way out */
  }
} INSERT BEFORE .text;
