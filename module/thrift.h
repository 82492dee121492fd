/* A walk over Thrift's compact encoding, in which Parquet keeps its metadata. It lets a footer be taken apart
 * and put together by row groups, as bytes: parsed whole, one takes ten times its size, and Arrow has no call
 * that moves a row group. What is not asked about is passed over, or copied, unread. */
#ifndef MODULE_THRIFT_H
#define MODULE_THRIFT_H

#include "module/common.h"

#include <string_view>

class thrift
{
  public:
    explicit thrift(std::string_view bytes) : rest_(bytes)
    {
    }

    const char *place() const
    {
        return rest_.data();
    }

    int64_t integer()
    {
        uint64_t folded = varint();
        return static_cast<int64_t>(folded >> 1 ^ -(folded & 1));
    }

    /* The length of the list that starts here. */
    uint64_t list()
    {
        uint64_t count = byte() >> 4;
        return count == LONG_LIST ? varint() : count;
    }

    /* Walks a struct. `visit(id)` either takes the field's value and returns true, or leaves it. With `copy`,
     * all but the values taken is appended there. */
    void fields(const auto &visit, std::string *copy = nullptr)
    {
        for (int64_t id = 0;;) {
            const char *start = place();
            uint8_t head = byte();
            if (head)
                id = head >> 4 ? id + (head >> 4) : integer();
            append_since(start, copy);
            if (!head)
                return;
            start = place();
            if (visit(id))
                continue;
            if ((head & 15) > TYPE_FALSE)
                skip(head & 15);
            append_since(start, copy);
        }
    }

    /* Calls `visit` for each struct of a list. With `copy`, the list's head is appended there. */
    void structs(const auto &visit, std::string *copy = nullptr)
    {
        const char *start = place();
        uint64_t count = list();
        append_since(start, copy);
        while (count--)
            visit();
    }

    static void put_integer(int64_t value, std::string &to)
    {
        put_varint(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63), to);
    }

    static void put_list_of_structs(uint64_t count, std::string &to)
    {
        to += static_cast<char>(std::min(count, LONG_LIST) << 4 | TYPE_STRUCT);
        if (count >= LONG_LIST)
            put_varint(count, to);
    }

  private:
    enum : uint8_t {
        TYPE_TRUE = 1,
        TYPE_FALSE,
        TYPE_BYTE,
        TYPE_I16,
        TYPE_I32,
        TYPE_I64,
        TYPE_DOUBLE,
        TYPE_BINARY,
        TYPE_LIST,
        TYPE_SET,
        TYPE_STRUCT = 12
    };
    static constexpr uint64_t LONG_LIST = 15;
    static constexpr int MOST_DEPTH = 64;

    [[noreturn]] static void refuse()
    {
        throw failure(MODULE_BAD_DATA, "its metadata is malformed");
    }

    static void put_varint(uint64_t value, std::string &to)
    {
        for (; value >= 0x80; value >>= 7)
            to += static_cast<char>(value | 0x80);
        to += static_cast<char>(value);
    }

    void append_since(const char *start, std::string *copy) const
    {
        if (copy)
            copy->append(start, place());
    }

    void pass(uint64_t bytes)
    {
        if (bytes > rest_.size())
            refuse();
        rest_.remove_prefix(bytes);
    }

    uint8_t byte()
    {
        pass(1);
        return static_cast<uint8_t>(place()[-1]);
    }

    uint64_t varint()
    {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            uint8_t next = byte();
            value |= static_cast<uint64_t>(next & 0x7F) << shift;
            if (next < 0x80)
                return value;
        }
        refuse();
    }

    void skip(int type)
    {
        if (++depth_ > MOST_DEPTH)
            refuse();
        if (type >= TYPE_TRUE && type <= TYPE_BYTE) {
            pass(1);
        } else if (type >= TYPE_I16 && type <= TYPE_I64) {
            varint();
        } else if (type == TYPE_DOUBLE || type == TYPE_BINARY) {
            pass(type == TYPE_DOUBLE ? sizeof(double) : varint());
        } else if ((type == TYPE_LIST || type == TYPE_SET) && !rest_.empty()) {
            int element = rest_[0] & 15;
            for (uint64_t count = list(); count; count--)
                skip(element);
        } else if (type == TYPE_STRUCT) {
            fields([](int64_t) { return false; });
        } else {
            refuse();
        }
        depth_--;
    }

    std::string_view rest_;
    int depth_ = 0;
};

#endif
