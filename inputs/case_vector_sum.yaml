# Two vectors of 64 integers, and their sum. An array knows its own length and dtype, so no size in bytes is written.
params: {n: 64}

stages:
  - generate: {shape: ["${n}"], dims: [i], dtype: int32, arrays: {a: i, b: "${n} - i"}}
  - compute: {c: a + b}
  - expect: {in: c, equals: "${n}"}
