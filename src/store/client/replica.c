#include "store/client/replica.h"

#include "base/crc32c.h"
#include "base/system/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define REPLICA_VERSION 1
#define MAGIC "FAROBLK\n"
#define SUM_SIZE sizeof(uint32_t)

/* The footer is the magic, the block's id, its size, and the version with a CRC32C above it. */
enum { AT_BLOCK = 8, AT_SIZE = 16, AT_VERSION = 24, AT_CHECK = 28, FOOTER_SIZE = 32 };

static void make_footer(char footer[FOOTER_SIZE], uint64_t block, uint64_t size)
{
    memcpy(footer, MAGIC, sizeof MAGIC - 1);
    store64(footer + AT_BLOCK, block);
    store64(footer + AT_SIZE, size);
    store64(footer + AT_VERSION, REPLICA_VERSION);
    store64(footer + AT_VERSION, REPLICA_VERSION | (uint64_t)crc32c(0, footer, AT_CHECK) << 32);
}

void replica_add_sums(struct buffer *sums, faro_bytes bytes)
{
    void *room = buffer_extend(sums, divide_up(bytes.size, CRC32C_PAGE) * SUM_SIZE);
    if (room)
        crc32c_pages(bytes.data, bytes.size, room);
}

void replica_append_trailer(struct buffer *to, const struct buffer *sums, uint64_t block,
                            uint64_t size)
{
    char footer[FOOTER_SIZE];
    make_footer(footer, block, size);
    buffer_append(to, sums->data, sums->size);
    buffer_append(to, footer, sizeof footer);
    to->failed |= sums->failed;
}

static int damaged(struct error *error, const char *how)
{
    error_set(error, "%s", how);
    errno = EBADMSG;
    return -1;
}

static int check_footer(struct replica_file *replica, uint64_t block, struct error *error)
{
    struct stat status;
    char footer[FOOTER_SIZE], expected[FOOTER_SIZE];
    if (fstat(replica->fd, &status))
        return error_system(error, "cannot read the replica");
    if (status.st_size < FOOTER_SIZE)
        return damaged(error, "the replica is cut short");
    uint64_t footer_at = (uint64_t)status.st_size - FOOTER_SIZE;
    if (read_all_at(replica->fd, footer, sizeof footer, footer_at))
        return error_system(error, "cannot read the replica");
    replica->size = load64(footer + AT_SIZE);
    make_footer(expected, block, replica->size);
    if (memcmp(footer, expected, sizeof footer) != 0 || replica->size > footer_at ||
        replica->size + divide_up(replica->size, CRC32C_PAGE) * SUM_SIZE != footer_at)
        return damaged(error, "the replica is cut short, or its footer is damaged");
    return 0;
}

/* As replica_open, but takes a descriptor, also if it fails. */
static int replica_adopt(struct replica_file *replica, int fd, uint64_t block, uint64_t size,
                         struct error *error)
{
    replica->fd = fd;
    replica->first_sum = replica->sum_count = 0;
    if (!check_footer(replica, block, error) &&
        (replica->size >= size || !damaged(error, "the replica is shorter than its block")))
        return 0;
    replica_close(replica);
    return -1;
}

int replica_open(struct replica_file *replica, const char *volume, uint64_t block, uint64_t size,
                 struct error *error)
{
    char path[PATH_MAX + 1];
    snprintf(path, sizeof path, "%s/" REPLICA_DIRECTORY "/" BLOCK_NAME_FORMAT, volume, block);
    replica->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (replica->fd < 0)
        return error_system(error, "cannot open the replica");
    return replica_adopt(replica, replica->fd, block, size, error);
}

void replica_close(struct replica_file *replica)
{
    int cause = errno;
    if (replica->fd >= 0)
        close(replica->fd);
    replica->fd = -1;
    errno = cause;
}

static int load_sums(struct replica_file *replica, uint64_t first, uint64_t count)
{
    if (first >= replica->first_sum && first + count <= replica->first_sum + replica->sum_count)
        return 0;
    count = MIN(COUNT_OF(replica->sums), divide_up(replica->size, CRC32C_PAGE) - first);
    replica->sum_count = 0;
    if (read_all_at(replica->fd, replica->sums, count * SUM_SIZE, replica->size + first * SUM_SIZE))
        return -1;
    replica->first_sum = first;
    replica->sum_count = count;
    return 0;
}

/* Few enough that they are still in the cache when they are summed. */
#define PAGES_AT_ONCE 64

/* The range starts a page, and ends one or the replica. */
static int read_pages(struct replica_file *replica, char *data, size_t size, uint64_t offset,
                      struct error *error)
{
    uint32_t sums[PAGES_AT_ONCE];
    uint64_t first = offset / CRC32C_PAGE, count = divide_up(size, CRC32C_PAGE);
    if (load_sums(replica, first, count) || read_all_at(replica->fd, data, size, offset))
        return error_system(error, "cannot read the replica");
    crc32c_pages(data, size, sums);
    if (memcmp(sums, replica->sums + (first - replica->first_sum), count * SUM_SIZE) != 0)
        return damaged(error, "the replica does not match its checksums");
    return 0;
}

int replica_read(struct replica_file *replica, void *data, size_t size, uint64_t offset,
                 struct error *error)
{
    if (offset > replica->size || size > replica->size - offset)
        return damaged(error, "the replica is shorter than its block");
    for (char *to = data; size;) {
        size_t skipped = offset % CRC32C_PAGE, taken;
        if (skipped || size < CRC32C_PAGE) {
            char page[CRC32C_PAGE];
            uint64_t start = offset - skipped;
            taken = MIN(size, CRC32C_PAGE - skipped);
            if (read_pages(replica, page, MIN(CRC32C_PAGE, replica->size - start), start, error))
                return -1;
            memcpy(to, page + skipped, taken);
        } else {
            taken = MIN(size / CRC32C_PAGE, PAGES_AT_ONCE) * CRC32C_PAGE;
            if (read_pages(replica, to, taken, offset, error))
                return -1;
        }
        to += taken;
        offset += taken;
        size -= taken;
    }
    return 0;
}

bool replica_is_to_blame(int code)
{
    return code == EBADMSG || code == EIO || code == ENOENT || code == ENODATA || code == EISDIR;
}
