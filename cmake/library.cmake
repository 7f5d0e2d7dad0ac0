# libdbweir, shared and static, with its headers, CMake package and pkg-config file.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

option(DBWEIR_LIBRARY "Build libdbweir" ON)
target_include_directories(dbweir_core PUBLIC include)
install(DIRECTORY include/dbweir TYPE INCLUDE)

# Sets `out` to the linker flags for all that the core needs.
function(dbweir_core_link_flags out)
  get_target_property(needed dbweir_core LINK_LIBRARIES)
  set(flags "")
  while(needed)
    list(POP_FRONT needed item)
    if(TARGET ${item})
      get_target_property(more ${item} INTERFACE_LINK_LIBRARIES)
      if(more)
        list(PREPEND needed ${more})
      endif()
    elseif(IS_ABSOLUTE ${item})
      cmake_path(GET item PARENT_PATH dir)
      cmake_path(GET item FILENAME name)
      string(REGEX REPLACE "^lib(.*)\\.(so|a)$" "-l\\1" name ${name})
      if(NOT dir IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND flags -L${dir})
      endif()
      list(APPEND flags ${name})
    elseif(item MATCHES "^-")
      list(APPEND flags ${item})
    elseif(item MATCHES "^[A-Za-z0-9_+.-]+$")
      list(APPEND flags -l${item})
    endif()
  endwhile()
  list(APPEND flags -lstdc++ -pthread)
  list(REMOVE_DUPLICATES flags)
  set(${out} ${flags} PARENT_SCOPE)
endfunction()

# It runs once the other parts have added their libraries.
function(dbweir_add_library)
  dbweir_core_link_flags(flags)

  # Both libraries are one object, in which all but the public names are local. So even the static
  # one cannot clash with a name of the program's.
  set(object ${PROJECT_BINARY_DIR}/libdbweir.o)
  set(optimise "")
  if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    set(optimise ${CMAKE_C_COMPILE_OPTIONS_IPO} -O2 -g -fPIC)
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
      list(APPEND optimise -flinker-output=nolto-rel)
    endif()
  endif()
  set(archives dbweir_core)
  get_target_property(needed dbweir_core LINK_LIBRARIES)
  foreach(item IN LISTS needed)
    if(TARGET ${item})
      get_target_property(type ${item} TYPE)
      if(type STREQUAL "STATIC_LIBRARY")
        list(APPEND archives ${item})
      endif()
    endif()
  endforeach()
  list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archive_files)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${optimise} -Wl,--force-group-allocation
            -Wl,-u,dbweir_open ${archive_files} -o ${object}.all
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=dbweir_* ${object}.all ${object}
    COMMAND ${CMAKE_COMMAND} -E rm ${object}.all
    DEPENDS ${archives}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(dbweir_object DEPENDS ${object})

  add_library(dbweir_shared SHARED ${object})
  add_library(dbweir_static STATIC ${object})
  set_target_properties(dbweir_shared PROPERTIES EXPORT_NAME dbweir VERSION ${PROJECT_VERSION}
                                                 SOVERSION ${PROJECT_VERSION_MAJOR})
  set_target_properties(dbweir_static PROPERTIES EXPORT_NAME static)
  target_link_options(dbweir_shared PRIVATE -Wl,--as-needed -Wl,-z,nodelete)
  target_link_libraries(dbweir_shared PRIVATE ${flags})
  target_link_libraries(dbweir_static INTERFACE ${flags})
  add_library(dbweir_headers INTERFACE)
  set_target_properties(dbweir_headers PROPERTIES EXPORT_NAME plugin)
  foreach(target dbweir_shared dbweir_static)
    add_dependencies(${target} dbweir_object)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME dbweir LINKER_LANGUAGE C
                                               INTERPROCEDURAL_OPTIMIZATION OFF)
  endforeach()

  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dbweir)
  install(TARGETS dbweir_shared dbweir_static dbweir_headers EXPORT dbweir
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT dbweir NAMESPACE dbweir:: FILE dbweir-config.cmake DESTINATION ${package_dir})
  write_basic_package_version_file(dbweir-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/dbweir-config-version.cmake DESTINATION ${package_dir})

  # Its paths start at the file itself, so the prefix can be chosen when it is installed.
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(JOIN flags " " private_flags)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in dbweir.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/dbweir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

if(DBWEIR_LIBRARY)
  cmake_language(DEFER CALL dbweir_add_library)
endif()
