#include "doors.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "holdfast/buffer.h"

#define FD_FOLDER "/proc/self/fd"
/* A mount point hides the other topics, so such a listener is the last resort. */
#define RANKS 2

union address {
    struct sockaddr any;
    struct sockaddr_storage storage;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

/* -1 at the end. */
static int next_fd(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] != '.')
            return (int)strtol(entry->d_name, NULL, 10);
    }
    return -1;
}

static int option_of(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;

    return getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 ? value : 0;
}

static bool is_wildcard(const union address *address)
{
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == htonl(INADDR_ANY)
                                             : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

/* Loopback, unless bind_interface has tied the socket to a device. */
static void replace_wildcard(int fd, union address *address, socklen_t size)
{
    const in_port_t port = address->v4.sin_port; /* Both families have it in the same place. */
    char device[IF_NAMESIZE] = "";
    socklen_t device_size = sizeof device;
    struct ifaddrs *list = NULL;

    if (address->any.sa_family == AF_INET)
        address->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else
        address->v6.sin6_addr = in6addr_loopback;
    if (getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, &device_size) != 0 ||
        device[0] == '\0' || getifaddrs(&list) != 0)
        return;
    for (const struct ifaddrs *item = list; item != NULL; item = item->ifa_next) {
        if (item->ifa_addr != NULL && item->ifa_addr->sa_family == address->any.sa_family &&
            strcmp(item->ifa_name, device) == 0)
            memcpy(address, item->ifa_addr, size);
    }
    address->v4.sin_port = port;
    freeifaddrs(list);
}

/* False unless fd is a listener that the user's choice, if any, allows. */
static bool describe(int fd, const char *mosquitto_conf, const struct hf_address *wanted,
                     struct hf_door *door)
{
    union address address = {.storage = {0}};
    socklen_t size = sizeof address;
    char host[sizeof address.local.sun_path + 1] = "";
    struct hf_address bound = {.host = host};

    if (!option_of(fd, SO_ACCEPTCONN) || getsockname(fd, &address.any, &size) != 0)
        return false;
    const bool local = address.any.sa_family == AF_UNIX;
    if (local) {
        memcpy(host, address.local.sun_path, sizeof address.local.sun_path);
        snprintf(door->name, sizeof door->name, "%s", host);
    } else if (getnameinfo(&address.any, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0) {
        bound.port = ntohs(address.v4.sin_port);
        snprintf(door->name, sizeof door->name, "port %u", (unsigned)bound.port);
    } else {
        return false;
    }
    if (wanted->host != NULL &&
        (local || wanted->port != bound.port ||
         !(is_wildcard(&address) || hf_config_host_may_be(wanted->host, host))))
        return false;

    door->listener = (struct hf_listener){0};
    if (mosquitto_conf != NULL)
        hf_config_listener(mosquitto_conf, &bound, &door->listener);
    /* The plugin's control socket is one too, and so may another plugin's be. */
    if (!door->listener.declared &&
        (local || (door->listener.others_declared && wanted->host == NULL)))
        return false;
    if (!local && is_wildcard(&address))
        replace_wildcard(fd, &address, size);
    door->address = address.storage;
    door->address_size = size;
    return true;
}

static const char *obstacle_of(const struct hf_door *door, const struct hf_address *wanted)
{
    if (door->listener.obstacle == NULL && door->listener.limited && wanted->host == NULL)
        return "has a limit on connections, of which the watch takes two only if local_address "
               "names it";
    return door->listener.obstacle;
}

enum hf_status hf_door_find(const char *mosquitto_conf, const struct hf_address *wanted,
                            size_t tried, struct hf_door *door, struct hf_error *err)
{
    DIR *folder = opendir(FD_FOLDER);
    size_t found = 0;

    if (folder == NULL)
        return hf_fail(err, HF_ENOTFOUND, "cannot read " FD_FOLDER ": %s", strerror(errno));
    if (wanted->host != NULL)
        hf_error_set(err, "local_address %s port %u is not a listener of this broker", wanted->host,
                     (unsigned)wanted->port);
    else
        hf_error_set(err, "the broker has no listener");
    for (int rank = 0; rank < RANKS && found <= tried; rank++) {
        rewinddir(folder);
        for (int fd; found <= tried && (fd = next_fd(folder)) >= 0;) {
            if (!describe(fd, mosquitto_conf, wanted, door))
                continue;
            const char *obstacle = obstacle_of(door, wanted);
            if (obstacle != NULL)
                hf_error_set(err, "the listener on %s %s; add a plain one on 127.0.0.1", door->name,
                             obstacle);
            else if ((door->listener.mount_point[0] != '\0') == (rank > 0))
                found++;
        }
    }
    closedir(folder);
    return found > tried ? HF_OK : HF_ENOTFOUND;
}

/* A socket's own address and its peer's, in either order. */
static bool read_ends(int fd, union address *own, union address *peer)
{
    socklen_t own_size = sizeof *own;
    socklen_t peer_size = sizeof *peer;

    memset(own, 0, sizeof *own);
    memset(peer, 0, sizeof *peer);
    return getpeername(fd, &peer->any, &peer_size) == 0 &&
           getsockname(fd, &own->any, &own_size) == 0;
}

bool hf_far_end_find(int fd, struct hf_far_end *far)
{
    union address ours[2];
    union address theirs[2];
    struct stat info;

    far->fd = -1;
    if (option_of(fd, SO_DOMAIN) == AF_UNIX) {
        struct ucred peer;
        socklen_t size = sizeof peer;
        return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == getpid();
    }
    DIR *folder = read_ends(fd, &ours[0], &ours[1]) ? opendir(FD_FOLDER) : NULL;
    if (folder == NULL)
        return false;
    for (int other; far->fd < 0 && (other = next_fd(folder)) >= 0;) {
        if (read_ends(other, &theirs[1], &theirs[0]) &&
            hf_bytes_equal((struct hf_bytes){(const uint8_t *)ours, sizeof ours},
                           (struct hf_bytes){(const uint8_t *)theirs, sizeof theirs}) &&
            fstat(other, &info) == 0)
            *far = (struct hf_far_end){other, info.st_ino};
    }
    closedir(folder);
    return far->fd >= 0;
}

bool hf_far_end_is_open(const struct hf_far_end *far)
{
    struct stat info;

    return far->fd >= 0 && fstat(far->fd, &info) == 0 && info.st_ino == far->inode;
}
