"""Prints what ml_dtypes makes of every small number format, for numbers_test.c.

`=TYPE CODE VALUE` says that the code has that value, and `~TYPE CODE VALUE` that the value rounds
to that code. TYPE is a HeddleType.
"""

import ml_dtypes
import numpy as np

FORMATS = {
    4: (np.float16, 16),
    5: (ml_dtypes.bfloat16, 16),
    6: (ml_dtypes.float8_e4m3fn, 8),
    7: (ml_dtypes.float8_e5m2, 8),
    8: (ml_dtypes.float6_e2m3fn, 6),
    9: (ml_dtypes.float6_e3m2fn, 6),
    10: (ml_dtypes.float4_e2m1fn, 4),
    11: (ml_dtypes.float8_e8m0fnu, 8),
    14: (ml_dtypes.float8_e4m3fnuz, 8),
    15: (ml_dtypes.float8_e5m2fnuz, 8),
}
E8M0 = 11

np.seterr(all="ignore")
for number, (dtype, bits) in FORMATS.items():
    storage = np.uint16 if bits == 16 else np.uint8
    values = np.arange(1 << bits).astype(storage).view(dtype).astype(np.float32)
    for code, value in enumerate(values.tolist()):
        print(f"={number} {code} {value.hex()}")
    # Every value, each tie and its two neighbours, and the way out past the largest value.
    ladder = np.unique(values[np.isfinite(values)])
    probes = ladder
    if number != E8M0:  # scales are never rounded
        beyond = ladder[-1] + (ladder[-1] - ladder[-2]) * np.array([0.5, 1, 9, np.inf], np.float32)
        ties = np.concatenate([ladder[:-1] / 2 + ladder[1:] / 2, beyond, -beyond])
        probes = np.concatenate([ladder, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
    codes = probes.astype(dtype).view(storage)
    for code, value in zip(codes.tolist(), probes.tolist(), strict=True):
        print(f"~{number} {code} {value.hex()}")
