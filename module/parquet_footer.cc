#include "module/parquet_footer.h"

#include "module/thrift.h"

#include <array>
#include <cstring>

namespace
{

/* Fields, as parquet.thrift numbers them. */
constexpr int FILE_ROWS = 3, FILE_GROUPS = 4;
constexpr int GROUP_COLUMNS = 1, GROUP_BYTES = 2, GROUP_ROWS = 3, GROUP_OFFSET = 5, GROUP_ORDINAL = 7;
constexpr int CHUNK_OFFSET = 2, CHUNK_METADATA = 3, CHUNK_OFFSET_INDEX = 4, CHUNK_COLUMN_INDEX = 6;
constexpr int METADATA_DATA_PAGE = 9, METADATA_DICTIONARY_PAGE = 11;
constexpr int INDEX_PAGES = 1, LOCATION_OFFSET = 1;
constexpr int PAGE_PLAIN_BYTES = 2, PAGE_STORED_BYTES = 3, PAGE_DICTIONARY = 7, DICTIONARY_VALUES = 1;

/* A note is this, the group's page indexes, and its part of the footer. */
struct note_head {
    int64_t rows, indexes_offset;
    size_t indexes_bytes;
};

struct note {
    explicit note(const module_placed &placed)
        : shift(static_cast<int64_t>(placed.offset - PARQUET_MAGIC.size()))
    {
        memcpy(&head, placed.note, sizeof head);
        std::string_view rest(reinterpret_cast<const char *>(placed.note) + sizeof head,
                              placed.note_bytes - sizeof head);
        indexes = rest.substr(0, head.indexes_bytes);
        group = rest.substr(head.indexes_bytes);
    }

    note_head head = {};
    int64_t shift;
    std::string_view indexes, group;
};

/* Calls `visit` with each column's index of one kind, whose offset is in the field `kind` and length in the
 * next. */
void visit_indexes(const note &from, int kind, const auto &visit)
{
    thrift in(from.group);
    auto walk_chunk = [&] {
        std::array<int64_t, 2> place = {};
        in.fields([&](int64_t id) {
            if (id == kind || id == kind + 1)
                place.at(static_cast<size_t>(id - kind)) = in.integer();
            return id == kind || id == kind + 1;
        });
        if (place[1])
            visit(from.indexes.substr(static_cast<size_t>(place[0] - from.head.indexes_offset),
                                      static_cast<size_t>(place[1])));
    };
    in.fields([&](int64_t id) {
        if (id == GROUP_COLUMNS)
            in.structs(walk_chunk);
        return id == GROUP_COLUMNS;
    });
}

class tail_writer
{
  public:
    tail_writer(uint64_t offset, module_sink sink) : sent_(offset), sink_(sink)
    {
    }

    void put_column_indexes(const note &from)
    {
        visit_indexes(from, CHUNK_COLUMN_INDEX, [&](std::string_view index) {
            column_indexes_.put(position(), index.size());
            out += index;
        });
    }

    void put_offset_indexes(const note &from)
    {
        visit_indexes(from, CHUNK_OFFSET_INDEX, [&](std::string_view index) {
            uint64_t start = position();
            thrift in(index);
            auto copy_location = [&] {
                in.fields([&](int64_t id) { return id == LOCATION_OFFSET && move(in, from); }, &out);
            };
            in.fields([&](int64_t id) { return id == INDEX_PAGES && copy_list(in, copy_location); }, &out);
            offset_indexes_.put(start, position() - start);
        });
    }

    void put_group(const note &from, size_t ordinal)
    {
        thrift in(from.group);
        in.fields(
            [&](int64_t id) {
                if (id == GROUP_ORDINAL)
                    return replace(in, std::min<uint64_t>(ordinal, INT16_MAX));
                return id == GROUP_COLUMNS ? copy_list(in, [&] { copy_chunk(in, from); })
                                           : id == GROUP_OFFSET && move(in, from);
            },
            &out);
    }

    uint64_t position() const
    {
        return sent_ + out.size();
    }

    void flush(size_t least_bytes = MIB)
    {
        if (out.size() < least_bytes)
            return;
        write_to(sink_, out.data(), out.size());
        sent_ += out.size();
        out.clear();
    }

    std::string out;

  private:
    /* The new offsets and lengths, in the order in which the footer names them. */
    struct places {
        void put(uint64_t offset, uint64_t bytes)
        {
            numbers.insert(numbers.end(), {offset, bytes});
        }
        std::vector<uint64_t> numbers;
        size_t taken = 0;
    };

    /* These take a field's value, and so return true. */

    bool move(thrift &in, const note &from)
    {
        int64_t offset = in.integer();
        thrift::put_integer(offset ? offset + from.shift : 0, out);
        return true;
    }

    bool replace(thrift &in, uint64_t value)
    {
        in.integer();
        thrift::put_integer(static_cast<int64_t>(value), out);
        return true;
    }

    bool copy_list(thrift &in, const std::function<void()> &copy_struct)
    {
        in.structs(copy_struct, &out);
        return true;
    }

    void copy_chunk(thrift &in, const note &from)
    {
        auto move_page = [&](int64_t id) {
            return id >= METADATA_DATA_PAGE && id <= METADATA_DICTIONARY_PAGE && move(in, from);
        };
        in.fields(
            [&](int64_t id) {
                if (id == CHUNK_METADATA) {
                    in.fields(move_page, &out);
                    return true;
                }
                if (id < CHUNK_OFFSET_INDEX || id > CHUNK_COLUMN_INDEX + 1)
                    return id == CHUNK_OFFSET && move(in, from);
                places &moved = id < CHUNK_COLUMN_INDEX ? offset_indexes_ : column_indexes_;
                return replace(in, moved.numbers.at(moved.taken++));
            },
            &out);
    }

    uint64_t sent_;
    module_sink sink_;
    places column_indexes_, offset_indexes_;
};

footer::group take_group(thrift &in)
{
    footer::group found;
    const char *start = in.place();
    in.fields([&](int64_t id) {
        if (id == GROUP_ROWS || id == GROUP_BYTES)
            (id == GROUP_ROWS ? found.rows : found.plain_bytes) = in.integer();
        return id == GROUP_ROWS || id == GROUP_BYTES;
    });
    found.bytes = {start, in.place()};
    return found;
}

page_header parse_page_header(std::string_view text)
{
    thrift in(text);
    page_header found;
    auto take_count = [&](int64_t id) {
        if (id == DICTIONARY_VALUES)
            found.dictionary_values = in.integer();
        return id == DICTIONARY_VALUES;
    };
    in.fields([&](int64_t id) {
        if (id == PAGE_PLAIN_BYTES || id == PAGE_STORED_BYTES)
            (id == PAGE_PLAIN_BYTES ? found.plain_bytes : found.stored_bytes) = in.integer();
        else if (id == PAGE_DICTIONARY)
            in.fields(take_count);
        else
            return false;
        return true;
    });
    found.header_bytes = in.place() - text.data();
    return found;
}

} // namespace

footer::footer(std::string_view bytes)
{
    thrift in(bytes);
    const char *since = bytes.data();
    in.fields([&](int64_t id) {
        if (id != FILE_ROWS && id != FILE_GROUPS)
            return false;
        (id == FILE_ROWS ? before_rows : before_groups) = std::string_view(since, in.place());
        if (id == FILE_ROWS)
            stated_rows = in.integer();
        else
            in.structs([&] { groups.push_back(take_group(in)); });
        since = in.place();
        return true;
    });
    after_groups = {since, in.place()};
    if (before_rows.empty() || before_groups.data() <= before_rows.data())
        throw failure(MODULE_BAD_DATA, "its footer lacks the rows");
}

std::string footer::lead(int64_t rows, size_t group_count) const
{
    std::string made(before_rows);
    thrift::put_integer(rows, made);
    made += before_groups;
    thrift::put_list_of_structs(group_count, made);
    return made;
}

std::string_view footer_within(std::string_view file_end)
{
    uint32_t bytes = 0;
    size_t end = file_end.size() - PARQUET_MAGIC.size() - sizeof bytes;
    memcpy(&bytes, &file_end.at(end), sizeof bytes);
    return file_end.substr(end - bytes, bytes);
}

/* Nothing tells a header's size, and its statistics may be long. */
page_header read_page_header(arrow::io::RandomAccessFile &file, int64_t offset)
{
    constexpr int64_t USUAL_BYTES = KIB, MOST_BYTES = 16 * MIB;
    const int64_t most_bytes = std::min(MOST_BYTES, take(file.GetSize()) - offset);
    for (int64_t bytes = USUAL_BYTES;; bytes *= 4) {
        try {
            return parse_page_header(
                std::string_view(*read_bytes(file, offset, std::min(bytes, most_bytes))));
        } catch (const failure &) {
            if (bytes >= most_bytes)
                throw;
        }
    }
}

void write_note(std::string_view rest, uint64_t body_bytes, module_sink note)
{
    std::string_view bytes = footer_within(rest);
    footer::group only = footer(bytes).groups.at(0);
    note_head head = {only.rows, static_cast<int64_t>(PARQUET_MAGIC.size() + body_bytes),
                      static_cast<size_t>(bytes.data() - rest.data())};
    write_to(note, &head, sizeof head);
    write_to(note, rest.data(), head.indexes_bytes);
    write_to(note, only.bytes.data(), only.bytes.size());
}

void write_footer(const footer &blank, std::span<const module_placed> groups, uint64_t offset,
                  module_sink sink)
{
    tail_writer tail(offset, sink);
    std::vector<note> notes(groups.begin(), groups.end());
    int64_t rows = 0;
    for (const note &next : notes) {
        rows += next.head.rows;
        tail.put_column_indexes(next);
        tail.flush();
    }
    for (const note &next : notes) {
        tail.put_offset_indexes(next);
        tail.flush();
    }
    uint64_t start = tail.position();
    tail.out += blank.lead(rows, notes.size());
    for (size_t i = 0; i < notes.size(); i++) {
        tail.put_group(notes[i], i);
        tail.flush();
    }
    tail.out += blank.after_groups;
    uint64_t bytes = tail.position() - start;
    if (bytes > INT32_MAX)
        throw failure(MODULE_BAD_DATA, "the footer is past 2 GiB; raise --row-group");
    tail.out.append(reinterpret_cast<const char *>(&bytes), sizeof(uint32_t));
    tail.out += PARQUET_MAGIC;
    tail.flush(0);
}
