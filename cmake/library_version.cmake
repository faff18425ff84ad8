# Before 1.0, each minor version may change the ABI.
list(TRANSFORM millrace_adapters PREPEND millrace_ OUTPUT_VARIABLE adapter_targets)
set_target_properties(millrace ${adapter_targets} PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
