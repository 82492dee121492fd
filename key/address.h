/* IP addresses. One becomes its version, its bytes and its prefix length, so that a network comes before the
 * hosts in it. A port or a zone follows, if there is one. */
#ifndef KEY_ADDRESS_H
#define KEY_ADDRESS_H

#include "key/ascii.h"
#include "key/sink.h"

constexpr size_t IPV4_BYTES = 4;
constexpr size_t IPV6_BYTES = 16;

typedef struct ip_address {
    uint8_t octets[IPV6_BYTES];
    uint8_t bytes, prefix_bits;
    bool has_port;
    uint16_t port;
    span zone;
} ip_address;

bool address_read(span text, ip_address *read);
void address_put(key_sink *sink, const ip_address *value);
/* Whether the text is an IPv4 address and nothing else. */
bool address_is_plain_ipv4(span text, bool refuses_padding, uint32_t *bits);

/* An IPv4 address as a whole number. */
static inline uint32_t address_ipv4_bits(const ip_address *value)
{
    return __builtin_bswap32(load32(value->octets));
}

#endif
