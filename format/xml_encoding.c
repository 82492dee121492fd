/* Lends expat the encodings of iconv that have one or two bytes for a character. */
#include "format/xml_encoding.h"

#include "base/bytes.h"

#include <errno.h>
#include <iconv.h>

/* The character that `bytes` spell, -2 if they only begin one, or -1: as expat wants it. */
static int decode_character(iconv_t decoder, const char *text, size_t bytes)
{
    char spelling[2];
    memcpy(spelling, text, bytes);
    uint32_t code = 0;
    char *from = spelling, *to = (char *)&code;
    size_t room = sizeof code;
    bool failed = iconv(decoder, &from, &bytes, &to, &room) == (size_t)-1;
    int reason = errno;
    iconv(decoder, nullptr, nullptr, &to, &room);
    return failed ? (reason == EINVAL ? -2 : -1) : (int)code;
}

static int decode_pair(void *decoder, const char *text)
{
    int code = decode_character(decoder, text, 2);
    return code < 0 ? -1 : code;
}

static void close_decoder(void *decoder)
{
    iconv_close(decoder);
}

int xml_describe_encoding(void *, const XML_Char *name, XML_Encoding *encoding)
{
    iconv_t decoder = iconv_open("UTF-32LE", name);
    if ((intptr_t)decoder == -1)
        return XML_STATUS_ERROR;
    for (int byte = 0; byte < 256; byte++)
        encoding->map[byte] = decode_character(decoder, &(char){(char)byte}, 1);
    encoding->data = decoder;
    encoding->convert = decode_pair;
    encoding->release = close_decoder;
    return XML_STATUS_OK;
}
