# The package `miniapp`. It is put together in this folder of the build, where the tests import it, and pip installs it.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/miniapp)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
set(is_unity ${CMAKE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD OFF)  # These two are for nanobind's own sources, which are not ours to merge or to lint.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
nanobind_add_module(miniapp_python NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN miniapp ${sources})
target_link_libraries(miniapp_python PRIVATE miniapp_pipeline miniapp_warnings)
# Kokkos and the layers stay private, so that they cannot clash with another module's.
target_link_options(miniapp_python PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(miniapp_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH_USE_LINK_PATH ON UNITY_BUILD ${is_unity} EXPORT_COMPILE_COMMANDS ON)

file(GLOB modules CONFIGURE_DEPENDS miniapp/*.py miniapp/*.pyi miniapp/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

add_custom_command(OUTPUT ${package}/__init__.pyi
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${package}
  DEPENDS miniapp_python write_stubs.py miniapp/_declarations.py)
add_custom_target(miniapp_python_stubs ALL DEPENDS ${package}/__init__.pyi)

if(SKBUILD)
  install(TARGETS miniapp_python LIBRARY DESTINATION miniapp)
  install(FILES ${modules} ${package}/__init__.pyi DESTINATION miniapp)
  install(TARGETS miniapp RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
