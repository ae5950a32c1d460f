add_subdirectory(store)
add_subdirectory(compare)
add_subdirectory(report)
