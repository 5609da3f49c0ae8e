# What `cmake --install` installs beside the library, and the .deb and tarball that the preset `package` makes.
install(TARGETS miniapp)
install(DIRECTORY inputs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/miniapp)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/miniapp)
install(FILES docs/deck.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/miniapp)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN deck.schema.json EXCLUDE)

# A program built for this very processor would crash on others, so such a build offers no package.
if(NOT MINIAPP_NATIVE)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The miniapp developers")
  set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS hdf5-filter-plugin)
  if(MINIAPP_GDAL)  # The program loads it at run time, so dpkg-shlibdeps cannot see that it is needed.
    string(REPLACE .so. "" CPACK_DEBIAN_PACKAGE_DEPENDS ${gdal_soname})
  endif()
  include(CPack)
endif()
