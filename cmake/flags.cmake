# Compiler settings. Each is an interface target, which a library links to get it.

# Every target has these settings.
add_library(miniapp_flags INTERFACE)
target_include_directories(miniapp_flags INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(miniapp_flags INTERFACE MINIAPP_BACKEND_${MINIAPP_BACKEND} $<$<BOOL:${MINIAPP_GPU}>:MINIAPP_GPU>)

# Bin edges and expressions must round as NumPy's do, so a * b + c is fused only in targets that link miniapp_fma.
# The other options change no value, and let loops vectorise.
target_compile_options(miniapp_flags INTERFACE -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(NOT MINIAPP_BACKEND STREQUAL HIP)  # With this option, Clang 15 calls OpenMP's runtime from code for an AMD GPU.
  target_compile_options(miniapp_flags INTERFACE -fopenmp-simd)
endif()

# Nothing replaces a function of a shared object at run time, so position-independent code may still inline it.
target_compile_options(miniapp_flags INTERFACE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)

# The linker drops the calls that Kokkos Kernels 3.4 makes into LAPACK, which nothing here uses.
target_link_options(miniapp_flags INTERFACE $<$<PLATFORM_ID:Linux>:-Wl,--gc-sections>)

if(MINIAPP_CHECKED)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_definitions(miniapp_flags INTERFACE KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK _GLIBCXX_ASSERTIONS)
  target_compile_options(miniapp_flags INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(miniapp_flags INTERFACE ${sanitizers})
endif()

function(miniapp_setting name)
  add_library(miniapp_${name} INTERFACE)
  target_compile_options(miniapp_${name} INTERFACE ${ARGN})
endfunction()

set(is_gcc $<CXX_COMPILER_ID:GNU>)
set(is_cuda $<STREQUAL:${MINIAPP_BACKEND},CUDA>)
set(is_nvcc $<AND:${is_cuda},$<NOT:$<CXX_COMPILER_ID:Clang>>>)
set(is_optimised $<NOT:$<CONFIG:Debug>>)

# GCC warns about linkage in a class that any included file defines, and in a unity build every source is included.
# Clang warns about each `omp simd` loop that it leaves scalar, though the pragma is only a permission.
miniapp_setting(warnings -Wall -Wextra -Wconversion $<$<BOOL:${MINIAPP_WERROR}>:-Werror>
  $<$<AND:${is_gcc},$<BOOL:${CMAKE_UNITY_BUILD}>>:-Wno-subobject-linkage>
  $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

# Code that loops over the data may use every instruction of this processor. That does not apply to a GPU build, which
# does no arithmetic on the host, and often runs on another machine than the one that built it.
miniapp_setting(native $<$<AND:$<BOOL:${MINIAPP_NATIVE}>,$<NOT:$<BOOL:${MINIAPP_GPU}>>>:-march=native>)

# Code that plans, parses options or opens files takes far longer to optimise fully than it ever takes to run.
miniapp_setting(light_optimisation $<${is_optimised}:-O1>)

# The same holds even more for reading options, for the tests, and for the GPU kernels in a CPU build, which are there
# only to be tested.
miniapp_setting(least_optimisation $<${is_optimised}:-Og>)

# Weighted sums gain both speed and accuracy from fused multiply-add.
miniapp_setting(fma -ffp-contract=fast)

# nvcc fuses a * b + c in device code unless it is told not to.
miniapp_setting(no_device_fma $<${is_nvcc}:--fmad=false>)

# Where GCC 12 packs a complex product into one vector, it fuses a multiply and an add despite -ffp-contract=off. It
# also crashes in that pass on the covariance kernel when it tunes for an AMD processor with AVX-512.
miniapp_setting(no_slp_vectoriser -fno-tree-slp-vectorize)

# An expression's slots hold values of one type after another.
miniapp_setting(type_punning -fno-strict-aliasing)

# Loops over a window of known size are longer than GCC unrolls by default.
miniapp_setting(deep_unrolling $<${is_gcc}:--param=max-completely-peeled-insns=2000>)
