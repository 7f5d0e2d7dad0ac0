# Job files and plug-ins.
pkg_check_modules(YAML IMPORTED_TARGET yaml-0.1)
if(NOT YAML_FOUND)
  message(FATAL_ERROR "libyaml is missing. Run `make setup` to install what the build needs.")
endif()
target_link_libraries(dbweir_core PUBLIC PkgConfig::YAML ${CMAKE_DL_LIBS})
