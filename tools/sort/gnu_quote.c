#include "tools/common/cli.h"
#include "tools/sort/gnu.h"

#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_utf8(void)
{
    locale_t locale = newlocale(LC_ALL_MASK, "", nullptr);
    bool found = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    if (locale)
        freelocale(locale);
    return found;
}

static bool is_shown(char byte, bool in_utf8)
{
    return (byte >= ' ' && byte <= '~') || (in_utf8 && (unsigned char)byte >= 0x80);
}

static char *put_escape(char *to, char byte)
{
    if (byte >= '\a' && byte <= '\r')
        return to + sprintf(to, "\\%c", "abtnvfr"[byte - '\a']);
    return to + sprintf(to, "\\%03o", (unsigned char)byte);
}

static char *allocate_quoted(const char *text)
{
    static char *recent[2];
    free(recent[1]);
    recent[1] = recent[0];
    return recent[0] = cli_allocate(strlen(text) + 1, sizeof "'$'\\000''");
}

const char *gnu_quote(const char *text)
{
    bool in_utf8 = is_utf8();
    char *quoted = allocate_quoted(text), *to = stpcpy(quoted, in_utf8 ? "‘" : "'");
    for (; *text; text++) {
        if (*text == '\\' || (*text == '\'' && !in_utf8))
            *to++ = '\\';
        if (is_shown(*text, in_utf8))
            *to++ = *text;
        else
            to = put_escape(to, *text);
    }
    stpcpy(to, in_utf8 ? "’" : "'");
    return quoted;
}

const char *gnu_quote_name(const char *name, bool always)
{
    bool in_utf8 = is_utf8(), has_hidden = false;
    for (const char *at = name; *at; at++)
        has_hidden |= !is_shown(*at, in_utf8);
    if (!always && !has_hidden && !strchr("#~", *name) && !strpbrk(name, " !\"$&'()*:;<=>?[\\^`|"))
        return name;
    char *quoted = allocate_quoted(name);
    if (!has_hidden && strchr(name, '\'') && !strpbrk(name, "!\"$&()*;<=>?[\\^`|")) {
        sprintf(quoted, "\"%s\"", name);
        return quoted;
    }
    char *to = stpcpy(quoted, "'");
    for (bool was_shown = true; *name; name++) {
        bool shown = is_shown(*name, in_utf8);
        if (*name == '\'')
            to = stpcpy(to, "'\\''");
        else if (shown)
            to += sprintf(to, was_shown ? "%c" : "''%c", *name);
        else
            to = put_escape(stpcpy(to, was_shown ? "'$'" : ""), *name);
        was_shown = shown;
    }
    stpcpy(to, "'");
    return quoted;
}
