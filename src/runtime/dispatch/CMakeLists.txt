# lib/convrig/dispatch.so lives inside the user's process, so it keeps only the code that it calls, and shows none of it.
add_library(convrig_dispatch MODULE)
convrig_folder_sources(convrig_dispatch)
set_target_properties(convrig_dispatch PROPERTIES PREFIX "" OUTPUT_NAME dispatch)
target_link_libraries(convrig_dispatch PRIVATE convrig_plan convrig_loader convrig_formats)
target_link_options(convrig_dispatch PRIVATE LINKER:--gc-sections,--as-needed,--exclude-libs,ALL)
