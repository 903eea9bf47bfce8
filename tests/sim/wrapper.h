/* Begins the function that the linker's --wrap puts in another's place. That is then __real_NAME.
 */
#ifndef FARO_SIM_WRAPPER_H
#define FARO_SIM_WRAPPER_H

#define WRAPPER(type, name, ...)                                                                   \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

#endif
