#include "parallel/compare.hpp"

#include "parallel/fetch.hpp"

namespace miniapp::parallel {
namespace {

double most_of(double (*measure)(const Array&), const Array& array) {
  if (array.is_contiguous()) return most(measure(held(array)));
  const Fetch own(array, Split(array.shape));
  own.run(kernels::tuned);
  return most(measure(own.array()));
}

}  // namespace

kernels::Difference compare(const Array& got, const Array& want, kernels::Tolerance tolerance) {
  const Split split(got.shape);
  const Fetch own_got(got, split);
  const Fetch own_want(want, split);
  own_got.run(kernels::tuned);
  own_want.run(kernels::tuned);
  kernels::Difference own = kernels::compare(own_got.array(), own_want.array(), tolerance);
  own.first += split.start();
  kernels::Difference whole;
  for (const kernels::Difference& part : from_all(own)) {
    if (part.count == 0) continue;
    whole = {whole.count + part.count, whole.count > 0 ? whole.first : part.first, std::max(whole.worst, part.worst)};
  }
  return whole;
}

Index comparison_workspace_bytes(const Array& got, const Array& want) {
  const Split split(got.shape);
  return Fetch(got, split).workspace_bytes() + Fetch(want, split).workspace_bytes() +
         kernels::comparison_workspace_bytes(split.patch().size());
}

double largest_finite(const Array& array) { return most_of(kernels::largest_finite, array); }

double largest_magnitude(const Array& array) { return most_of(kernels::largest_magnitude, array); }

}  // namespace miniapp::parallel
