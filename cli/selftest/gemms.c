#include "cli/selftest/gemms.h"

#define MX "--d_type f32_r --scaleA 3 --scaleB 3"
#define SWIZZLED_MX "--transA T --d_type bf16_r --scaleA 1001 --scaleB 1001"
#define RAGGED "-m 150 -n 70 -k 330 "
#define WHOLE_BLOCKS "-m 160 -n 96 -k 768 "

const NamedGemm checked_gemms[] = {
    {"gemm-bf16-tn", "-m 300 -n 260 -k 448 --transA T -r bf16_r --tile 256x256x64"},
    {"gemm-bf16-nt", "-m 200 -n 136 -k 328 --transB T -r bf16_r --tile 128x128x64 --mfma 32"},
    {"gemm-f16-nn", RAGGED "-r f16_r --beta 0.5 --batch_count 3"},
    {"gemm-f16-unaligned", "-m 67 -n 45 -k 131 --transA T --transB T -r f16_r --alignment 2"},
    {"gemm-f32", RAGGED "-r f32_r --alpha 1.5 --beta -1 --c_equal_d"},
    {"gemm-xf32", RAGGED "--transA T -r f32_r --compute_type xf32_r"},
    {"gemm-f64", RAGGED "--transB T -r f64_r --beta 2"},
    {"gemm-i8", WHOLE_BLOCKS "--transA T -r i8_r --d_type i32_r"},
    {"gemm-f8-scaled",
     WHOLE_BLOCKS "--transA T -r f8_r --scaleA 1 --scaleB 1 --scaleD 1 --d_type f8_r"},
    {"gemm-f8-bf8-nt",
     WHOLE_BLOCKS "--transB T -r f8_r --b_type bf8_r --d_type f16_r --scaleA 2 --scaleB 2"},
    {"gemm-mxfp8", WHOLE_BLOCKS "--transA T -r f8_r " MX},
    {"gemm-mxfp6-nt", WHOLE_BLOCKS "--transB T -r f6_r --b_type bf6_r " MX},
    {"gemm-mxfp4", WHOLE_BLOCKS "-r f4_r " SWIZZLED_MX},
    {"gemm-mxfp4-nn", WHOLE_BLOCKS "-r f4_r --b_type f8_r " MX},
    {"gemm-amax", RAGGED "--transA T -r bf16_r --use_e --amaxD --device-alpha"},
    {"gemm-gradient", RAGGED "-r bf16_r --bias_vector --activation_type gelu --gradient"},
    {"gemm-gelu", RAGGED "--transA T -r bf16_r --bias_vector --activation_type gelu"},
    {"gemm-epilogue", RAGGED "-r f16_r --epilogue x,row:f16,mul,0.5,add,tanh"},
    {"gemm-split-k", "-m 100 -n 16 -k 4000 --transA T -r bf16_r --split-k 4"},
    {"gemm-stream-k", "-m 200 -n 130 -k 1000 --transA T -r f16_r --tile 64x64x64 --stream-k 7"},
    {"gemm-block-f8",
     RAGGED "--transA T -r f8_r --scaleA-block 128x128 --scaleB-block 1x128 --scaleD-block 1x128"},
    {"gemm-int4",
     "-m 150 -n 9 -k 330 --transA T -r bf16_r --a_type i4_r --scaleA-block 1x32 --zero-points"},
    {"gemm-mxfp4-bf16", WHOLE_BLOCKS "--transA T -r bf16_r --a_type f4_r --scaleA 3"},
    {"gemm-experts",
     RAGGED "--transA T -r bf16_r --gate silu --groups 70 --gather 20 --scatter 90"},
    {"gemm-k-groups", RAGGED "--transB T -r bf16_r --groups 5 --groups-along-k"},
    {0},
};

#define LARGE "-m 4096 -n 4096 -k 8192 "

const NamedGemm timed_gemms[] = {
    {"time-launch", "-m 64 -n 64 -k 64 --transA T -r bf16_r"},
    {"time-1024", "-m 1024 -n 1024 -k 1024 --transA T -r bf16_r"},
    {"time-decode", "-m 8192 -n 16 -k 8192 --transA T -r bf16_r"},
    {"time-short-k", "-m 8192 -n 8192 -k 256 --transA T -r bf16_r"},
    {"time-ragged", "-m 4095 -n 4097 -k 4093 --transA T -r bf16_r"},
    {"time-bf16-tn", LARGE "--transA T -r bf16_r"},
    {"time-bf16-nt", LARGE "--transB T -r bf16_r"},
    {"time-f32", LARGE "-r f32_r"},
    {"time-f8", LARGE "--transA T -r f8_r --d_type bf16_r"},
    {"time-mxfp4", LARGE "-r f4_r " SWIZZLED_MX},
    {0},
};
