add_subdirectory(formats)
add_subdirectory(zoo)
add_subdirectory(capture)
