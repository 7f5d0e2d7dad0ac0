# Builds against an installed dbweir:
#
#   cmake -S examples -B /tmp/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build /tmp/examples
cmake_minimum_required(VERSION 3.21)
project(dbweir_examples LANGUAGES C)

find_package(dbweir 0.1 REQUIRED)
find_package(SQLite3 REQUIRED)

add_executable(listen listen.c)
target_link_libraries(listen PRIVATE dbweir::dbweir)

add_executable(rows rows.c)
target_link_libraries(rows PRIVATE dbweir::static)

foreach(plugin lines_source sqlite_sink redact_transform)
  add_library(${plugin} MODULE plugins/${plugin}.c)
  set_target_properties(${plugin} PROPERTIES PREFIX "")
  target_link_libraries(${plugin} PRIVATE dbweir::plugin)
endforeach()
target_link_libraries(sqlite_sink PRIVATE SQLite::SQLite3)
