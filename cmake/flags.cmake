# The compiler options of every target: link to miniapp_flags.
add_library(miniapp_flags INTERFACE)
target_include_directories(miniapp_flags INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(miniapp_flags INTERFACE MINIAPP_BACKEND_${MINIAPP_BACKEND})

# Bin edges and expressions must round as NumPy's do, so a * b + c is fused only where a file asks for it.
# The other options change no value, and let loops vectorise.
target_compile_options(miniapp_flags INTERFACE -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)

# Drops the calls that Kokkos Kernels 3.4 makes into LAPACK, which nothing here uses.
target_link_options(miniapp_flags INTERFACE $<$<PLATFORM_ID:Linux>:-Wl,--gc-sections>)

add_library(miniapp_warnings INTERFACE)
target_compile_options(miniapp_warnings INTERFACE -Wall -Wextra -Wconversion $<$<BOOL:${MINIAPP_WERROR}>:-Werror>)

# A CUDA build does no arithmetic on the host, and often runs on another machine than built it.
if(MINIAPP_NATIVE AND NOT MINIAPP_BACKEND STREQUAL CUDA)
  target_compile_options(miniapp_flags INTERFACE -march=native)
endif()

if(MINIAPP_CHECKED)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_definitions(miniapp_flags INTERFACE KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK _GLIBCXX_ASSERTIONS)
  target_compile_options(miniapp_flags INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(miniapp_flags INTERFACE ${sanitizers})
endif()
