# src/mysql/server/greeting.c says why it needs this function, which no header declares.
include(CheckFunctionExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::LIBS)
check_function_exists(ma_pvio_register_callback DBWEIR_HAS_PVIO_CALLBACK)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT DBWEIR_HAS_PVIO_CALLBACK)
  unset(DBWEIR_HAS_PVIO_CALLBACK CACHE)
  message(FATAL_ERROR "This libmariadb does not export ma_pvio_register_callback, without which "
                      "ssl-mode=require could send a password in plain text. Build against "
                      "MariaDB Connector/C 3.3.")
endif()
