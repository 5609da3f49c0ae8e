#include "kernels/matrix/matrix.hpp"

#include <algorithm>

#include "support/support.hpp"

namespace miniapp::test {
namespace {

// One n x n matrix in C order.
struct SquareMatrix {
  std::size_t n;
  Numbers entries;

  static SquareMatrix diagonal(const Numbers& values) {
    SquareMatrix result{values.size(), Numbers(values.size() * values.size())};
    for (std::size_t i = 0; i < result.n; ++i) result.entries[i * (result.n + 1)] = values[i];
    return result;
  }

  SquareMatrix operator*(const SquareMatrix& other) const {
    SquareMatrix result{n, Numbers(n * n)};
    for (std::size_t k = 0; k < n * n * n; ++k)
      result.entries[k / n] += entries[k / n / n * n + k % n] * other.entries[k % n * n + k / n % n];
    return result;
  }

  SquareMatrix adjoint() const {
    SquareMatrix result = *this;
    for (std::size_t k = 0; k < n * n; ++k) result.entries[k] = std::conj(entries[k % n * n + k / n]);
    return result;
  }
};

// Returns a random Householder reflection, whose determinant is -1.
SquareMatrix householder_reflection(std::size_t n, bool complex, Random& random) {
  const Numbers v = random.numbers(static_cast<Index>(n), complex ? DType::complex128 : DType::float64);
  double norm = 0;
  for (const Number x : v) norm += std::norm(x);
  SquareMatrix result = SquareMatrix::diagonal(Numbers(n, 1));
  for (std::size_t k = 0; k < n * n; ++k) result.entries[k] -= 2 / norm * v[k / n] * std::conj(v[k % n]);
  return result;
}

// Returns block `number` of `all`, where each block has `size` values, multiplied by `factor`.
Numbers block_of(const Numbers& all, std::size_t number, std::size_t size, double factor = 1) {
  Numbers values;
  for (std::size_t k = 0; k < size; ++k) values.push_back(all[number * size + k] * factor);
  return values;
}

// Computes every result for these matrices, and checks that all variants give the same bits.
std::map<MatrixResult, Numbers> matrix_results(const std::vector<SquareMatrix>& matrices, DType dtype, double scale,
                                               Random& random) {
  const auto n = static_cast<Index>(matrices[0].n);
  Numbers values;
  for (const SquareMatrix& matrix : matrices) {
    for (const Number x : matrix.entries) values.push_back(x * scale);
  }
  Array first_entries = random.upload_strided(values, dtype, {length(matrices), n, n});
  kernels::MatrixField field{first_entries, n, first_entries.strides[1], first_entries.strides[2], {}};
  field.first_entries.shape = {length(matrices), 1, 1};
  std::map<MatrixResult, Numbers> results;
  for (const Variant variant : variants()) {
    for (const auto& [kind, size] : {std::pair{MatrixResult::trace, Index{1}},
                                     {MatrixResult::determinant, 1},
                                     {MatrixResult::inverse, n * n},
                                     {MatrixResult::eigenvalues, n},
                                     {MatrixResult::eigenvectors, n * n}}) {
      field.results[kind] =
          poisoned(kind == MatrixResult::eigenvalues ? real_part(dtype) : dtype, {length(matrices), size});
    }
    kernels::analyse_matrices(executor(), field, variant);
    for (const auto& [kind, array] : field.results)
      EXPECT_TRUE(near(download(array), results.emplace(kind, download(array)).first->second, 0));
  }
  return results;
}

TEST(Matrix, EigenpairsKeepTheirDigitsAtRepeatedEigenvaluesAndExtremeScales) {
  Random random(1);
  const std::vector<Numbers> spectra{
      {1, 2, 3}, {1, 1, 2}, {1, 2, 2}, {0, 0, 1}, {1, 1, 1}, {1, 1 + 1e-9, 1 + 2e-9}, {-1, 1e-12, 1}, {0, 0, 0}};
  for (const auto& [dtype, scale] : {std::pair{DType::float64, 1.0},
                                     {DType::float64, 1e150},
                                     {DType::float64, 1e-300},
                                     {DType::float32, 1e30},
                                     {DType::complex128, 1e300},
                                     {DType::complex128, 1e-150},
                                     {DType::complex64, 1}}) {
    for (const std::size_t n : {2U, 3U}) {
      std::vector<SquareMatrix> matrices;
      for (std::size_t i = 0; i < 203; ++i) {
        const SquareMatrix q =
            householder_reflection(n, is_complex(dtype), random) * householder_reflection(n, is_complex(dtype), random);
        matrices.push_back(q * SquareMatrix::diagonal(block_of(spectra[i % spectra.size()], 0, n)) * q.adjoint());
      }
      auto results = matrix_results(matrices, dtype, scale, random);
      const double tolerance = 40 * epsilon(dtype);
      for (std::size_t i = 0; i < matrices.size(); ++i) {
        SCOPED_TRACE(fmt::format("{} at {}, order {}, matrix {}", name_of(dtype), scale, n, i));
        const Numbers values = block_of(results[MatrixResult::eigenvalues], i, n, 1 / scale);
        const SquareMatrix v{n, block_of(results[MatrixResult::eigenvectors], i, n * n)};
        ASSERT_TRUE(near(values, block_of(spectra[i % spectra.size()], 0, n), tolerance));
        ASSERT_TRUE(near((matrices[i] * v).entries, (v * SquareMatrix::diagonal(values)).entries, tolerance));
        ASSERT_TRUE(near((v.adjoint() * v).entries, SquareMatrix::diagonal(Numbers(n, 1)).entries, tolerance));
      }
    }
  }
}

// The closed form must hand each matrix that it cannot solve in full to Jacobi's method.
TEST(Matrix, EigenvaluesAloneOfSinglePrecisionMatricesAreRightToTheLastPlace) {
  Random random(3);
  for (const DType dtype : {DType::float32, DType::complex64}) {
    Numbers entries;
    const Index count = 3001;
    for (Index i = 0; i < count; ++i) {
      const double small = std::pow(10.0, -static_cast<double>(random.between(0, 9)));
      const Numbers spectrum = random.pick<Numbers>(
          {random.numbers(3, DType::float64), {1, 1 + small, 2}, {-1, small, 1}, {small * small, small, 1}, {0, 0, 0}});
      const SquareMatrix q =
          i % 7 == 0 ? SquareMatrix::diagonal({1, -1, 1}) : householder_reflection(3, is_complex(dtype), random);
      const double scale = random.pick({1e-15, 1.0, -1e30});
      for (const Number x : (q * SquareMatrix::diagonal(spectrum) * q.adjoint()).entries) entries.push_back(x * scale);
    }
    entries[4] = INFINITY;
    entries[9 + 2] = NAN;
    entries = download(upload(entries, dtype, {count * 9}));
    const auto eigenvalues = [&](DType type, Variant variant) {
      kernels::MatrixField field{upload(entries, type, {count, 3, 3}), 3, 3, 1, {}};
      field.first_entries.shape = {count, 1, 1};
      const Array values = field.results[MatrixResult::eigenvalues] = poisoned(real_part(type), {count, 3});
      kernels::analyse_matrices(executor(), field, variant);
      return download(values);
    };
    // Rounding has left the matrices not quite Hermitian, so their upper triangles are made to mirror the lower ones.
    for (std::size_t k = 18; k < entries.size(); ++k) {
      const std::size_t row = k % 9 / 3;
      const std::size_t column = k % 3;
      if (column >= row)
        entries[k] = column == row ? entries[k].real() : std::conj(entries[k - k % 9 + 3 * column + row]);
    }
    const Numbers want = eigenvalues(is_complex(dtype) ? DType::complex128 : DType::float64, Variant::plain);
    for (const Variant variant : variants()) {
      const Numbers got = eigenvalues(dtype, variant);
      EXPECT_TRUE(near(got, eigenvalues(dtype, Variant::plain), 0));
      for (std::size_t k = 0; k < 6; ++k) EXPECT_TRUE(std::isnan(got[k].real()));
      for (std::size_t k = 6; k < got.size(); ++k)
        ASSERT_LE(std::abs(got[k] - want[k]), 0.6 * epsilon(dtype) * std::abs(want[k]) + 1e-44) << "value " << k;
    }
  }
}

TEST(Matrix, TraceDeterminantAndInverseOfGeneralMatrices) {
  Random random(2);
  for (const DType dtype : {DType::float32, DType::float64, DType::complex64, DType::complex128}) {
    for (const std::size_t n : {2U, 3U}) {
      std::vector<SquareMatrix> matrices;
      matrices.reserve(100);
      for (int i = 0; i < 100; ++i) {
        matrices.push_back(householder_reflection(n, is_complex(dtype), random) *
                           SquareMatrix::diagonal(block_of({2, -3, 0.5}, 0, n)) *
                           householder_reflection(n, is_complex(dtype), random));
      }
      auto results = matrix_results(matrices, dtype, 1, random);
      const double tolerance = 100 * epsilon(dtype);
      EXPECT_TRUE(near(results[MatrixResult::determinant], Numbers(100, n == 2 ? -6 : -3), tolerance));
      for (std::size_t i = 0; i < matrices.size(); ++i) {
        const Numbers& a = matrices[i].entries;
        ASSERT_TRUE(near({results[MatrixResult::trace][i]}, {a[0] + a[n + 1] + (n == 3 ? a[8] : 0)}, tolerance));
        const SquareMatrix inverse{n, block_of(results[MatrixResult::inverse], i, n * n)};
        ASSERT_TRUE(near((matrices[i] * inverse).entries, SquareMatrix::diagonal(Numbers(n, 1)).entries, tolerance));
      }
    }
  }
}

TEST(Matrix, LargerMatricesWithAKnownSpectrum) {
  Random random(4);
  for (const DType dtype : {DType::float32, DType::float64, DType::complex128}) {
    for (const std::size_t n : {4U, 7U, 32U}) {
      Numbers spectrum;  // Each eigenvalue occurs twice.
      Number trace = 0;
      Number determinant = 1;
      for (std::size_t i = 0; i < n; ++i) {
        spectrum.emplace_back(0.5 + static_cast<double>(i - i % 2) / static_cast<double>(n));
        trace += spectrum.back();
        determinant *= spectrum.back();
      }
      const SquareMatrix q =
          householder_reflection(n, is_complex(dtype), random) * householder_reflection(n, is_complex(dtype), random);
      const SquareMatrix a = q * SquareMatrix::diagonal(spectrum) * q.adjoint();
      auto results = matrix_results({SquareMatrix::diagonal(Numbers(n, 0)), a}, dtype, 1, random);
      const double tolerance = 200 * epsilon(dtype);
      const Numbers identity = SquareMatrix::diagonal(Numbers(n, 1)).entries;
      const SquareMatrix v{n, block_of(results[MatrixResult::eigenvectors], 1, n * n)};
      EXPECT_TRUE(near(results[MatrixResult::trace], {0, trace}, tolerance));
      EXPECT_TRUE(near(results[MatrixResult::determinant], {0, determinant}, tolerance));
      EXPECT_TRUE(near(block_of(results[MatrixResult::eigenvalues], 1, n), spectrum, tolerance));
      EXPECT_TRUE(near((a * v).entries, (v * SquareMatrix::diagonal(spectrum)).entries, tolerance));
      EXPECT_TRUE(near((v.adjoint() * v).entries, identity, tolerance));
      EXPECT_TRUE(near(block_of(results[MatrixResult::inverse], 0, n * n), Numbers(n * n, NAN), 0));
      const SquareMatrix inverse{n, block_of(results[MatrixResult::inverse], 1, n * n)};
      EXPECT_TRUE(near((a * inverse).entries, identity, tolerance));
    }
  }
}

TEST(Matrix, SingularGradedAndNonFiniteMatrices) {
  Random random(3);
  auto results = matrix_results({{3, {1, 2, 3, 4, 5, 6, 7, 8, 9}},
                                 SquareMatrix::diagonal({0x1p700, 0x1p700, 0x1p-700}),
                                 {3, {1, 0, INFINITY, 0, 1, 0, 0, 0, 1}},
                                 {3, {1e20, 5e9, 0, 5e9, 1, 0, 0, 0, 1e-20}}},
                                DType::float64, 1, random);
  EXPECT_TRUE(near(block_of(results[MatrixResult::inverse], 0, 9), Numbers(9, NAN), 0));
  EXPECT_TRUE(near(block_of(results[MatrixResult::inverse], 1, 9),
                   SquareMatrix::diagonal({0x1p-700, 0x1p-700, 0x1p700}).entries, 0));
  EXPECT_EQ(results[MatrixResult::determinant][1], 0x1p700);
  EXPECT_TRUE(near(block_of(results[MatrixResult::eigenvalues], 2, 3), Numbers(3, NAN), 0));
  EXPECT_TRUE(near(block_of(results[MatrixResult::eigenvectors], 2, 9), Numbers(9, NAN), 0));
  EXPECT_TRUE(
      near({results[MatrixResult::eigenvalues][9] * 1e20, results[MatrixResult::eigenvalues][10]}, {1, 0.75}, 1e-15));
}

}  // namespace
}  // namespace miniapp::test
