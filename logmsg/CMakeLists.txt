cmake_minimum_required(VERSION 3.20)
# The version is that of the original package, which find_package(oblogmsg 3) asks for.
project(oblogmsg VERSION 3.2.1 LANGUAGES C CXX)

option(INSTALL_OBLOGMSG "Install the libraries, their headers and the CMake package" ON)
option(OBLOGMSG_CASE_SENSITIVE "Look columns, tables and databases up by their exact names" ON)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

add_library(oblogmsg_objects OBJECT
            src/crc.c src/describe.c src/meta.c src/parse.c src/schema.c src/write.c
            src/switches.cpp)
target_include_directories(oblogmsg_objects PRIVATE include)
target_compile_options(oblogmsg_objects PRIVATE -fno-semantic-interposition)
set_target_properties(oblogmsg_objects PROPERTIES
                      C_STANDARD 11 CXX_STANDARD 11 C_VISIBILITY_PRESET hidden
                      POSITION_INDEPENDENT_CODE ON)

foreach(kind shared static)
  string(TOUPPER ${kind} type)
  add_library(oblogmsg_${kind} ${type} $<TARGET_OBJECTS:oblogmsg_objects>)
  add_library(oceanbase::oblogmsg_${kind} ALIAS oblogmsg_${kind})
  set_target_properties(oblogmsg_${kind} PROPERTIES OUTPUT_NAME oblogmsg LINKER_LANGUAGE C)
  target_include_directories(oblogmsg_${kind} INTERFACE
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/oblogmsg>
                             $<INSTALL_INTERFACE:include> $<INSTALL_INTERFACE:include/oblogmsg>)
  if(NOT OBLOGMSG_CASE_SENSITIVE)
    target_compile_definitions(oblogmsg_${kind} INTERFACE OBLOGMSG_IGNORE_CASE)
  endif()
endforeach()

if(INSTALL_OBLOGMSG)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(oblogmsgConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS oblogmsg_shared oblogmsg_static EXPORT oblogmsg DESTINATION lib)
  install(DIRECTORY include/oblogmsg DESTINATION include)
  install(EXPORT oblogmsg NAMESPACE oceanbase:: FILE oblogmsgConfig.cmake
          DESTINATION lib/cmake/oblogmsg)
  install(FILES ${PROJECT_BINARY_DIR}/oblogmsgConfigVersion.cmake DESTINATION lib/cmake/oblogmsg)
endif()
