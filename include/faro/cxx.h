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
 * attempt. faro_long and faro_double give an object that holds its bytes: pass it to Faro, or keep
 * it in a variable declared as auto. */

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
#include <cstdlib>
#include <cxxabi.h>
#include <exception>
#include <string>
#include <type_traits>
#include <typeinfo>

/* ---- Numbers ---- */

namespace faro_cxx
{

/* An expression in C++ cannot make room that lasts to the end of the block, as one in C does. So a
 * number holds its bytes, and only one that has a name converts to faro_bytes. */
struct number {
    char data[FARO_NUMBER_SIZE];
    size_t size;

    operator faro_bytes() const &
    {
        return {data, size};
    }
    template <bool has_a_name = false> operator faro_bytes() const &&
    {
        static_assert(has_a_name, "these bytes would not outlive the statement: write "
                                  "'auto key = faro_long(n);' first, and then use 'key'");
        return {};
    }
};

template <class Value> number encoded(faro_bytes (*encode)(char *, Value), Value value)
{
    number result{};
    result.size = encode(result.data, value).size;
    return result;
}

inline number from_long(int64_t value)
{
    return encoded(faro_encode_long, value);
}

inline number from_double(double value)
{
    return encoded(faro_encode_double, value);
}

template <class Bytes> faro_bytes lent(const Bytes &bytes)
{
    return bytes;
}

template <class... Types>
concept has_number = (std::is_same_v<Types, number> || ...);

} // namespace faro_cxx

#define faro_long(...) faro_cxx::from_long(__VA_ARGS__)
#define faro_double(...) faro_cxx::from_double(__VA_ARGS__)

/* These functions are done with their arguments when they return, so a number needs no name. */
struct faro_index;
// clang-format off
#define FARO_TAKES_NUMBERS(function, parameters, arguments)                                        \
    template <class A = faro_bytes, class B = faro_bytes, class C = faro_bytes>                    \
        requires faro_cxx::has_number<A, B, C>                                                     \
    auto function parameters { using faro_cxx::lent; return function arguments; }
FARO_TAKES_NUMBERS(faro_as_long, (const A &a), (lent(a)))
FARO_TAKES_NUMBERS(faro_as_double, (const A &a), (lent(a)))
FARO_TAKES_NUMBERS(faro_compare, (const A &a, const B &b), (lent(a), lent(b)))
FARO_TAKES_NUMBERS(faro_emit, (faro_task *t, const A &a, const B &b), (t, lent(a), lent(b)))
FARO_TAKES_NUMBERS(faro_emit_long, (faro_task *t, const A &a, int64_t n), (t, lent(a), n))
FARO_TAKES_NUMBERS(faro_emit_double, (faro_task *t, const A &a, double x), (t, lent(a), x))
FARO_TAKES_NUMBERS(faro_emit_to, (faro_task *t, const A &a, const B &b, const C &c),
                   (t, lent(a), lent(b), lent(c)))
FARO_TAKES_NUMBERS(faro_pair, (faro_task *t, const A &a, const B &b), (t, lent(a), lent(b)))
FARO_TAKES_NUMBERS(faro_hold, (faro_task *t, const A &a), (t, lent(a)))
FARO_TAKES_NUMBERS(faro_lookup, (faro_task *t, const char *path, const A &a, faro_bytes *value),
                   (t, path, lent(a), value))
FARO_TAKES_NUMBERS(faro_map, (faro_task *t, const A &a, const B &b), (t, lent(a), lent(b)))
FARO_TAKES_NUMBERS(faro_write, (faro_task *t, const A &a), (t, lent(a)))
FARO_TAKES_NUMBERS(faro_encode_writable, (char *to, const char *name, const A &a),
                   (to, name, lent(a)))
FARO_TAKES_NUMBERS(faro_put, (faro_task *t, const A &a), (t, lent(a)))
FARO_TAKES_NUMBERS(faro_share, (faro_task *t, const A &a), (t, lent(a)))
FARO_TAKES_NUMBERS(faro_index_add, (faro_task *t, faro_index *index, const A &a, const B &b),
                   (t, index, lent(a), lent(b)))
FARO_TAKES_NUMBERS(faro_index_find, (faro_task *t, faro_index *index, const A &a),
                   (t, index, lent(a)))
#undef FARO_TAKES_NUMBERS
// clang-format on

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
