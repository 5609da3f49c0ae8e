#include "stages/files/write_task.hpp"

#include <algorithm>
#include <utility>

#include "core/footprint.hpp"
#include "device/memory.hpp"
#include "io/write/draft.hpp"
#include "ops/support/contiguous.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

// What the tasks of one stage share. The first of them opens the draft, and the last commits it.
struct WriteJob {
  io::ResultFile file;
  std::string xdmf;
  std::vector<Shape> domains;
  std::shared_ptr<io::Draft> draft = {};

  bool is_encoded() const {
    return file.format == io::ResultFormat::csv || file.format == io::ResultFormat::compressed_hdf5 ||
           file.is_geotiff();
  }
};

std::shared_ptr<io::Draft> open_draft(const io::ResultFile& file, const Notes& notes) {
  const bool is_root = parallel::rank() == 0;
  if (!notes.empty()) return std::make_shared<io::Draft>(file, notes, is_root);
  auto draft = is_root ? std::make_shared<io::Draft>(file) : nullptr;
  const std::string note = parallel::broadcast_text(0, is_root ? draft->note() : "");
  return is_root ? draft : std::make_shared<io::Draft>(file, Notes{note}, false);
}

class PatchWriter : public Accumulator {
 public:
  PatchWriter(std::shared_ptr<WriteJob> job, std::size_t output, const Notes& notes, Context& context)
      : job_(std::move(job)),
        output_(output),
        context_(context),
        draft_(output == 0 ? open_draft(job_->file, notes) : job_->draft) {
    job_->draft = draft_;
  }

  void add(const Executor& exec, const Chunk& chunk) override {
    std::vector<Array> arrays;
    for (const Array& input : chunk.inputs)
      arrays.push_back(ops::as_contiguous(exec, input, input.dtype, kernels::tuned));
    device::read_on_host(exec, arrays, [&](const std::vector<void*>& host) {
      draft_->write(output_, job_->domains[output_], chunk.patch, host, context_.max_scratch_bytes());
    });
  }

  void finish(const Executor& /*exec*/) override {
    if (output_ + 1 < job_->domains.size()) return;
    job_->draft.reset();
    if (parallel::rank() > 0) draft_->sync();
    const Notes notes = parallel::allgather_text(draft_->note());
    if (parallel::rank() > 0) return;
    draft_->commit({notes.begin() + 1, notes.end()});
    for (const std::string& remark : draft_->remarks()) context_.record.remark += "; " + remark;
    if (!job_->xdmf.empty()) io::write_xdmf(job_->file, job_->xdmf);
  }

  std::string note() override {
    if (output_ > 0) return {};
    draft_->sync();
    return draft_->note();
  }

  std::vector<std::string> files() const override { return output_ == 0 ? draft_->paths() : Notes(); }
  void keep_files() override { draft_->keep(); }

 private:
  std::shared_ptr<WriteJob> job_;
  std::size_t output_;
  Context& context_;
  std::shared_ptr<io::Draft> draft_;
};

Task write_task(const std::shared_ptr<WriteJob>& job, const std::vector<Array>& arrays, Context& context) {
  const Array stored = arrays[0].like(arrays[0].dtype);
  const std::size_t output = job->domains.size();
  job->domains.push_back(stored.shape);

  Task task{stored.shape, {}, same_patch_of(arrays)};
  task.accumulate = [=, &context](const Executor& /*exec*/, Variant /*variant*/, const Notes& notes) {
    return std::make_unique<PatchWriter>(job, output, notes, context);
  };
  task.workspace_bytes = [job, max_bytes = context.max_scratch_bytes()](Variant /*variant*/, const Chunk& chunk) {
    Index bytes = job->is_encoded() ? std::min(4 * chunk.inputs[0].size_bytes() * length(chunk.inputs), max_bytes) : 0;
    for (const Array& input : chunk.inputs) bytes += ops::contiguous_bytes(input, input.dtype, kernels::tuned);
    return bytes;
  };
  // Encoding is slow, and each separate range of an encoded file must be spooled and joined to its neighbours.
  task.overhead = [job, stored](const Patch& patch) {
    const Array part = patch_view(stored, patch);
    return job->is_encoded() ? 16 * access_cost(part, 1 << 20) : 2 * access_cost(part, 64 << 10);
  };
  return task;
}

}  // namespace

Tasks write_tasks(const io::ResultFile& file, const std::string& xdmf, Context& context) {
  const auto job = std::make_shared<WriteJob>(WriteJob{file, xdmf, {}});
  Tasks tasks;
  std::vector<Array> columns;
  for (const io::Output& output : file.outputs) {
    const Array& array = output.array;
    if (file.format == io::ResultFormat::csv) {
      columns.push_back(array.rank() == 0 ? broadcast_to(array, {1}) : array);
    } else {
      tasks.push_back(write_task(job, {array}, context));
    }
  }
  if (!columns.empty()) tasks.push_back(write_task(job, columns, context));
  return tasks;
}

}  // namespace miniapp::stages
