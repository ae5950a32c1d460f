find_package(SQLite3 REQUIRED)

convrig_library(store convrig_formats SQLite::SQLite3)
