/* What makes the same API work from C++20 on. docs/jobs.md is the guide; no name that is new here
 * is for jobs to use. */
#ifndef FARO_CXX_H
#define FARO_CXX_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- C++ ----
 *
 * From C++20 on, all of the above works as in C. An exception that leaves a callback fails the
 * attempt. In a coroutine, what faro_long and faro_double give lasts only until it suspends. */

/* These two are for FARO_JOB alone. A guard runs call(context), and passes what that throws to
 * faro_caught, whose task is NULL for a callback that has none. */
typedef void faro_guard(faro_task *task, const char *callback, void (*call)(void *), void *context);
FARO_API void faro_register_guard(faro_guard *guard);
FARO_API void faro_caught(faro_task *task, const char *callback, const char *type,
                          const char *message);

#ifdef __cplusplus
}

/* Those of core.h are made of C's compound literals and tentative definitions. */
#undef FARO_EMPTY
#undef faro_long
#undef faro_double
#undef FARO_PARAMETERS
#undef FARO_NO_PARAMETERS
#undef FARO_JOB
#define FARO_EMPTY (faro_bytes{"", 0})

#if __cplusplus <= 201703L
#define FARO_JOB(...) static_assert(false, "FARO_JOB needs C++20: compile with -std=c++20")
#else
extern "C++" {
#include <cstdint>
#include <cstdlib>
#include <cxxabi.h>
#include <deque>
#include <exception>
#include <string>
#include <type_traits>
#include <typeinfo>

/* ---- Numbers ---- */

namespace faro_cxx
{

/* In C, a number's bytes last to the end of the block. A temporary in C++ ends with its statement.
 * So each place in the source that makes a number keeps a room for each call of its function that
 * is under way, and tells those calls apart by their frames on the stack, which grows downward. */
struct room {
    std::uintptr_t frame;
    char bytes[FARO_NUMBER_SIZE];
};

template <class Place> char *room_at(Place, void *frame)
{
    static thread_local std::deque<room> rooms;
    auto address = reinterpret_cast<std::uintptr_t>(frame);
    while (!rooms.empty() && rooms.back().frame < address)
        rooms.pop_back();
    if (rooms.empty() || rooms.back().frame != address)
        rooms.push_back({address, {}});
    return rooms.back().bytes;
}

/* A function that might call alloca is neither inlined nor left by a tail call, so no two calls
 * under way share a frame. */
inline volatile std::size_t never = 0;

} // namespace faro_cxx

#define FARO_ROOM                                                                                  \
    faro_cxx::room_at([] {}, faro_cxx::never ? __builtin_alloca(faro_cxx::never % 64 + 1)          \
                                             : __builtin_frame_address(0))
#define faro_long(...) faro_encode_long(FARO_ROOM, (__VA_ARGS__))
#define faro_double(...) faro_encode_double(FARO_ROOM, (__VA_ARGS__))

/* ---- Exceptions, which must not unwind through Faro's own functions ---- */

/* Unnamed, since a program's files need not agree on -fno-exceptions. */
namespace faro_cxx
{
namespace
{

#ifdef __cpp_exceptions
[[gnu::cold]] inline void report_exception(faro_task *task, const char *callback) noexcept
{
    const std::type_info *type = abi::__cxa_current_exception_type();
    char *readable = type ? abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr) : nullptr;
    const char *name = readable ? readable : "an exception";
    try {
        throw;
    } catch (const std::exception &exception) {
        faro_caught(task, callback, name, exception.what());
    } catch (const std::string &message) {
        faro_caught(task, callback, "std::string", message.c_str());
    } catch (const char *message) {
        faro_caught(task, callback, name, message ? message : "");
    } catch (...) {
        faro_caught(task, callback, name, "");
    }
    std::free(readable);
}

inline void guard(faro_task *task, const char *callback, void (*call)(void *),
                  void *context) noexcept
{
    try {
        call(context);
    } catch (...) {
        report_exception(task, callback);
    }
}

/* The task has failed, whatever this returns. With 0, a sort finds its keys in order and ends. */
template <class Result, class First, class... Rest>
Result guarded(const char *name, Result (*callback)(First, Rest...), First first,
               Rest... rest) noexcept
{
    try {
        return callback(first, rest...);
    } catch (...) {
        if constexpr (std::is_same_v<First, faro_task *>)
            report_exception(first, name);
        else
            report_exception(nullptr, name);
        return Result{};
    }
}

/* The engine knows these by their addresses. */
template <class Callback> bool is_ready_made(Callback callback)
{
    if constexpr (std::is_same_v<Callback, decltype(&faro_sum)>)
        return callback == faro_sum || callback == faro_min || callback == faro_max;
    else
        return false;
}

template <const faro_job &own> void guard_callbacks(faro_job &job)
{
#define FARO_GUARD(field)                                                                          \
    if (job.field && !is_ready_made(job.field))                                                    \
    job.field = [](auto... arguments) { return guarded(#field, own.field, arguments...); }
    FARO_GUARD(map);
    FARO_GUARD(map_batch);
    FARO_GUARD(map_slab);
    FARO_GUARD(combine);
    FARO_GUARD(reduce);
    FARO_GUARD(check);
    FARO_GUARD(map_setup);
    FARO_GUARD(map_cleanup);
    FARO_GUARD(reduce_setup);
    FARO_GUARD(reduce_cleanup);
    FARO_GUARD(partition);
    FARO_GUARD(compare);
    FARO_GUARD(group);
    FARO_GUARD(read);
    FARO_GUARD(write);
    FARO_GUARD(drive);
    FARO_GUARD(needs_one_reducer);
#undef FARO_GUARD
    faro_register_guard(guard);
}
#endif

template <const faro_job &own> bool register_job()
{
    static faro_job job = own;
#ifdef __cpp_exceptions
    guard_callbacks<own>(job);
#endif
    faro_register(&job);
    return true;
}

} // namespace
} // namespace faro_cxx
}

/* ---- Defining a job ---- */

// clang-format off
#define FARO_PARAMETERS(...)                                                                       \
    ([]() -> const faro_parameter * {                                                              \
        _Pragma("GCC diagnostic push")                                                             \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                         \
        static const faro_parameter faro_parameters[] = {__VA_ARGS__, {}};                         \
        _Pragma("GCC diagnostic pop")                                                              \
        return faro_parameters;                                                                    \
    }())
#define FARO_NO_PARAMETERS FARO_PARAMETERS({})

/* C++ takes designators only in the order of declaration, so each becomes an assignment. */
#define FARO_JOB(job_name, ...)                                                                    \
    static const faro_job faro_job_##job_name = [] {                                               \
        faro_job faro_defined{};                                                                   \
        faro_defined.abi_version = FARO_ABI_VERSION;                                               \
        faro_defined.size = sizeof(faro_job);                                                      \
        faro_defined.name = #job_name;                                                             \
        FARO_SCAN_64(FARO_SET_ALL(__VA_ARGS__))                                                    \
        return faro_defined;                                                                       \
    }();                                                                                           \
    [[maybe_unused]] static const bool faro_register_##job_name =                                  \
        faro_cxx::register_job<faro_job_##job_name>()

/* A macro cannot call itself, so each scan sets one more field. */
#define FARO_SET_ALL(...) __VA_OPT__(FARO_SET(__VA_ARGS__))
#define FARO_SET(field, ...) faro_defined field; /* A lambda with commas needs parentheses. */     \
    __VA_OPT__(FARO_SET_LATER FARO_CALL (__VA_ARGS__))
#define FARO_SET_LATER() FARO_SET
#define FARO_CALL ()
#define FARO_SCAN_64(...) FARO_SCAN_16(FARO_SCAN_16(FARO_SCAN_16(FARO_SCAN_16(__VA_ARGS__))))
#define FARO_SCAN_16(...) FARO_SCAN_4(FARO_SCAN_4(FARO_SCAN_4(FARO_SCAN_4(__VA_ARGS__))))
#define FARO_SCAN_4(...) FARO_SCAN(FARO_SCAN(FARO_SCAN(FARO_SCAN(__VA_ARGS__))))
#define FARO_SCAN(...) __VA_ARGS__
// clang-format on

#endif
#endif

#endif
