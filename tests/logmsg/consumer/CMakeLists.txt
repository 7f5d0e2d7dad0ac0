# A user's project. With OBLOGMSG_SOURCE it takes the library in; otherwise it finds it installed.
cmake_minimum_required(VERSION 3.20)
project(consumer CXX)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_CXX_EXTENSIONS OFF)

if(OBLOGMSG_SOURCE)
  add_subdirectory(${OBLOGMSG_SOURCE} oblogmsg)
else()
  find_package(oblogmsg 3.2 REQUIRED)
endif()

foreach(kind shared static)
  add_executable(${kind} every_call.cpp)
  target_compile_options(${kind} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(${kind} PRIVATE oceanbase::oblogmsg_${kind})
endforeach()
