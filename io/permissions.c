#include "io/permissions.h"

#include "base/buffer.h"

#include <endian.h>
#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char ACCESS_LIST[] = "system.posix_acl_access";
static const char NFS_ACCESS_LIST[] = "system.nfs4_acl";
constexpr int GROUP_SHIFT = 3;

static bool is_refusal(int code)
{
    return code == EPERM || code == EACCES || code == EOPNOTSUPP || code == ENOSYS;
}

/* The value is left empty, with `is_found` false, if the file has none that this user may read. */
static status read_attribute(const char *path, const char *name, buffer *value, bool *is_found, error *err)
{
    value->bytes = 0;
    if (!buffer_reserve(value, XATTR_SIZE_MAX))
        return error_no_memory(err);
    ssize_t bytes = getxattr(path, name, value->data, XATTR_SIZE_MAX);
    *is_found = bytes >= 0;
    if (!*is_found && errno != ENODATA && errno != ENOENT && !is_refusal(errno))
        return error_system(err, errno, "cannot read the attribute %s of %s", name, path);
    value->bytes = *is_found ? (size_t)bytes : 0;
    return STATUS_OK;
}

static bool is_copied(const char *name, bool keeps_group)
{
    /* The last three vouch for the old contents. */
    static const char *const LEFT[] = {ACCESS_LIST, "security.capability", "security.ima", "security.evm"};
    for (size_t i = 0; i < COUNT_OF(LEFT); i++)
        if (strcmp(name, LEFT[i]) == 0)
            return false;
    return keeps_group || strcmp(name, NFS_ACCESS_LIST) != 0;
}

static status copy_attributes(int fd, const char *path, bool keeps_group, error *err)
{
    SCOPED_BUFFER names = {}, value = {};
    if (!buffer_reserve(&names, XATTR_LIST_MAX))
        return error_no_memory(err);
    const char *first = (char *)names.data;
    ssize_t bytes = listxattr(path, (char *)names.data, XATTR_LIST_MAX);
    if (bytes < 0)
        return errno == ENOENT || is_refusal(errno)
                   ? STATUS_OK
                   : error_system(err, errno, "cannot read the attributes of %s", path);
    for (const char *name = first; name < first + bytes; name += strlen(name) + 1) {
        bool is_found = false;
        if (is_copied(name, keeps_group))
            TRY(read_attribute(path, name, &value, &is_found, err));
        /* Some, such as security labels, are only the system's to set. */
        if (is_found && fsetxattr(fd, name, value.data, value.bytes, 0) != 0 && !is_refusal(errno))
            return error_system(err, errno, "cannot keep the attribute %s of %s", name, path);
    }
    return STATUS_OK;
}

/* The new group's members were among the others, and the old group's members now are. So both get only what
 * both had. With an access list the mode's group bits are its mask, and the group has an entry there. */
static mode_t narrow_for_another_group(mode_t mode, buffer *list)
{
    mode_t common = mode & (mode >> GROUP_SHIFT) & S_IRWXO;
    struct posix_acl_xattr_entry entry;
    const size_t start = sizeof(struct posix_acl_xattr_header);
    bool has_mask = false;
    for (size_t at = start; at + sizeof entry <= list->bytes; at += sizeof entry) {
        memcpy(&entry, list->data + at, sizeof entry);
        has_mask |= le16toh(entry.e_tag) == ACL_MASK;
        if (le16toh(entry.e_tag) == ACL_GROUP_OBJ || le16toh(entry.e_tag) == ACL_GROUP)
            common &= le16toh(entry.e_perm);
    }
    for (size_t at = start; at + sizeof entry <= list->bytes; at += sizeof entry) {
        memcpy(&entry, list->data + at, sizeof entry);
        if (le16toh(entry.e_tag) == ACL_GROUP_OBJ || le16toh(entry.e_tag) == ACL_OTHER)
            entry.e_perm = htole16((uint16_t)common);
        memcpy(list->data + at, &entry, sizeof entry);
    }
    mode_t group = has_mask ? mode & S_IRWXG : common << GROUP_SHIFT;
    return (mode & ~(mode_t)(S_ISGID | S_IRWXG | S_IRWXO)) | group | common;
}

status permissions_inherit(int fd, const char *path, const struct stat *facts, error *err)
{
    mode_t mode = facts->st_mode & ALLPERMS;
    struct stat own;
    bool keeps_group =
        fchown(fd, (uid_t)-1, facts->st_gid) == 0 || (fstat(fd, &own) == 0 && own.st_gid == facts->st_gid);
    TRY(copy_attributes(fd, path, keeps_group, err));

    SCOPED_BUFFER list = {};
    bool has_list = false;
    TRY(read_attribute(path, ACCESS_LIST, &list, &has_list, err));
    if (!keeps_group)
        mode = narrow_for_another_group(mode, &list);
    if (!has_list)
        fremovexattr(fd, ACCESS_LIST); /* The directory may have handed one down. */
    else if (fsetxattr(fd, ACCESS_LIST, list.data, list.bytes, 0) != 0)
        return error_system(err, errno, "cannot keep the access list of %s", path);

    if (fchown(fd, facts->st_uid, (gid_t)-1) != 0)
        mode &= ~(mode_t)S_ISUID;
    /* Some file systems have no modes to keep. */
    if (fchmod(fd, mode) != 0 && !is_refusal(errno))
        return error_system(err, errno, "cannot keep the mode of %s", path);
    return STATUS_OK;
}
