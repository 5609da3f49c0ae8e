# The C++ library: one archive of this folder and of the layers below it. Users link it as miniapp::miniapp.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(miniapp_library_objects OBJECT ${sources})
target_link_libraries(miniapp_library_objects PRIVATE miniapp_ops miniapp_warnings Kokkos::kokkos
  $<$<NOT:$<BOOL:${MINIAPP_GPU}>>:miniapp_light_optimisation>)  # nvcc takes only one level of optimisation.

add_library(miniapp_library STATIC)
add_library(miniapp::miniapp ALIAS miniapp_library)
set_target_properties(miniapp_library PROPERTIES OUTPUT_NAME miniapp EXPORT_NAME miniapp
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(part ${kernel_groups} miniapp_device miniapp_core miniapp_expression miniapp_ops miniapp_library_objects)
  target_sources(miniapp_library PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()

# A user sees only the public headers, also where the source is a subdirectory of their project.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/miniapp ${PROJECT_BINARY_DIR}/include/miniapp SYMBOLIC)
target_include_directories(miniapp_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(miniapp_library INTERFACE MINIAPP_BACKEND_${MINIAPP_BACKEND})
target_compile_features(miniapp_library INTERFACE cxx_std_17)
target_link_libraries(miniapp_library PUBLIC Kokkos::kokkos
  PRIVATE Kokkos::kokkoskernels fmt::fmt ${fft_libraries} ${sleef_LINK_LIBRARIES} ${UDUNITS2_LIBRARY})
get_target_property(link_options miniapp_flags INTERFACE_LINK_OPTIONS)
target_link_options(miniapp_library INTERFACE ${link_options})
