// An object for each thread, such as a buffer that it reuses because new memory costs a page fault for every page.
#pragma once

#include <map>
#include <mutex>
#include <thread>

namespace miniapp::io {

// Unlike thread_local variables, the objects end with their owner.
template <class T>
class PerThread {
 public:
  T& local() const {
    const std::lock_guard lock(mutex_);
    return objects_[std::this_thread::get_id()];
  }

 private:
  mutable std::map<std::thread::id, T> objects_;
  mutable std::mutex mutex_;
};

}  // namespace miniapp::io
