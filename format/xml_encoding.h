#ifndef FORMAT_XML_ENCODING_H
#define FORMAT_XML_ENCODING_H

#include <expat.h>

/* An XML_UnknownEncodingHandler. */
int xml_describe_encoding(void *, const XML_Char *name, XML_Encoding *encoding);

#endif
