# The kernels are compiled in groups. A group is one translation unit with one set of the settings in cmake/flags.cmake,
# so a kernel's rounding follows from the group that lists it. CPU sources are left out of a GPU build. In a CPU build
# the GPU sources of all groups are compiled apart, with little optimisation.
set(groups)
set(gpu_sources_on_host)

function(miniapp_kernel_objects name sources settings)
  list(TRANSFORM settings PREPEND miniapp_)
  add_library(miniapp_kernels_${name} OBJECT ${sources})
  target_link_libraries(miniapp_kernels_${name} PRIVATE
    miniapp_device miniapp_warnings ${settings} Kokkos::kokkos Kokkos::kokkoskernels)
  target_include_directories(miniapp_kernels_${name} SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
endfunction()

function(miniapp_kernel_group name)
  cmake_parse_arguments(arg "" "" "SOURCES;CPU;GPU;SETTINGS" ${ARGN})
  if(MINIAPP_GPU)
    list(APPEND arg_SOURCES ${arg_GPU})
  else()
    list(APPEND arg_SOURCES ${arg_CPU})
    set(gpu_sources_on_host ${gpu_sources_on_host} ${arg_GPU} PARENT_SCOPE)
  endif()
  if(arg_SOURCES)
    list(PREPEND arg_SETTINGS native)
    miniapp_kernel_objects(${name} "${arg_SOURCES}" "${arg_SETTINGS}")
    set(groups ${groups} miniapp_kernels_${name} PARENT_SCOPE)
  endif()
endfunction()

miniapp_kernel_group(covariance
  CPU covariance/cpu.cpp covariance/cpu_fold.cpp support/cpu_moments.cpp
  GPU covariance/gpu.cpp covariance/gpu_fold.cpp covariance/gpu_narrow.cpp
  SETTINGS fma no_slp_vectoriser deep_unrolling)

miniapp_kernel_group(filters
  SOURCES covariance/covariance.cpp solve/axis_modes.cpp stencil/difference.cpp stencil/plain.cpp stencil/stencil.cpp
  CPU covariance/cpu_narrow.cpp stencil/cpu.cpp stencil/cpu_narrow.cpp stencil/cpu_planes.cpp
  GPU stencil/gpu.cpp stencil/gpu_axis.cpp stencil/gpu_narrow.cpp stencil/gpu_planes.cpp stencil/gpu_star.cpp
  SETTINGS fma)

# A weight that was computed with a fused multiply-add could fall below 0.
miniapp_kernel_group(particle_mesh
  SOURCES bin/deposit.cpp particle_mesh/rows.cpp sample/sample.cpp
  CPU bin/cpu_deposit.cpp bin/cpu_queued_deposit.cpp sample/cpu.cpp
  GPU bin/gpu_deposit.cpp sample/gpu.cpp
  SETTINGS no_device_fma)

miniapp_kernel_group(bin
  SOURCES bin/bin.cpp bin/plain.cpp bin/points.cpp bin/quantiles.cpp bin/replicated_grid.cpp bin/scalars.cpp
          bin/vectors.cpp partition/partition.cpp
  CPU bin/cpu.cpp bin/cpu_routing.cpp
  GPU bin/gpu.cpp bin/gpu_counts.cpp)

miniapp_kernel_group(reductions
  SOURCES reduce/accumulator.cpp reduce/reduce.cpp support/statistics.cpp
          window/fold.cpp window/gather.cpp window/median.cpp window/window.cpp
  CPU reduce/cpu.cpp support/cpu_moving_fold.cpp window/cpu_fold.cpp window/cpu_median.cpp window/cpu_square_median.cpp
  GPU reduce/gpu.cpp)

miniapp_kernel_group(windows
  GPU support/gpu_fold_plan.cpp window/gpu_fold.cpp)

miniapp_kernel_group(medians
  GPU window/gpu_median.cpp window/gpu_median_tile.cpp window/gpu_network_median.cpp window/gpu_ranked_median.cpp)

# Every variant interpolates a quantile to the same bits.
miniapp_kernel_group(ordering
  SOURCES order/gpu_sort.cpp order/quantiles.cpp order/selection.cpp order/sort.cpp order/take.cpp scan/scan.cpp
  CPU order/cpu_selection.cpp order/cpu_sort.cpp
  GPU order/gpu_selection.cpp
  SETTINGS no_device_fma)

miniapp_kernel_group(tensors
  SOURCES compare/compare.cpp rearrange/copy_to_view.cpp rearrange/rearrange.cpp rearrange/stack.cpp
          rearrange/tiling.cpp subscripts/subscripts.cpp support/axis_swap.cpp
  CPU rearrange/cpu.cpp
  GPU rearrange/gpu.cpp)

# These kernels call other libraries: Kokkos Kernels, and FFTW or cuFFT.
miniapp_kernel_group(solvers
  SOURCES contract/contract.cpp contract/gemm.cpp contract/order.cpp contract/schedule.cpp fft/fft.cpp fft/library.cpp
          fft/real_transforms.cpp solve/blas.cpp solve/cg.cpp solve/coarse_level.cpp solve/direct.cpp
          solve/fine_operator.cpp solve/multigrid.cpp solve/solve.cpp
  CPU solve/cpu.cpp
  SETTINGS fft)

# Every variant of these two groups must give the same bits.
miniapp_kernel_group(expression
  SOURCES expression/plain.cpp expression/program.cpp
  CPU expression/cpu.cpp expression/elementary.cpp
  GPU expression/gpu.cpp
  SETTINGS no_device_fma no_slp_vectoriser type_punning sleef)

miniapp_kernel_group(matrix
  SOURCES matrix/eigen.cpp matrix/elimination.cpp matrix/general.cpp matrix/matrix.cpp
  SETTINGS no_slp_vectoriser)

# This group comes last, so that the linker takes an inline function from a fully optimised group where it can.
if(gpu_sources_on_host)
  miniapp_kernel_objects(gpu_on_host "${gpu_sources_on_host}" "least_optimisation;type_punning")
  target_compile_definitions(miniapp_kernels_gpu_on_host PRIVATE MINIAPP_NO_UNROLLING)
  set_target_properties(miniapp_kernels_gpu_on_host PROPERTIES UNITY_BUILD_BATCH_SIZE 7)
  list(APPEND groups miniapp_kernels_gpu_on_host)
endif()

add_library(miniapp_kernels STATIC)
target_link_libraries(miniapp_kernels PUBLIC miniapp_device PRIVATE ${groups})
set(kernel_groups ${groups} PARENT_SCOPE)
