# Installs the C++ library, its headers, and the files with which find_package(miniapp) finds them.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/miniapp)

# A Kokkos that is built as a part of another project cannot be found again.
get_target_property(is_kokkos_installed Kokkos::kokkos IMPORTED)
get_target_property(are_kernels_installed Kokkos::kokkoskernels IMPORTED)
if(NOT is_kokkos_installed OR NOT are_kernels_installed)
  return()
endif()

install(TARGETS miniapp_library EXPORT miniapp_targets)
install(DIRECTORY src/miniapp TYPE INCLUDE)
install(EXPORT miniapp_targets NAMESPACE miniapp:: FILE miniappTargets.cmake DESTINATION ${package_folder})

# The Kokkos of scripts/install-kokkos lies in the checkout, which may be gone later. So a copy of it is installed.
set(kokkos_hints "${Kokkos_DIR};${KokkosKernels_DIR}")
cmake_path(IS_PREFIX own_kokkos "${Kokkos_DIR}" NORMALIZE has_own_kokkos)
if(has_own_kokkos)
  install(DIRECTORY ${own_kokkos}/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/miniapp/kokkos USE_SOURCE_PERMISSIONS
    PATTERN install-kokkos EXCLUDE)
  set(kokkos_hints "\${CMAKE_CURRENT_LIST_DIR}/../../miniapp/kokkos")
endif()

configure_file(cmake/miniappConfig.cmake.in miniappConfig.cmake @ONLY)
write_basic_package_version_file(miniappConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/miniappConfig.cmake ${PROJECT_BINARY_DIR}/miniappConfigVersion.cmake
  DESTINATION ${package_folder})
