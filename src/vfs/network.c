#include "vfs/network.h"

#include "base/buffer.h"
#include "base/hash.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

uint64_t this_host(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return (uint32_t)hash_bytes(faro_text(name));
}

bool is_on_network(const char *path)
{
    enum { LUSTRE = 0x0bd00bd0, GPFS = 0x47504653, BEEGFS = 0x19830326, CEPH = 0x00c36400 };
    const uint32_t panfs = 0xaad7aaea, cifs = 0xff534d42, smb2 = 0xfe534d42;
    const uint32_t networked[] = {NFS_SUPER_MAGIC, LUSTRE, GPFS, BEEGFS, CEPH, panfs, cifs, smb2};
    struct statfs status = {0};
    statfs(path, &status);
    for (size_t i = 0; i < COUNT_OF(networked); i++)
        if ((uint32_t)status.f_type == networked[i])
            return true;
    return false;
}
