# The targets of tests/fuzz/: under libFuzzer, and in any test build to replay what it has found.
option(DBWEIR_FUZZ "Build the fuzzer, which needs clang" OFF)

if(DBWEIR_FUZZ)
  # tests/fuzz/libfuzzer.c says which of these reports count.
  set(options -fsanitize-recover=pointer-overflow -Wno-bitwise-instead-of-logical)
  add_compile_options(${options})
  target_compile_options(dbweir_core PRIVATE ${options})
endif()

function(dbweir_add_fuzz_program name main)
  file(GLOB targets CONFIGURE_DEPENDS tests/fuzz/targets/*.c)
  # Its own arenas take a block for each allocation, so that AddressSanitizer sees their ends.
  add_executable(${name} tests/fuzz/${main} tests/fuzz/fuzz.c tests/fuzz/consumer.c ${targets}
                 src/base/arena.c)
  target_compile_definitions(${name} PRIVATE ARENA_LARGEST_BLOCK_BYTES=0)
  target_include_directories(${name} PRIVATE tests/fuzz)
  target_link_libraries(${name} PRIVATE dbweir_core)
  foreach(function log_info log_warn log_warn_once)
    target_link_options(${name} PRIVATE LINKER:--wrap=${function},--defsym=__wrap_${function}=fuzz_log)
  endforeach()
endfunction()

function(dbweir_add_fuzzing)
  if(DBWEIR_FUZZ)
    dbweir_add_fuzz_program(fuzzer libfuzzer.c)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer
                        LINKER:--wrap=__ubsan_handle_pointer_overflow)
  endif()
  if(DBWEIR_TESTS AND DBWEIR_KAFKA AND DBWEIR_ORACLE)
    dbweir_add_fuzz_program(fuzz_replay replay.c)
    file(GLOB findings CONFIGURE_DEPENDS tests/fuzz/findings/*/*)
    foreach(path IN LISTS findings)
      string(REGEX MATCH "([^/]+)/([^/]+)$" matched ${path})
      add_test(NAME fuzz_${CMAKE_MATCH_1}_${CMAKE_MATCH_2}
               COMMAND fuzz_replay ${CMAKE_MATCH_1} ${path})
    endforeach()
  endif()
endfunction()

# It needs the options of the other parts.
cmake_language(DEFER CALL dbweir_add_fuzzing)
