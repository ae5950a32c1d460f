find_package(SQLite3 REQUIRED)

convrig_library(store convrig_core SQLite::SQLite3)
