add_subdirectory(loader)
add_subdirectory(plan)
add_subdirectory(dispatch)
