// A number's bytes must last as they do in C. The status says whether they did.
#include <faro.h>

#include <thread>

static bool is(faro_bytes bytes, int64_t number)
{
    return faro_as_long(bytes) == number;
}

static const faro_bytes seven = faro_long(7);

static bool outlasts_a_long_loop()
{
    faro_bytes outer = faro_long(-123456789);
    for (int64_t i = 0; i < 3000000; i++) {
        faro_bytes inner = faro_long(i);
        if (!is(inner, i) || faro_compare(faro_long(i), faro_long(i + 1)) >= 0)
            return false;
    }
    return is(outer, -123456789);
}

// Compilers like to inline such a function into itself.
static bool outlasts_recursion(int64_t node)
{
    faro_bytes own = faro_long(node);
    if (node < 5000 && !(outlasts_recursion(2 * node) && outlasts_recursion(2 * node + 1)))
        return false;
    return is(own, node);
}

// And to make a loop of this one.
static bool outlasts_a_tail_call(faro_bytes parent, int64_t depth)
{
    faro_bytes own = faro_long(depth + 1);
    if (!is(parent, depth))
        return false;
    return depth == 1000 ? true : outlasts_a_tail_call(own, depth + 1);
}

int main()
{
    bool in_thread = false;
    std::thread other([&] { in_thread = outlasts_a_long_loop(); });
    bool here = outlasts_a_long_loop();
    other.join();
    return !(here && in_thread && outlasts_recursion(1) && outlasts_a_tail_call(faro_long(0), 0) &&
             is(seven, 7) && faro_as_double(faro_double(0.5)) == 0.5);
}
