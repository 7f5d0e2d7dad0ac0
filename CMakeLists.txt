cmake_minimum_required(VERSION 3.21)
project(dbweir VERSION 0.1.0 LANGUAGES C CXX)

option(DBWEIR_TESTS "Build the unit tests and the programs that tests use" OFF)
option(DBWEIR_WERROR "Treat compiler warnings as errors" OFF)
set(DBWEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
# Assertions stay on in every build: stopping is better than writing a wrong row.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g")

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 DBWEIR_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-missing-field-initializers
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wstrict-prototypes>")
if(DBWEIR_WERROR)
  add_compile_options(-Werror)
endif()
if(DBWEIR_SANITIZE)
  add_compile_options(-O1 -fsanitize=${DBWEIR_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DBWEIR_SANITIZE})
endif()

if(CMAKE_BUILD_TYPE STREQUAL "Release")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS IMPORTED_TARGET libmariadb libpq libdeflate libxxhash libzstd sqlite3 yajl zlib)
if(NOT LIBS_FOUND)
  message(FATAL_ERROR "A library is missing. Run `make setup` to install what the build needs.")
endif()

add_library(dbweir_core STATIC)
target_include_directories(dbweir_core PUBLIC src)
target_link_libraries(dbweir_core PUBLIC PkgConfig::LIBS Threads::Threads m)

add_executable(dbweir src/cli/main.c)
target_link_libraries(dbweir PRIVATE dbweir_core)
install(TARGETS dbweir)

if(DBWEIR_TESTS)
  enable_testing()
endif()

# A part adds its own libraries, targets and tests. One that is switched off takes its files out of
# core_sources.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/main\\.c$")
file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
target_sources(dbweir_core PRIVATE ${core_sources})

if(DBWEIR_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

  # tests/unit/base/test_buf.c becomes the test base_test_buf.
  file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests/unit
       tests/unit/test_*.c)
  foreach(source IN LISTS unit_tests)
    string(REGEX REPLACE "\\.c$" "" name ${source})
    string(REPLACE "/" "_" name ${name})
    add_executable(${name} tests/unit/${source})
    target_include_directories(${name} PRIVATE tests/unit)
    target_link_libraries(${name} PRIVATE dbweir_core PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/unit)
  endforeach()

  # Small programs through which end-to-end tests compare one module with a real server.
  file(GLOB probes CONFIGURE_DEPENDS tests/probes/*.c)
  foreach(source IN LISTS probes)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE dbweir_core)
  endforeach()
endif()
