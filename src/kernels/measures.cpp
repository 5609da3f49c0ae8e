#include "kernels/measures.hpp"

#include <algorithm>

#include "kernels/folds.hpp"

namespace miniapp::kernels {

Index Folding::state_bytes() const {
  Index bytes = 0;
  with_fold(*this, [&](auto fold) { bytes = sizeof(typename decltype(fold)::State); });
  return bytes;
}

std::vector<Folding> foldings(const Measures& measures, DType dtype, Index terms) {
  using Kind = Folding::Kind;
  std::vector<Folding> passes;
  // Backwards, so that the richest fold of each family comes first and the others find it.
  for (auto wanted = measures.results.rbegin(); wanted != measures.results.rend(); ++wanted) {
    const Measure measure = wanted->first;
    const bool orders = measure >= Measure::min;
    const DType type = widest(orders ? dtype : promote(dtype, wanted->second.dtype));
    const auto serves = [&](const Folding& pass) { return pass.type == type && (pass.kind >= Kind::range) == orders; };
    auto pass = std::find_if(passes.begin(), passes.end(), serves);
    if (pass == passes.end()) {
      Kind kind = measures.skip_nan && is_inexact(type) ? Kind::mean : Kind::sum;
      if (measure >= Measure::var) kind = Kind::moments;
      if (orders) kind = measure >= Measure::argmin ? Kind::places : Kind::range;
      pass = passes.insert(pass, Folding{{{}, measures.skip_nan, measures.ddof}, kind, type, terms});
    }
    pass->results.insert(*wanted);
  }
  return passes;
}

}  // namespace miniapp::kernels
