# A Fortran array of seven dimensions, numbered from 1: every flat index goes to its subscripts and back, exactly.
# As it stands it has 153.6 million elements and needs 11 GB; --set 'extents=[4, 3, 5, 2, 3, 2, 6]' makes it small.
params:
  extents: [20, 20, 10, 10, 12, 16, 20]
  lower: 1 # The first subscript on each axis; it may be negative.

stages:
  - generate: {shape: "${extents}", dims: [i, j, k, l, m, n, o], dtype: bool, arrays: {cells: 1}}
  - compute:
      i: int64(coord(cells, i)) + ${lower}
      j: int64(coord(cells, j)) + ${lower}
      k: int64(coord(cells, k)) + ${lower}
      l: int64(coord(cells, l)) + ${lower}
      m: int64(coord(cells, m)) + ${lower}
      n: int64(coord(cells, n)) + ${lower}
      o: int64(coord(cells, o)) + ${lower}
  - ravel: {in: [i, j, k, l, m, n, o], <<: &fortran {shape: "${extents}", order: F, base: 1, lower: "${lower}"}, out: flat}

  # In the order of Fortran's memory, the flat indices count 1, 2, 3, ...
  - reshape: {in: flat, shape: [-1], order: F, out: counting}
  - compute: {counts_on: "counting[1:] - counting[:-1] == 1"}
  - expect: {in: "counting[0]", equals: 1}
  - expect: {in: counts_on, equals: true}

  - unravel: {in: flat, <<: *fortran, out: [i2, j2, k2, l2, m2, n2, o2]}
  - compute: {is_back: (i2 == i) & (j2 == j) & (k2 == k) & (l2 == l) & (m2 == m) & (n2 == n) & (o2 == o)}
  - expect: {in: is_back, equals: true}

  # The index that a 32-bit float turns into 33444740.
  - generate: {shape: [], dtype: int64, arrays: {odd: 33444739}}
  - unravel: {in: odd, shape: [20, 20, 10, 10, 12, 16, 20], order: F, base: 1, out: [i, j, k, l, m, n, o]}
  - stack: {in: [i, j, k, l, m, n, o], out: subscripts}
  - expect: {in: subscripts, equals: [19, 17, 2, 2, 9, 6, 5]}
