# Under pip nobody has run scripts/build, so this does its set-up. It comes before project(), which needs a compiler.
set(setup_options -DBUILD_TESTING=OFF -DMINIAPP_PYTHON_MODULE=ON)
foreach(name MINIAPP_FFT MINIAPP_GDAL MINIAPP_NETCDF MINIAPP_SLEEF CMAKE_PREFIX_PATH Kokkos_ROOT KokkosKernels_ROOT
    Python_EXECUTABLE)
  if(DEFINED ${name})
    string(REPLACE ";" "\\;" value "${${name}}")
    list(APPEND setup_options "-D${name}=${value}")
  endif()
endforeach()
execute_process(COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/scripts/setup ${MINIAPP_BACKEND} ${setup_options}
  RESULT_VARIABLE status ERROR_VARIABLE complaint)
if(NOT status EQUAL 0)
  message(NOTICE "${complaint}")
  message(FATAL_ERROR "Something that miniapp needs could not be installed. Do what is said above, and run pip again.")
endif()
