// The extension module miniapp._core. It runs decks on arrays from Python, and lists the stages' declarations.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <chrono>

#include "core/version.hpp"
#include "deck/yaml.hpp"
#include "device/memory.hpp"
#include "device/memory_pool.hpp"
#include "device/runtime.hpp"
#include "pipeline/run/run.hpp"
#include "python/arrays.hpp"
#include "python/nodes.hpp"

namespace miniapp::python {
namespace {

// A message may quote bytes from a file that are not text.
nb::object text_of(const std::string& bytes) {
  return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
}

using Clock = std::chrono::steady_clock;

// Kokkos and the memory pool. Kokkos 3.4 works only on the thread that initialised it, so one thread makes and destroys
// the session, and runs all the jobs.
class Session {
 public:
  // A `gpu` below 0 leaves the choice to Kokkos.
  explicit Session(int gpu)
      : runtime_(gpu < 0 ? std::vector<std::string>() : std::vector{"--kokkos-device-id=" + std::to_string(gpu)}) {
    runtime_.wait();
    exec_.emplace(progress_);
  }

  const Executor& exec() const { return exec_.value(); }

  // Asking the system takes as long as a small job, so its answer serves for a tenth of a second.
  const pipeline::MemoryLimit& available_memory() {
    const Clock::time_point now = Clock::now();
    if (now - asked_at_ < std::chrono::milliseconds(100)) return limit_;
    asked_at_ = now;
    limit_ = pipeline::device_memory_limit();
    if (device::is_gpu) limit_.bytes += exec().pool().cached_bytes();
    return limit_;
  }

  // Returns the memory of freed results, which is otherwise kept for the next ones, to the system.
  void trim() const { exec().pool().reset_peak(); }

 private:
  device::Runtime runtime_;
  Progress progress_;
  std::optional<Executor> exec_;
  pipeline::MemoryLimit limit_{};
  Clock::time_point asked_at_;
};

struct Cancelled {};

// One run of a deck. The calling thread makes it and takes its results.
class Job {
 public:
  using Input = std::tuple<std::string, nb::object, std::optional<LabelsTuple>>;

  // `given` is the bytes of a path, or a dict.
  Job(nb::handle given, const std::string& origin, const nb::dict& params, nb::handle simplify,
      const std::vector<Input>& inputs, std::vector<std::string> outputs)
      : deck_(deck::make_deck(tree_of(given, origin, simplify), node_of(params, "params", simplify).entries())) {
    for (const auto& [name, object, labels] : inputs) {
      AnyArray array;
      if (!nb::try_cast(object, array, false))
        throw nb::type_error(fmt::format("the array \"{}\" cannot be passed through DLPack", name).c_str());
      settings_.inputs.push_back({name, in_context({}, name, [&, &labels = labels] { return borrow(array, labels); })});
      sources_.push_back({object, array, settings_.inputs.back().array});
      if (!is_on_host(array)) gpu_ = array.device_id();
    }
    settings_.outputs = std::move(outputs);
    settings_.times_stages = false;
    settings_.check_interrupt = [this] {
      if (is_cancelled_) throw Cancelled();
    };
  }

  void configure(const std::optional<std::string>& memory, bool verify, bool restart) {
    if (memory) settings_.memory_bytes = pipeline::parse_size(*memory);
    settings_.verify = verify;
    settings_.restart = restart;
  }

  int gpu() const { return gpu_; }
  void cancel() { is_cancelled_ = true; }

  // `print` gets what the print stages show.
  void run(Session& session, nb::handle print) {
    const nb::gil_scoped_release without_gil;
    try {
      run_deck(session, [&](const std::string& text) {
        const nb::gil_scoped_acquire with_gil;
        print(text_of(text));
      });
    } catch (const Cancelled&) {
      results_.clear();
    }
  }

  nb::list warnings() const {
    nb::list texts;
    for (const std::string& warning : warnings_) texts.append(text_of(warning));
    return texts;
  }

  // Returns (array, the position of the input that it is a view of or None, labels or None) for each output.
  nb::list results(bool with_labels) const {
    nb::list all;
    for (const auto& [array, source] : results_) {
      const int gpu = !source ? gpu_ : is_on_host(sources_[*source].array) ? -1 : gpu_;
      all.append(nb::make_tuple(to_python(array, gpu, source ? nb::handle(sources_[*source].object) : nb::handle()),
                                source,
                                with_labels ? nb::cast(labels_of(array), nb::rv_policy::reference) : nb::none()));
    }
    return all;
  }

 private:
  struct Source {
    nb::object object;
    AnyArray array;
    Array borrowed;
    Buffer buffer = *borrowed.buffer;  // The pipeline lets go of the memory of an input that it no longer needs.
  };
  struct Result {
    Array array;
    std::optional<std::size_t> source;
  };

  deck::Node tree_of(nb::handle given, const std::string& origin, nb::handle simplify) {
    if (!nb::isinstance<nb::bytes>(given)) return node_of(given, origin, simplify);
    settings_.deck_path = nb::borrow<nb::bytes>(given).c_str();
    return deck::parse_yaml(deck::read_deck(settings_.deck_path), deck::deck_display_name(settings_.deck_path));
  }

  void run_deck(Session& session, const std::function<void(const std::string&)>& print) {
    const Executor& exec = session.exec();
    const WarningHandler warn = [&](const std::string& warning) {
      if (std::count(warnings_.begin(), warnings_.end(), warning) == 0) warnings_.push_back(warning);
    };
    if (deck_.checkpoint && !sources_.empty()) {
      if (settings_.restart) throw deck_error("restart cannot go with inputs, which a checkpoint cannot recognise");
      warn("warning: the deck's checkpoint is not used, because it cannot recognise the inputs");
      deck_.checkpoint.reset();
    }
    pipeline::Settings settings = settings_;
    if (device::is_gpu) prepare_gpu(exec, settings);
    settings.available_memory = session.available_memory();

    pipeline::CheckpointManager checkpoints(settings, warn);
    pipeline::Plan plan = pipeline::make_plan(deck_, settings, warn,
                                              [&](const pipeline::Plan& stages) { return checkpoints.open(stages); });
    pipeline::run_plan(exec, plan, checkpoints,
                       {[](const std::string& /*name*/) {}, [](const pipeline::Outcome& /*outcome*/) {}, print});
    for (const Array& array : plan.planner->outputs()) results_.push_back(result_of(exec, array, settings));
    checkpoints.finish();
  }

  // Other libraries may still be writing an input, or reading an earlier result whose memory is about to be reused.
  void prepare_gpu(const Executor& exec, pipeline::Settings& settings) const {
    device::fence_all();
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      Array& array = settings.inputs[i].array;
      if (is_on_host(sources_[i].array)) {
        array = uploaded(exec, array);
      } else if (const int gpu = sources_[i].array.device_id(); gpu != device::current_gpu()) {
        throw data_error("\"{}\" is on GPU {}, but miniapp runs on GPU {}, which its first call chose; move it there",
                         settings.inputs[i].name, gpu, device::current_gpu());
      }
    }
  }

  Result result_of(const Executor& exec, Array array, const pipeline::Settings& settings) const {
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (array.buffer != settings.inputs[i].array.buffer) continue;
      array.buffer = std::make_shared<Buffer>(sources_[i].buffer);
      return {array, i};
    }
    if (array.size() > 0 && !array.buffer->memory)
      throw data_error("the checkpoint lacks an output; ask for the outputs of the run that saved it");
    return {device::is_gpu && gpu_ < 0 ? downloaded(exec, array) : array, {}};
  }

  pipeline::Settings settings_;
  deck::Deck deck_;
  std::vector<Source> sources_;
  int gpu_ = -1;  // The GPU of the inputs, and so of the results. It is -1 if they are all on the host.
  std::atomic<bool> is_cancelled_ = false;
  std::vector<std::string> warnings_;
  std::vector<Result> results_;
};

nb::list describe_options(const std::vector<deck::Option>& options) {
  nb::list all;
  for (const deck::Option& option : options) {
    all.append(nb::make_tuple(option.name, option.type, option.help, option.need == deck::Option::required,
                              option.default_value, option.choices, describe_options(option.member_options)));
  }
  return all;
}

nb::list describe_stages() {
  nb::list all;
  for (const stages::Stage& stage : stages::all_stages())
    all.append(nb::make_tuple(stage.name, stage.summary, describe_options(stage.options)));
  return all;
}

// `module` holds the classes of the errors. As in the program, whatever is not a mistake in the deck is a failure.
void translate(const std::exception_ptr& thrown, void* module) {
  const auto raise = [&](const char* kind, const std::string& message) {
    PyErr_SetObject(nb::getattr(static_cast<PyObject*>(module), kind).ptr(), text_of(message).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(error.code() == ExitCode::bad_deck ? "DeckError" : "DataError", error.line());
  } catch (const std::bad_alloc&) {
    raise("DataError", "out of memory; free some, or use smaller arrays");
  } catch (const std::exception& error) {
    raise("DataError", error.what());
  }
}

void define(nb::module_& module) {
  const auto add_error = [&](const std::string& name, const char* doc, PyObject* base) {
    module.attr(name.c_str()) = nb::steal(PyErr_NewExceptionWithDoc(("miniapp." + name).c_str(), doc, base, nullptr));
  };
  add_error("DeckError", "A mistake in an option or in a deck, which is exit code 2 of the program.", PyExc_ValueError);
  add_error("DataError", "A problem with a file, the data or memory, or a failed check: exit code 1 or 3.",
            PyExc_RuntimeError);
  nb::register_exception_translator(translate, module.ptr());

  nb::set_leak_warnings(false);  // A daemon thread may be in the middle of a call when the interpreter ends.
  module.attr("version") = version();
  module.attr("backend") = device::backend_name();
  module.def("stages", describe_stages);
  nb::class_<Session>(module, "Session").def(nb::init<int>()).def("trim", &Session::trim);
  // A forked process must not finalise the Kokkos of its parent, so it keeps the session for ever.
  module.def(
      "abandon", [](nb::handle session) { session.inc_ref(); }, nb::arg().none());
  nb::class_<Job>(module, "Job")
      .def(nb::init<nb::handle, const std::string&, const nb::dict&, nb::handle, const std::vector<Job::Input>&,
                    std::vector<std::string>>())
      .def("configure", &Job::configure, nb::arg().none(), nb::arg(), nb::arg())
      .def("gpu", &Job::gpu)
      .def("run", &Job::run)
      .def("cancel", &Job::cancel)
      .def("warnings", &Job::warnings)
      .def("results", &Job::results);
}

}  // namespace
}  // namespace miniapp::python

NB_MODULE(_core, module) { miniapp::python::define(module); }
