/* Reading IP addresses. inet_pton needs a C string, and refuses the zeros that tables pad with. */
#include "key/address.h"

#include "key/text.h"

constexpr unsigned ADDRESS_GOES_ON = 0xFE;

/* Four decimal numbers up to 255. `is_padded` is set if one has a leading zero. */
static bool take_octets(text_reader *in, uint32_t *bits, bool *is_padded)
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

bool address_is_plain_ipv4(span text, bool refuses_padding, uint32_t *bits)
{
    text_reader in = reader_of(text);
    bool is_padded = false;
    return take_octets(&in, bits, &is_padded) && in.at == in.end && !(refuses_padding && is_padded);
}

static bool take_ipv4(text_reader *in, uint8_t *octets)
{
    text_reader ahead = *in;
    uint32_t bits;
    bool is_padded = false;
    if (!take_octets(&ahead, &bits, &is_padded))
        return false;
    store32_big(octets, bits);
    *in = ahead;
    return true;
}

static bool take_ipv6(text_reader *in, uint8_t *octets)
{
    size_t used = 0, gap = reader_take_text(in, "::") ? 0 : SIZE_MAX;
    while (used < IPV6_BYTES) {
        if (used + IPV4_BYTES <= IPV6_BYTES && take_ipv4(in, octets + used)) {
            used += IPV4_BYTES;
            break;
        }
        uint64_t group;
        if (!reader_hex(in, 4, &group)) {
            if (used != gap)
                return false;
            break;
        }
        octets[used++] = (uint8_t)(group >> 8);
        octets[used++] = (uint8_t)group;
        if (gap == SIZE_MAX && reader_take_text(in, "::"))
            gap = used;
        else if (used == IPV6_BYTES || !reader_take(in, ':'))
            break;
    }
    if (gap == SIZE_MAX)
        return used == IPV6_BYTES;
    memmove(octets + gap + IPV6_BYTES - used, octets + gap, used - gap);
    memset(octets + gap, 0, IPV6_BYTES - used);
    return used < IPV6_BYTES;
}

static bool take_zone(text_reader *in, ip_address *read)
{
    if (!reader_take(in, '%'))
        return true;
    const uint8_t *start = in->at;
    while (reader_letters(in).bytes || reader_digits(in).bytes || reader_take(in, '.') ||
           reader_take(in, '-') || reader_take(in, '_')) {
    }
    read->zone = reader_since(in, start);
    return read->zone.bytes != 0;
}

bool address_read(span text, ip_address *read)
{
    text_reader in = reader_of(ascii_trim(text));
    *read = (ip_address){.bytes = IPV4_BYTES};
    bool in_brackets = reader_take(&in, '[');
    if (in_brackets || !take_ipv4(&in, read->octets)) {
        read->bytes = IPV6_BYTES;
        if (!take_ipv6(&in, read->octets) || !take_zone(&in, read) || (in_brackets && !reader_take(&in, ']')))
            return false;
    }
    read->prefix_bits = (uint8_t)(8 * read->bytes);
    read->has_port = (in_brackets || read->bytes == IPV4_BYTES) && reader_take(&in, ':');
    if (read->has_port || (!read->zone.bytes && reader_take(&in, '/'))) {
        span digits = reader_digits(&in);
        uint64_t number = digits_value(digits);
        if (!digits.bytes || number > (read->has_port ? UINT16_MAX : read->prefix_bits))
            return false;
        if (read->has_port)
            read->port = (uint16_t)number;
        else
            read->prefix_bits = (uint8_t)number;
    }
    return in.at == in.end;
}

void address_put(key_sink *sink, const ip_address *value)
{
    bool goes_on = value->has_port || value->zone.bytes;
    sink_byte(sink, value->bytes);
    sink_span(sink, (span){value->octets, value->bytes});
    sink_byte(sink, goes_on ? ADDRESS_GOES_ON : value->prefix_bits);
    if (goes_on) {
        text_put(sink, value->zone);
        sink_big(sink, (uint64_t)value->port + value->has_port, 3);
    }
}
