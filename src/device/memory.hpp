// Device memory: allocating it, counting it, and moving bytes to and from it. Includes no Kokkos header.
#pragma once

#include <functional>
#include <vector>

#include "core/array.hpp"

namespace miniapp::device {

// Gives `buffer` uninitialised memory. Freed blocks are kept and reused for as long as that raises no peak.
void allocate(Buffer& buffer);

// An uninitialised array for a kernel's own use.
Array temporary(DType dtype, const Shape& shape);

void release_spare_memory();

// From now on an allocation fails that would hold more than this in all.
void limit_memory(Index size_bytes);

// The most bytes held at once since the last reset.
Index peak_bytes();
void reset_peak_bytes();

// This process's part of the free memory of its GPU; unlimited where kernels run on the host.
Index free_gpu_bytes(Index processes_on_node);

void fill_bytes(const Buffer& buffer, unsigned char byte);

// These take contiguous arrays.
void copy_bytes(const Array& from, const Array& to);
void copy_to_device(const void* host, const Array& to);
void copy_to_host(const Array& from, void* host);

// Calls `use` with the bytes of a contiguous array in host memory: its own, or on a GPU a copy.
void read_on_host(const Array& array, const std::function<void(const void*)>& use);

// Calls `fill` with host memory for each contiguous array, and sees to it that what it wrote reaches the arrays.
void write_on_host(const std::vector<Array>& arrays, const std::function<void(const std::vector<void*>&)>& fill);

}  // namespace miniapp::device
