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

/* Four decimal numbers up to 255. `is_padded` is set if one has a leading zero. */
ALWAYS_INLINE bool address_take_ipv4(text_reader *in, uint32_t *bits, bool *is_padded)
{
    *bits = 0;
    for (size_t i = 0; i < IPV4_BYTES; i++) {
        if ((i && !reader_take(in, '.')) || !ascii_is_digit(reader_peek(in)))
            return false;
        unsigned octet = *in->at++ - (unsigned)'0';
        for (int more = 0; more < 2 && ascii_is_digit(reader_peek(in)); more++) {
            *is_padded |= octet == 0;
            octet = octet * 10 + (*in->at++ - (unsigned)'0');
        }
        if (octet > UINT8_MAX)
            return false;
        *bits = *bits << 8 | octet;
    }
    return true;
}

/* Whether the text is an IPv4 address and nothing else. */
ALWAYS_INLINE bool address_is_plain_ipv4(span text, bool refuses_padding, uint32_t *bits)
{
    text_reader in = reader_of(text);
    bool is_padded = false;
    return address_take_ipv4(&in, bits, &is_padded) && in.at == in.end && !(refuses_padding && is_padded);
}

/* An IPv4 address as a whole number. */
static inline uint32_t address_ipv4_bits(const ip_address *value)
{
    return __builtin_bswap32(load32(value->octets));
}

#endif
