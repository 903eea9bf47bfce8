/* An interpreter may bring its own xxHash, and conda's lacks the functions that choose their vector
 * code at run time. In the extension, these stand in for them. The hashes are the same. */
#include <xxhash.h>

XXH64_hash_t XXH3_64bits_dispatch(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

XXH64_hash_t XXH3_64bits_withSeed_dispatch(const void *data, size_t size, XXH64_hash_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

XXH_errorcode XXH3_64bits_update_dispatch(XXH3_state_t *state, const void *data, size_t size)
{
    return XXH3_64bits_update(state, data, size);
}
