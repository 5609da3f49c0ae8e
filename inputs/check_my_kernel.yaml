# Checks an array that your own kernel dumped. Here that kernel takes the periodic Laplacian of u(x, y, z), and its
# program prints the result one value a line, with x fastest. Put your input and the stage that it should equal below.
# A failure names the first wrong element by axis: --set order=C shows what swapped axes look like.
params:
  file: inputs/dumped_laplacian.txt
  source: 0 # A column, or the path of an HDF5 dataset.
  shape: [5, 4, 3]
  order: F

stages:
  - read: {file: "${file}", arrays: {dump: "${source}"}}
  - reshape: {in: dump, shape: "${shape}", order: "${order}", dims: [x, y, z], out: mine}

  # A different value in every cell, so that no slip of an index can hide.
  - generate: {shape: "${shape}", dims: [x, y, z], arrays: {u: (1 + x + 10 * y + 100 * z)**2}}
  - stencil: {in: u, kernel: laplacian, boundary: periodic, out: right}
  - expect: {in: mine, equals: right, rtol: 1e-6}
